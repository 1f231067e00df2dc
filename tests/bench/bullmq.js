// Adds jobs to BullMQ 500 at a time while a worker runs them, and prints the rate.
// Usage: node bullmq.js PORT JOBS
const { Queue, Worker } = require("bullmq");

async function main(port, total) {
  const connection = { host: "127.0.0.1", port };
  const name = `echo${process.pid}`;
  const queue = new Queue(name, { connection });
  const worker = new Worker(name, async (job) => job.data, { connection, concurrency: 500 });
  const payload = "x".repeat(64);
  let done = 0;
  const finished = new Promise((resolve) => {
    worker.on("completed", (_job, result) => result === payload && ++done === total && resolve());
  });
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
  const began = performance.now();
  const batch = Array.from({ length: 500 }, () => ({ name: "echo", data: payload }));
  for (let added = 0; added < total; added += batch.length) await queue.addBulk(batch);
  await finished;
  console.log((total * 1000) / (performance.now() - began));
  await Promise.all([worker.close(), queue.close()]);
}

main(...process.argv.slice(2).map(Number));
