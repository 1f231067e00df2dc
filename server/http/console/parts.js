// What several views are made of.

import { h } from "./dom.js";
import { word } from "./format.js";

/**
 * @typedef {import("./dom.js").Child} Child
 *
 * @typedef {object} Page What a view may do.
 * @property {() => void} draw Shows a change of its own state.
 * @property {() => void} refresh Loads again now.
 * @property {(action: () => Promise<string>) => Promise<void>} act Shows the text that the action
 *   gives, or its error, and loads again.
 *
 * @typedef {object} View
 * @property {string} title
 * @property {() => Promise<() => Child>} load Asks the server, and gives what draws the answer.
 * @property {() => number} [pause] The milliseconds between loads.
 */

/** @param {string} state */
export const badge = (state) => h(`span.badge.${word(state).split(" ")[0]}`, {}, word(state));

/**
 * @param {string} text
 * @param {() => unknown} onclick
 * @param {string} [label] For those who cannot see which row it is in.
 */
export const button = (text, onclick, label) =>
  h("button", { type: "button", onclick, "aria-label": label }, text);

/** @param {string} name */
export const poolLink = (name) => h("a", { href: `#/pools/${name}` }, name);

/**
 * On a narrow screen each row becomes a card.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 * @param {[heading: string, cell: (item: Item) => Child, classes?: string][]} columns
 * @param {string} ifEmpty
 */
export function table(items, keyOf, columns, ifEmpty) {
  if (!items.length) return h("p.empty", {}, ifEmpty);
  const headings = columns.map(([text, , classes = ""]) =>
    h(`th${classes}`, { scope: "col" }, text),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      { key: keyOf(item) },
      columns.map(([text, cell, classes = ""]) =>
        h(`td${classes}`, { "data-heading": text }, cell(item)),
      ),
    ),
  );
  return h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows));
}

/** @param {[string, Child][]} entries */
export const facts = (entries) =>
  h(
    "dl.facts",
    {},
    entries.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} choices The text for each value.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export const select = (label, name, choices, chosen, choose) =>
  h(
    "label",
    {},
    label,
    h(
      "select",
      { name, onchange: (event) => choose(event.target.value) },
      Object.entries(choices).map(([value, text]) =>
        h("option", { value, selected: value === chosen }, text),
      ),
    ),
  );
