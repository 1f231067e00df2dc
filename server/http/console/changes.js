// The history of changes.

import { call } from "./api.js";
import { h } from "./dom.js";
import { describe, moment } from "./format.js";
import { button, table } from "./parts.js";

/** @typedef {import("./api.js").Change} Change */

const PAGE_SIZE = 50;

/**
 * @param {import("./parts.js").Page} page
 * @param {Change[]} changes
 */
export const unconfirmed = (page, changes) =>
  h(
    "div",
    {},
    changes.map(({ version, revert_time: time }) =>
      h(
        "p.callout.warning",
        { key: version },
        h("span", {}, `Version ${version} is undone at ${moment(time)}, unless it is confirmed.`),
        button("Confirm", () =>
          page.act(async () => {
            await call("AdminService/ConfirmChange", { version });
            return `Version ${version} is kept.`;
          }),
        ),
      ),
    ),
  );

/** @param {Change[]} changes */
export const changeTable = (changes) =>
  table(
    changes,
    (change) => change.version,
    [
      ["Version", (change) => change.version],
      ["When", (change) => moment(change.time)],
      ["Who", (change) => change.caller],
      ["Action", (change) => change.action],
      ["What", (change) => change.differences.map((each) => h("div", {}, describe(each))), ".wide"],
    ],
    "There are no changes.",
  );

/**
 * @param {import("./parts.js").Page} page
 * @returns {import("./parts.js").View}
 */
export function history(page) {
  let before = "0";
  const turnTo = (/** @type {string} */ version) => () => {
    before = version;
    page.refresh();
  };
  return {
    title: "Changes",
    pause: () => 3000,
    async load() {
      const [{ changes }, pools] = await Promise.all([
        call("AdminService/ListChanges", { page_size: PAGE_SIZE, before_version: before }),
        call("AdminService/ListPools", { pattern: "/" }), // It matches no pool.
      ]);
      return () => [
        h("h1", {}, "Changes"),
        unconfirmed(page, pools.unconfirmed),
        changeTable(changes),
        h(
          "div.actions",
          {},
          before !== "0" && button("Newest", turnTo("0")),
          changes.length === PAGE_SIZE && button("Older", turnTo(changes[PAGE_SIZE - 1].version)),
        ),
      ];
    },
  };
}
