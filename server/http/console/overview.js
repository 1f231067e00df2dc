// Every pool, worst first.

import { call } from "./api.js";
import { sparkline } from "./charts.js";
import { h } from "./dom.js";
import { count, counted, duration, figure, word } from "./format.js";
import { badge, poolLink, table } from "./parts.js";

/** @typedef {import("./api.js").PoolLoad} PoolLoad */

const UNTROUBLED = ["idle", "fine", "busy", "paused"];
const MANY_POOLS = 50;

/**
 * @param {number | string} part
 * @param {number | string} whole
 */
export const share = (part, whole) => [
  count(part),
  Number(whole) > 0 && h("small", {}, ` / ${count(whole)}`),
];

/**
 * @param {number | undefined} median
 * @param {number | undefined} high
 */
export const times = (median, high) =>
  median === undefined ? "–" : [duration(median), h("small", {}, ` / ${duration(high)}`)];

/** @param {PoolLoad} pool */
const heading = (pool) => [
  badge(pool.condition),
  poolLink(pool.name),
  pool.finding && h("p.finding", {}, pool.finding),
];

/** @param {PoolLoad} pool */
const waiting = (pool) =>
  h(
    "span",
    {},
    share(pool.queue, pool.queue_size),
    pool.backlog !== "0" && h("small.below", {}, `${figure(Number(pool.backlog))} stored`),
  );

/** @param {PoolLoad[]} pools */
const list = (pools) =>
  table(
    pools,
    (pool) => pool.name,
    [
      ["Pool", heading, ".lead"],
      [
        "Running",
        (pool) => [
          h("span", {}, share(pool.running, pool.concurrency)),
          sparkline(pool.use_trend, "first"),
        ],
        ".number.trend",
      ],
      [
        "Waiting",
        (pool) => [waiting(pool), sparkline(pool.queue_trend, "second")],
        ".number.trend",
      ],
      [
        "Refused a second",
        (pool) => [h("span", {}, figure(pool.refused)), sparkline(pool.refusal_trend, "alarm")],
        ".number.trend",
      ],
      ["Offered a second", (pool) => figure(pool.offered), ".number"],
      ["Wait p50 / p99", (pool) => times(pool.wait_p50, pool.wait_p99), ".number"],
      ["Run p50 / p99", (pool) => times(pool.run_p50, pool.run_p99), ".number"],
    ],
    "No pool matches.",
  );

/**
 * @param {import("./parts.js").Page} page
 * @returns {import("./parts.js").View}
 */
export function overview(page) {
  let wanted = "";
  let poolCount = 0;
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: (event) => {
      wanted = event.target.value.trim().toLowerCase();
      page.draw();
    },
  });
  return {
    title: "Pools",
    pause: () => (poolCount > MANY_POOLS ? 2000 : 1000),
    async load() {
      const { pools, trend_span: span } = await call("AdminService/ListLoads");
      poolCount = pools.length;
      const troubled = pools.filter((pool) => !UNTROUBLED.includes(word(pool.condition))).length;
      const summary = `${counted(pools.length, "pool")}, ${troubled || "none"} in trouble`;
      return () => [
        h("div.bar", {}, h("h1", {}, summary), filter),
        h(
          "p.note",
          {},
          `Figures are for the last 10 s, and charts for the last ${duration(span)}.`,
        ),
        h("div.pools", {}, list(pools.filter((pool) => pool.name.toLowerCase().includes(wanted)))),
      ];
    },
  };
}
