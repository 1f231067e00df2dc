// Runs one job, and retries while its pool is full. Run `npm install` first.
// Usage: node client.js ADDRESS CATEGORY PAYLOAD
const fs = require("node:fs");
const grpc = require("@grpc/grpc-js");
const loader = require("@grpc/proto-loader");

const [address, category, payload] = process.argv.slice(2);
const policy = fs.readFileSync(`${__dirname}/../../deploy/service-config.json`, "utf8");
const api = loader.loadSync("sluice/v1/jobs.proto", { includeDirs: [`${__dirname}/../../proto`] });
const service = /** @type {loader.ServiceDefinition} */ (api["sluice.v1.JobService"]);
const JobService = grpc.makeGenericClientConstructor(service, "JobService");
const jobs = new JobService(address, grpc.credentials.createInsecure(), {
  "grpc.service_config": policy,
});

/** @type {(error: grpc.ServiceError | null, reply: {result?: Buffer}) => void} */
const show = (error, reply) => {
  jobs.close();
  if (!error) return void process.stdout.write(reply.result ?? "");
  console.error(`${grpc.status[error.code]}: ${error.details}`);
  process.exitCode = 1;
};
jobs.Run({ category, payload: Buffer.from(payload) }, { deadline: Date.now() + 30_000 }, show);
