// The form for a pool's settings. A change is previewed by a dry run, and then made only if nobody
// has made another since.

import { call } from "./api.js";
import { h } from "./dom.js";
import { describe, outcome } from "./format.js";
import { button, select } from "./parts.js";

const REVERTS = { "": "No", "60s": "In 1 minute", "600s": "In 10 minutes", "3600s": "In 1 hour" };

/**
 * @param {import("./parts.js").Page} page
 * @param {string} name
 * @returns {(pool: import("./api.js").Pool) => import("./dom.js").Child}
 */
export function settingsForm(page, name) {
  /** @type {Record<string, string>} */
  let edits = {};
  /** @type {import("./api.js").Change | undefined} */
  let preview;
  let revertAfter = "";
  let edition = 0; // New inputs show the server's values again.

  /** @param {object} terms */
  const update = async (terms) =>
    (await call("AdminService/UpdatePools", { updates: [{ name, texts: edits }], ...terms }))
      .receipt;

  /** @param {Event} event */
  function showPreview(event) {
    event.preventDefault();
    page.act(async () => {
      const asked = JSON.stringify(edits);
      const { change } = await update({ dry_run: true });
      if (asked !== JSON.stringify(edits)) return "";
      preview = change;
      return preview.differences.length ? "" : "Nothing differs.";
    });
  }

  function discard() {
    [edits, preview, revertAfter] = [{}, undefined, ""];
    edition += 1;
    page.draw();
  }

  const apply = () =>
    page.act(async () => {
      const terms = { expected_version: preview?.version, revert_after: revertAfter || undefined };
      preview = undefined;
      const receipt = await update(terms);
      discard();
      return outcome(receipt);
    });

  /** @param {import("./api.js").PoolField} field */
  function input({ name, given, in_force: inForce, is_flag: isFlag }) {
    /** @param {{target: HTMLInputElement}} event */
    function oninput({ target }) {
      edits[name] = isFlag ? String(target.checked) : target.value.trim();
      preview = undefined;
      page.draw();
    }
    const look = isFlag
      ? { type: "checkbox", checked: (edits[name] ?? given) === "true" }
      : {
          value: edits[name] ?? given,
          placeholder: inForce,
          autocomplete: "off",
          spellcheck: "false",
        };
    return h(
      isFlag ? "label.flag" : "label",
      { key: `${name} ${edition}` },
      name,
      h("input", { name, oninput, ...look }),
    );
  }

  const showDifferences = (/** @type {import("./api.js").Change} */ change) =>
    h(
      "div.preview",
      {},
      h(
        "ul",
        {},
        change.differences.map((each) => h("li", {}, describe(each))),
      ),
      select(
        "Undo unless confirmed",
        "revert",
        REVERTS,
        revertAfter,
        (value) => (revertAfter = value),
      ),
      h("button.primary", { type: "button", onclick: apply }, "Apply"),
    );

  return ({ fields, status }) => {
    if (!fields.length) {
      return h("p.empty", {}, status.draining ? "It has been removed." : "A direct pool has none.");
    }
    const isEdited = Object.keys(edits).length > 0;
    return h(
      "form",
      { onsubmit: showPreview },
      h("div.fields", {}, fields.filter((field) => !field.is_flag).map(input)),
      h("div.actions", {}, fields.filter((field) => field.is_flag).map(input)),
      h(
        "div.actions",
        {},
        h("button", { disabled: !isEdited }, "Preview"),
        isEdited && button("Discard", discard),
        h("small", {}, "An empty field has its default."),
      ),
      preview?.differences.length ? showDifferences(preview) : false,
    );
  };
}
