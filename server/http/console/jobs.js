// Stored jobs: a list, and one job with its attempts.

import { bytesOf, call } from "./api.js";
import { h } from "./dom.js";
import { count, counted, moment, word } from "./format.js";
import { badge, button, facts, table } from "./parts.js";

/**
 * @typedef {import("./api.js").Job} Job
 * @typedef {import("./parts.js").Page} Page
 * @typedef {import("./parts.js").View} View
 */

const STATES = {
  "": "All",
  queued: "Queued",
  running: "Running",
  succeeded: "Succeeded",
  failed: "Dead letters",
  cancelled: "Cancelled",
};
const RESULT_BYTES_SHOWN = 65536;

/**
 * @param {Page} page
 * @param {Job} job
 */
function actions(page, { id, state }) {
  /** @type {(verb: "Cancel" | "Retry" | "Delete", done: string) => import("./dom.js").Child} */
  const action = (verb, done) => {
    const run = async () => {
      if (verb === "Delete" && !confirm(`Delete ${id} for good?`)) return "";
      await call(`JobService/${verb}Job`, { id });
      return `${done} ${id}.`;
    };
    // Its own element, so that a key press meant for one action cannot land on the next.
    return h(
      "span",
      { key: verb },
      button(verb, () => page.act(run), `${verb} ${id}`),
    );
  };
  if (["queued", "running"].includes(word(state))) return action("Cancel", "Cancelled");
  return (
    word(state) !== "succeeded" && [action("Retry", "Queued again:"), action("Delete", "Deleted")]
  );
}

/** @param {Job} job */
const stateOf = (job) => [
  badge(job.state),
  job.progress !== undefined && `${Math.round(100 * job.progress)}%`,
  job.unrouted && "no such category",
];

/** @param {object} filter */
async function retryAll(filter) {
  if (!confirm("Retry every dead letter that matches?")) return "";
  let [total, token] = [0, ""];
  do {
    const reply = await call("JobService/RetryJob", { filter, page_token: token });
    total += Number(reply.count);
    token = reply.next_page_token;
  } while (token);
  return `Queued ${counted(total, "job")} again.`;
}

/**
 * @param {Page} page
 * @param {string} state Empty for all.
 * @returns {View}
 */
export function jobList(page, state) {
  if (!Object.hasOwn(STATES, state)) state = "";
  let [category, token] = ["", ""];
  const turnTo = (/** @type {string} */ next) => {
    token = next;
    page.refresh();
  };
  const search = h("input", {
    type: "search",
    placeholder: "Category starts with",
    "aria-label": "Category starts with",
    oninput: (event) => {
      category = event.target.value.trim().split("*")[0];
      turnTo("");
    },
  });
  const tabs = Object.entries(STATES).map(([each, text]) =>
    h("a", { href: `#/jobs/${each}`, "aria-current": each === state && "page" }, text),
  );
  return {
    title: "Stored jobs",
    pause: () => 2000,
    async load() {
      const filter = {
        state: `JOB_STATE_${state.toUpperCase() || "UNSPECIFIED"}`,
        category: category && `${category}*`,
      };
      const request = { filter, page_size: 50, page_token: token };
      const { jobs, next_page_token: next } = await call("JobService/ListJobs", request);
      return () => [
        h("div.bar", {}, h("h1", {}, "Stored jobs"), search),
        h(
          "div.bar",
          {},
          h("nav.tabs", { "aria-label": "States" }, tabs),
          state === "failed" &&
            jobs.length > 0 &&
            button("Retry all", () => page.act(() => retryAll(filter))),
        ),
        table(
          jobs,
          (job) => job.id,
          [
            ["Job", (job) => h("a", { href: `#/job/${job.id}` }, h("code", {}, job.id)), ".lead"],
            ["State", stateOf],
            ["Category", (job) => job.category],
            ["Attempts", (job) => job.attempts, ".number"],
            ["Submitted", (job) => moment(job.create_time)],
            ["Last error", (job) => job.error && h("span.clipped", {}, job.error), ".wide"],
            ["", (job) => actions(page, job), ".number"],
          ],
          next ? "None among these; there may be older ones." : "There are none.",
        ),
        h(
          "div.actions",
          {},
          token && button("Newest", () => turnTo("")),
          next && button("Older", () => turnTo(next)),
        ),
      ];
    },
  };
}

/** @param {Job} job */
function result(job) {
  const bytes = bytesOf(job.result);
  const more = bytes.length > RESULT_BYTES_SHOWN ? ", of which this is the start" : "";
  return [
    h("h2", {}, "Result"),
    h("p.note", {}, `${counted(bytes.length, "byte")}${more}`),
    h("pre", { tabindex: 0 }, new TextDecoder().decode(bytes.subarray(0, RESULT_BYTES_SHOWN))),
  ];
}

/**
 * @param {Page} page
 * @param {string} id
 * @returns {View}
 */
export function jobPage(page, id) {
  return {
    title: `Job ${id}`,
    pause: () => 3000,
    async load() {
      const { job } = await call("JobService/GetJob", { id });
      const parts = [
        h(
          "div.title",
          {},
          h("h1", {}, `Job ${id}`),
          stateOf(job),
          h("div", {}, actions(page, job)),
        ),
        facts([
          ["Category", job.category],
          ["Caller", job.caller],
          ["Key", job.key || "–"],
          ["Priority", word(job.priority)],
          ["Attempts", count(job.attempts)],
          ["Submitted", moment(job.create_time)],
          job.due_time ? ["Due", moment(job.due_time)] : ["Ended", moment(job.end_time)],
        ]),
        h("section", {}, word(job.state) === "succeeded" && result(job)),
        h("h2", {}, "Failures"),
        table(
          job.failures,
          (failure) => `${failure.attempt} ${failure.time}`,
          [
            ["Attempt", (failure) => failure.attempt || "not counted"],
            ["When", (failure) => moment(failure.time)],
            ["Error", ({ cause, detail }) => [cause, detail && h("pre", {}, detail)], ".wide"],
          ],
          "There are none.",
        ),
      ];
      return () => parts;
    },
  };
}
