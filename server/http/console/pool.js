// One pool: what is wrong, what to change, its charts, its settings and its jobs.

import { call } from "./api.js";
import { changeTable, unconfirmed } from "./changes.js";
import { chart } from "./charts.js";
import { h } from "./dom.js";
import { count, describe, duration, figure, moment, outcome, word } from "./format.js";
import { share, times } from "./overview.js";
import { badge, button, facts, select, table } from "./parts.js";
import { settingsForm } from "./settings.js";

/**
 * @typedef {import("./api.js").Change} Change
 * @typedef {import("./api.js").Pool} Pool
 * @typedef {import("./parts.js").Page} Page
 */

const TARGETS = { "0.01s": "10 ms", "0.1s": "100 ms", "1s": "1 s", "10s": "10 s", "60s": "1 min" };
const TASKS_SHOWN = 25;

/** @param {number} seconds 0 stands for a second in which no job started, or ended. */
const timeOrDash = (seconds) => duration(seconds || undefined);

/**
 * @param {Pool} pool
 * @param {Change[]} changes
 */
function charts(pool, changes) {
  if (!pool.start_time || !pool.end_time) return false;
  const start = Date.parse(pool.start_time);
  const marks = changes
    .filter((change) => Date.parse(change.time) >= start)
    .map(({ time, differences }) => ({
      time: Date.parse(time),
      text: `${moment(time)} ${differences.map(describe).join("; ")}`,
    }));
  const axis = { start, end: Date.parse(pool.end_time), marks };
  /** @type {(label: string, series: string, style: string) => import("./charts.js").Line} */
  const line = (label, series, style) => ({
    label,
    style,
    values: pool.series.find((each) => each.name === series)?.values ?? [],
  });
  const percentiles = (/** @type {string} */ of) => [
    line("p99", `${of}_p99`, "second"),
    line("p50", `${of}_p50`, "first"),
  ];
  const jobs = [
    line("offered", "offered", "limit"),
    line("refused", "refused", "alarm"),
    line("ran", "ran", "first"),
  ];
  return [
    h(
      "div.charts",
      {},
      chart(
        "Slots",
        [line("limit", "concurrency", "limit"), line("in use", "busy", "first")],
        figure,
        axis,
        1,
      ),
      chart(
        "Waiting",
        [line("stored", "backlog", "first"), line("queued", "queue", "second")],
        figure,
        axis,
        1,
      ),
      chart("Jobs a second", jobs, figure, axis, 1),
      chart("Wait time", percentiles("wait"), timeOrDash, axis),
      chart("Run time", percentiles("run"), timeOrDash, axis),
      chart("Processors", [line("in use", "cpu", "first")], figure, axis, 1),
    ),
    marks.length > 0 && h("p.note", {}, "Dashed lines mark the changes that are listed below."),
  ];
}

/** @param {Pool} pool */
const figures = ({ status, load, categories }) =>
  facts([
    ["Type", status.type],
    ["Running", share(status.running, status.concurrency)],
    ["Queued", share(status.queue, load?.queue_size ?? 0)],
    ["Stored and due", count(load?.backlog ?? 0)],
    ["Wait p50 / p99", times(load?.wait_p50, load?.wait_p99)],
    ["Run p50 / p99", times(load?.run_p50, load?.run_p99)],
    ["Refused in all", count(status.rejected)],
    ["Completed", count(status.completed)],
    ["Categories", categories.join(", ") || "none"],
  ]);

/**
 * @param {Page} page
 * @param {import("./api.js").Task[]} tasks
 */
function taskTable(page, tasks) {
  const cancel = (/** @type {string} */ id) =>
    page.act(async () => {
      await call("JobService/CancelJob", { id });
      return `Cancelled ${id}.`;
    });
  return table(
    tasks,
    (task) => task.id,
    [
      ["Job", (task) => h("code", {}, task.id), ".lead"],
      [
        "State",
        (task) => [
          badge(task.state),
          task.progress !== undefined && `${Math.round(100 * task.progress)}%`,
        ],
      ],
      ["Category", (task) => task.category],
      ["Caller", (task) => task.caller],
      ["Age", (task) => duration(task.age), ".number"],
      ["Has run", (task) => duration(task.run_time), ".number"],
      ["", (task) => button("Cancel", () => cancel(task.id), `Cancel ${task.id}`), ".number"],
    ],
    "No job is running or waiting.",
  );
}

/**
 * @param {Page} page
 * @param {string} name
 * @returns {import("./parts.js").View}
 */
export function poolPage(page, name) {
  const settings = settingsForm(page, name);
  let target = "0.1s";

  /** @param {import("./api.js").Advice} advice */
  function showAdvice({ verdict, sentence, threads, resize }) {
    const onclick = () =>
      page.act(async () =>
        outcome((await call("AdminService/UpdateCorePoolSize", resize)).receipt),
      );
    return h(
      "section.callout.advice",
      { "aria-label": "Advice", "data-verdict": word(verdict) },
      h("span", {}, sentence),
      select("Wait target", "target", TARGETS, target, (value) => {
        target = value;
        page.refresh();
      }),
      resize && h("button.primary", { onclick }, `Resize to ${threads}`),
    );
  }

  /** @param {import("./api.js").Difference} setting */
  const concerns = ({ pool, field, before, after }) =>
    pool === name || (field === "pool" && [before, after].includes(name));

  return {
    title: name,
    async load() {
      const [pool, { advice }, listing, history] = await Promise.all([
        call("AdminService/GetPool", { pool: name }),
        call("AdminService/AdvisePools", { pattern: name, wait_target: target }),
        call("AdminService/ListTasks", { pattern: name, page_size: TASKS_SHOWN }),
        call("AdminService/ListChanges", { page_size: 50 }),
      ]);
      const changes = history.changes
        .map((change) => ({ ...change, differences: change.differences.filter(concerns) }))
        .filter((change) => change.differences.length);
      return () => [
        h(
          "div.title",
          {},
          h("h1", {}, name),
          pool.load && [badge(pool.load.condition), h("span", {}, pool.load.finding)],
        ),
        unconfirmed(page, pool.unconfirmed),
        advice.map(showAdvice),
        figures(pool),
        h("section", { key: "charts" }, charts(pool, changes)),
        h("section", { key: "settings" }, h("h2", {}, "Settings"), settings(pool)),
        h(
          "section",
          { key: "jobs" },
          h("h2", {}, listing.next_page_token ? `The ${TASKS_SHOWN} oldest jobs` : "Jobs"),
          taskTable(page, listing.tasks),
        ),
        h("section", { key: "changes" }, h("h2", {}, "Changes"), changeTable(changes.slice(0, 10))),
      ];
    },
  };
}
