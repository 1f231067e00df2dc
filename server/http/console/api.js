// The server's methods, and the fields of their replies that the console reads. Durations are such
// as "1.5s", 64-bit numbers are strings, and bytes are base64.

/**
 * @typedef {{name: string, condition: string, finding: string, running: number,
 *   concurrency: number, queue: string, queue_size: string, backlog: string, offered: number,
 *   refused: number, wait_p50?: number, wait_p99?: number, run_p50?: number, run_p99?: number,
 *   use_trend: string, queue_trend: string, refusal_trend: string}} PoolLoad
 * @typedef {{name: string, type: string, running: number, concurrency: number, queue: string,
 *   rejected: string, completed: string, draining: boolean}} PoolStatus
 * @typedef {{name: string, given: string, in_force: string, is_flag: boolean}} PoolField
 * @typedef {{pool: string, category: string, field: string, before: string, after: string}} Difference
 * @typedef {{version: string, time: string, caller: string, action: string,
 *   differences: Difference[], revert_time?: string}} Change
 * @typedef {{change: Change, saved: boolean, not_saved_because: string}} Receipt
 * @typedef {{status: PoolStatus, load?: PoolLoad, series: {name: string, values: number[]}[],
 *   start_time?: string, end_time?: string, categories: string[], fields: PoolField[],
 *   version: string, unconfirmed: Change[]}} Pool
 * @typedef {{verdict: string, sentence: string, threads: number, resize?: object}} Advice
 * @typedef {{id: string, category: string, caller: string, state: string, age: string,
 *   run_time: string, progress?: number}} Task
 * @typedef {{attempt: number, time: string, reason: string, cause: string, detail: string}} Failure
 * @typedef {{id: string, category: string, state: string, attempts: number, result: string,
 *   error: string, failures: Failure[], caller: string, priority: string, key: string,
 *   create_time: string, due_time?: string, end_time?: string, progress?: number,
 *   unrouted: boolean}} Job
 * @typedef {{id: string, name: string, address: string, start_time: string, seen_time: string,
 *   version: string, file: string, state: string, running: string, queue: string}} Replica
 *
 * @typedef {{
 *   "AdminService/ListLoads": {pools: PoolLoad[], trend_span: string, node_name: string,
 *     is_replica: boolean},
 *   "AdminService/GetPool": Pool,
 *   "AdminService/AdvisePools": {advice: Advice[]},
 *   "AdminService/ListPools": {unconfirmed: Change[]},
 *   "AdminService/ListTasks": {tasks: Task[], next_page_token: string},
 *   "AdminService/ListChanges": {changes: Change[]},
 *   "AdminService/ListReplicas": {replicas: Replica[]},
 *   "AdminService/UpdateCorePoolSize": {receipt: Receipt},
 *   "AdminService/UpdatePools": {receipt: Receipt},
 *   "AdminService/ConfirmChange": {receipt: Receipt},
 *   "JobService/ListJobs": {jobs: Job[], next_page_token: string},
 *   "JobService/GetJob": {job: Job},
 *   "JobService/CancelJob": Counted,
 *   "JobService/RetryJob": Counted,
 *   "JobService/DeleteJob": Counted,
 * }} Replies
 * @typedef {{count: string, next_page_token: string}} Counted
 */

const PATIENCE_MS = 8000;

/** `code` is gRPC's name for the status, or LOST if there was no answer. */
export class CallError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** It lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
};

/**
 * @template {keyof Replies} Method
 * @param {Method} method
 * @param {object} [request]
 * @returns {Promise<Replies[Method]>}
 */
export async function call(method, request = {}) {
  const headers = new Headers({ "Content-Type": "application/json" });
  if (token.get()) headers.set("Authorization", `Bearer ${encodeURIComponent(token.get())}`);
  let response, reply;
  try {
    response = await fetch(`sluice.v1.${method}`, {
      method: "POST",
      headers,
      body: JSON.stringify(request),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    reply = await response.json();
  } catch {
    throw new CallError("LOST", "the server did not answer");
  }
  if (!response.ok) throw new CallError(reply.code, reply.message);
  return reply;
}

/** @param {string} base64 */
export const bytesOf = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
