// The frame: which view is shown, when it loads, the token, and what has gone wrong.

import { CallError, call, token } from "./api.js";
import { history } from "./changes.js";
import { h, patch } from "./dom.js";
import { moment } from "./format.js";
import { jobList, jobPage } from "./jobs.js";
import { overview } from "./overview.js";
import { button } from "./parts.js";
import { poolPage } from "./pool.js";
import { replicaList } from "./replicas.js";

const NOTICE_MS = 8000;
const LONGEST_HOLD_MS = 10000;

/** @type {import("./parts.js").View} */
let view;
/** @type {() => import("./dom.js").Child} */
let content = () => false;
/** @type {unknown} */
let failure;
/** @type {{text: string, isError: boolean} | undefined} */
let notice;
/** @type {{node_name: string, is_replica: boolean} | undefined} */
let server;
let section = "";
let heard = Date.now();
let asksForToken = false;
let loads = 0;
let timer = 0;

/** @type {import("./parts.js").Page} */
const page = {
  draw,
  refresh,
  async act(action) {
    const shown = await action().then(
      (text) => ({ text, isError: false }),
      (error) => ({ text: explain(error), isError: true }),
    );
    notice = shown.text ? shown : undefined;
    if (!shown.isError) setTimeout(() => notice === shown && dismiss(), NOTICE_MS);
    draw();
    refresh();
  },
};

const codeOf = (/** @type {unknown} */ error) => (error instanceof CallError ? error.code : "");

/** @param {unknown} error */
function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  if (codeOf(error) === "UNAUTHENTICATED") {
    return token.get() ? "That token is not one that this server knows." : "This needs a token.";
  }
  if (codeOf(error) === "LOST") return "The server did not answer, so this may or may not be done.";
  return `${codeOf(error) === "PERMISSION_DENIED" ? "Refused" : "Failed"}: ${text}.`;
}

function dismiss() {
  notice = undefined;
  draw();
}

async function refresh() {
  clearTimeout(timer);
  const load = ++loads;
  try {
    const [drawer, about] = await Promise.all([
      view.load(),
      server ?? call("AdminService/ListLoads", { pattern: "/" }).catch(() => undefined),
    ]);
    if (load !== loads) return;
    [content, server, failure, heard] = [drawer, about, undefined, Date.now()];
  } catch (error) {
    if (load !== loads) return;
    failure = error;
    if (codeOf(error) === "LOST") server = undefined;
    else content = () => false;
  }
  draw();
  if (codeOf(failure) === "UNAUTHENTICATED") focusToken();
  else if (!document.hidden) timer = setTimeout(poll, view.pause?.() ?? 1000);
}

// Rows hold still under the pointer, or a click could land on another job's button.
function poll() {
  const isAiming = matchMedia("(hover)").matches && document.querySelector("td button:hover");
  if (isAiming && Date.now() - heard < LONGEST_HOLD_MS) timer = setTimeout(poll, 200);
  else refresh();
}

function focusToken() {
  /** @type {HTMLElement | null} */ (document.querySelector("[name=token]"))?.focus();
}

function tokenForm() {
  /** @param {SubmitEvent & {target: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    token.set(String(new FormData(event.target).get("token")).trim());
    asksForToken = false;
    dismiss();
    refresh();
  }
  return h(
    "form.callout",
    { onsubmit },
    h("label", {}, "Token", h("input", { name: "token", type: "password", autocomplete: "off" })),
    h("button.primary", {}, "Use it"),
    h("small", {}, "It starts with sluice_. It is kept until this tab closes. Empty is anonymous."),
  );
}

function header() {
  const sections = { pools: "Pools", jobs: "Jobs", changes: "Changes", replicas: "Replicas" };
  const links = Object.entries(sections).map(
    ([name, text]) =>
      (name !== "replicas" || server?.is_replica) &&
      h("a", { href: `#/${name}`, "aria-current": name === section && "page" }, text),
  );
  return h(
    "header",
    {},
    h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "sluice"),
    h("nav.tabs", { "aria-label": "Sections" }, links),
    h("small.node", {}, server?.node_name),
    button("Token", () => {
      asksForToken = !asksForToken;
      draw();
      focusToken();
    }),
  );
}

function draw() {
  const isLost = codeOf(failure) === "LOST";
  const problem = isLost
    ? `Lost the server. This is how things stood at ${moment(heard)}. Trying again.`
    : failure !== undefined && explain(failure);
  const focused = document.activeElement;
  patch(/** @type {HTMLElement} */ (document.getElementById("app")), [
    header(),
    h("div.problem", { role: "alert" }, problem && h("p.callout.error", {}, problem)),
    h("div.problem", {}, (asksForToken || codeOf(failure) === "UNAUTHENTICATED") && tokenForm()),
    h(isLost ? "main.stale" : "main", { key: location.hash, tabindex: -1 }, content()),
    h(
      "div.notice",
      { role: "status" },
      notice &&
        h(
          notice.isError ? "p.callout.error" : "p.callout",
          {},
          h("span", {}, notice.text),
          button("Close", dismiss),
        ),
    ),
  ]);
  // An element loses the focus when its row moves.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  document.title = `${isLost ? "Lost · " : ""}${view.title} · sluice`;
}

function navigate() {
  const [, place = "", name = ""] = location.hash.split("/");
  section = { job: "jobs", jobs: "jobs", changes: place, replicas: place }[place] ?? "pools";
  if (place === "jobs") view = jobList(page, name);
  else if (place === "job") view = jobPage(page, name);
  else if (place === "changes") view = history(page);
  else if (place === "replicas") view = replicaList();
  else view = name ? poolPage(page, name) : overview(page);
  [content, failure, notice] = [() => false, undefined, undefined];
  draw();
  refresh();
}

addEventListener("hashchange", () => {
  navigate();
  document.querySelector("main")?.focus({ preventScroll: true });
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
navigate();
