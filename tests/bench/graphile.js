// Adds jobs to graphile-worker 500 at a time while it runs them, with its batching on, and prints
// the rate. It deletes each job that succeeds, and keeps no result.
// Usage: node graphile.js URL JOBS
const { Logger, makeWorkerUtils, run } = require("graphile-worker");

async function main(connectionString, total) {
  const logger = new Logger(() => () => {});
  const payload = "x".repeat(64);
  let done = 0;
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const runner = await run({
    connectionString,
    logger,
    concurrency: 24,
    maxPoolSize: 25,
    taskList: { echo: (given) => given.payload === payload && ++done === total && finish() },
    preset: { worker: { localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 } },
  });
  const client = await makeWorkerUtils({ connectionString, logger });
  const began = performance.now();
  const batch = Array.from({ length: 500 }, () => ({ identifier: "echo", payload: { payload } }));
  for (let added = 0; added < total; added += batch.length) await client.addJobs(batch);
  await finished;
  console.log((total * 1000) / (performance.now() - began));
  await Promise.all([runner.stop(), client.release()]);
}

main(process.argv[2], Number(process.argv[3]));
