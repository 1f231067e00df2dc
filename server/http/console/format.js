// Numbers, times and names as the console writes them.

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en");

/** @param {number} value */
export const figure = (value) => compact.format(value < 10 ? Math.round(value * 10) / 10 : value);

/** @param {number | string} value */
export const count = (value) => whole.format(Number(value));

/**
 * @param {number | string} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

/** @type {[number, string][]} */
const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
  [1e-3, "ms"],
];

/** @param {number | string | undefined} time In seconds, or such as "1.5s". */
export function duration(time) {
  if (time === undefined) return "–";
  const seconds = parseFloat(String(time));
  if (seconds <= 0) return "0";
  const [size, unit] = UNITS.find(([size]) => seconds >= size) ?? [1e-6, "µs"];
  const value = seconds / size;
  return `${value < 10 ? Math.round(value * 10) / 10 : Math.round(value)}\u00a0${unit}`;
}

/** @param {string | number | undefined} time In local time, with the date unless it is today. */
export function moment(time) {
  if (time === undefined) return "–";
  const date = new Date(time);
  const clock = date.toLocaleTimeString(undefined, { hourCycle: "h23" });
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? clock : `${date.toLocaleDateString()} ${clock}`;
}

/** @param {string} value Such as JOB_STATE_QUEUED, which gives "queued". */
export const word = (value) =>
  value
    .replace(/^(JOB_STATE|TASK_STATE|CONDITION|PRIORITY|VERDICT)_/, "")
    .replaceAll("_", " ")
    .toLowerCase();

/** @param {import("./api.js").Difference} difference */
export function describe({ pool, category, field, before, after }) {
  const what = `${category ? `category ${category}` : pool} ${field}`.trim();
  if (!before && after === "changed") return `${what} changed`;
  return `${what}: ${before || "unset"} → ${after || "unset"}`;
}

/** @param {import("./api.js").Receipt} receipt */
export function outcome({ change, saved, not_saved_because: cause }) {
  const text = change.differences.map(describe).join("; ") || "Nothing differs";
  return saved ? `${text}.` : `${text}. It is in force, but not saved: ${cause}.`;
}
