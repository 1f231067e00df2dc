// Charts are stretched to their boxes, so their text is kept outside the drawings.

import { bytesOf } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./format.js";

/**
 * @typedef {{label: string, values: number[], style: string}} Line
 * @typedef {{start: number, end: number, marks: {time: number, text: string}[]}} Axis
 */

const BOX = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };

/**
 * @param {ArrayLike<number>} values
 * @param {number} top
 */
function steps(values, top) {
  const edge = (/** @type {number} */ i) => (((i + 1) * 100) / values.length).toFixed(1);
  const height = (/** @type {number} */ value) => (100 - (100 * value) / top).toFixed(1);
  const moves = Array.from(values, (value, i) => `V${height(value)}H${edge(i)}`);
  return `M0 ${height(values[0])}${moves.join("")}`;
}

/**
 * @param {string} trend
 * @param {string} style
 */
export const sparkline = (trend, style) =>
  trend
    ? h(
        `svg.spark.${style}`,
        { ...BOX, "aria-hidden": "true" },
        h("path", { d: `${steps(bytesOf(trend), 255)}V100H0Z` }),
      )
    : h("span.spark");

/** @param {number} peak */
function roundUp(peak) {
  const unit = 10 ** Math.floor(Math.log10(peak));
  return unit * ([1, 2, 4, 6, 8].find((factor) => factor * unit >= peak) ?? 10);
}

/**
 * @param {string} title
 * @param {Line[]} lines
 * @param {(value: number) => string} format
 * @param {Axis} axis
 * @param {number} [leastTop] So that noise does not fill the chart.
 */
export function chart(title, lines, format, { start, end, marks }, leastTop = 0) {
  const peak = Math.max(...lines.flatMap((line) => line.values));
  const top = roundUp(Math.max(peak, leastTop) || 1);
  const legend = lines.map(({ label, values, style }) =>
    h(`span.key.${style}`, {}, `${label} `, h("b", {}, format(values.at(-1) ?? 0))),
  );
  const drawing = [
    h("line.grid", { x1: 0, x2: 100, y1: 50, y2: 50 }),
    lines.map(({ values, style }) => h(`path.${style}`, { d: steps(values, top) })),
    marks.map(({ time, text }) => {
      const x = Math.min(100, (100 * (time - start)) / (end - start));
      return h("line.mark", { x1: x, x2: x, y1: 0, y2: 100 }, h("title", {}, text));
    }),
  ];
  return h(
    "figure.chart",
    {},
    h("figcaption", {}, h("strong", {}, title), legend),
    h(
      "div.scale",
      {},
      [format(top), format(top / 2), "0"].map((text) => h("span", {}, text)),
    ),
    h("svg", { ...BOX, role: "img", "aria-label": `${title}, at most ${format(peak)}` }, drawing),
    h(
      "div.times",
      {},
      [start, end].map((time) => h("span", {}, moment(time))),
    ),
  );
}
