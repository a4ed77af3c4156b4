// The list of runs, which can be searched. The address holds the search and the page.

import * as api from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { clip, dateTime } from "../lib/format.js";
import { href, remember } from "../lib/route.js";
import { statusOf, titleOf } from "../run/steps.js";
import { choice, pageHead, searchBox, table } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";
import { badge, look } from "../ui/status.js";
import { span } from "../ui/times.js";

/** @typedef {Record<"status" | "name" | "user" | "key" | "from" | "to" | "before", string>} Search */

const statuses = ["", "running", "waiting", "paused", "failed", "succeeded", "cancelled"];
const pageSize = 50;
const typingPause = 250;

/** The list as it was last seen. Newer holds where each page before the shown one begins. */
let last = { address: "", top: 0, newer: /** @type {string[]} */ ([]) };
api.link.addEventListener("signedout", () => {
  last = { address: "", top: 0, newer: [] };
});

/** Returns the address of the list as it was left. */
export const lastRunList = () => last.address || href("runs");

/**
 * A word without a glob's characters matches anywhere.
 * @param {string} text
 */
const globOf = (text) => (text === "" || /[*?[]/.test(text) ? text : `*${text}*`);

/**
 * Returns when a day, or one so many after it, begins by this machine's clock.
 * @param {string} day
 */
function beginning(day, later = 0) {
  const at = new Date(`${day}T00:00`);
  at.setDate(at.getDate() + later);
  return Number.isNaN(at.getTime()) ? "" : at.toISOString();
}

/** @param {import("../lib/route.js").Visit} visit */
export function runsPage({ query, signal }) {
  const names = ["status", "name", "user", "key", "from", "to", "before"];
  const search = /** @type {Search} */ (Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""])));
  if (last.address !== location.hash) {
    last = { address: location.hash, top: 0, newer: [] };
  }
  const [choices, foot, place] = [h("div", "choices"), h("div"), h("section", "card")];
  const runs = table("runs", ["Status", "Orchestration", "Run", "By", "Started", "Duration#"]);
  let asking = new AbortController();

  const show = () => {
    asking.abort();
    asking = new AbortController();
    const ended = AbortSignal.any([signal, asking.signal]);
    const asked = { ...search };
    let arriving = true;
    redraw(choices, asked.status, () =>
      statuses.map((status) => choice(status === asked.status, () => change({ status }), status ? look(status).label : "All")),
    );
    live(place, [runs.element, foot], ended, async () => {
      const found = await findPage(asked, ended, (sofar) => arriving && draw(sofar, asked, true));
      draw(found, asked, false);
      if (arriving) {
        document.querySelector("main")?.scrollTo({ top: last.top });
      }
      arriving = false;
      return found.requests > 1 ? 60_000 : 1500;
    });
  };
  /** @type {(found: Found, asked: Search, searching: boolean) => void} */
  const draw = (found, asked, searching) => {
    runs.element.hidden = found.runs.length === 0;
    syncRows(runs.body, "tr", found.runs, (run) => run.jid, row);
    redraw(foot, [found.runs.length > 0, found.next, asked, searching], () =>
      searching
        ? [h("p", { class: "aside", role: "status" }, `Searching, so far back to ${dateTime(found.reached)}…`)]
        : [found.runs.length === 0 && noRuns(asked), pager(asked.before, found.next, go)],
    );
    redraw(place, "content", () => [runs.element, foot]);
  };
  /** @type {(before: string, newer: string[]) => void} */
  const go = (before, newer) => {
    search.before = before;
    remember(search);
    last = { address: location.hash, top: 0, newer };
    show();
  };
  const change = (/** @type {Partial<Search>} */ changes) => {
    Object.assign(search, changes);
    go("", []);
  };
  const noteScroll = (/** @type {Event} */ { target }) => {
    if (target instanceof HTMLElement && target.tagName === "MAIN" && runs.element.isConnected) {
      last.top = target.scrollTop;
    }
  };
  document.addEventListener("scroll", noteScroll, { capture: true, passive: true, signal });
  show();
  return h("div", "page", pageHead("Runs", choices), searchForm(search, change, signal), place);
}

/** @typedef {import("../lib/types.js").RunPage & {requests: number}} Found */

/**
 * Asks until a page is full or no older run is left, since the master searches only so long for one request.
 * @param {Search} search
 * @param {AbortSignal} signal
 * @param {(sofar: Found) => void} progress
 */
async function findPage({ status, name, user, key, from, to, before }, signal, progress) {
  const filter = { status, sls: globOf(name), user: globOf(user), key: globOf(key), since: beginning(from), until: beginning(to, 1) };
  /** @type {Found} */
  let found = { runs: [], next: before, reached: 0, requests: 0 };
  for (;;) {
    const part = await api.runs({ ...filter, before: found.next, limit: pageSize - found.runs.length }, signal);
    found = { ...part, runs: [...found.runs, ...part.runs], requests: found.requests + 1 };
    if (!found.next || found.runs.length >= pageSize) {
      return found;
    }
    progress(found);
  }
}

/**
 * @param {Search} search
 * @param {(changes: Partial<Search>) => void} change
 * @param {AbortSignal} signal
 */
function searchForm(search, change, signal) {
  const boxes = /** @type {const} */ ([
    ["name", "Orchestration"],
    ["user", "User"],
    ["key", "Key of the rule"],
  ]).map(([name, label]) => searchBox("search", label, { name, value: search[name] }).element);
  const days = /** @type {const} */ ([
    ["from", "From"],
    ["to", "To"],
  ]).map(([name, label]) => h("label", "day", label, h("input", { type: "date", name, value: search[name], max: "9998-12-31" })));
  let timer = 0;
  const apply = () => {
    clearTimeout(timer);
    change(Object.fromEntries([...form.querySelectorAll("input")].map((input) => [input.name, input.value.trim()])));
  };
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(apply, typingPause);
  };
  const onkeydown = (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && apply();
  const form = h("div", { class: "run-search", role: "search", oninput, onkeydown }, ...boxes, ...days);
  signal.addEventListener("abort", () => clearTimeout(timer));
  return form;
}

/**
 * @param {string} before where this page begins
 * @param {string} next where the next one does
 * @param {(before: string, newer: string[]) => void} go
 */
function pager(before, next, go) {
  /** @type {(label: string, possible: string, onclick: () => void) => HTMLElement} */
  const button = (label, possible, onclick) => h("button", { class: "button", type: "button", disabled: !possible, onclick }, label);
  const { newer } = last;
  return (
    Boolean(before || next) &&
    h(
      "div",
      "run-pager",
      button(before && !newer.length ? "Newest" : "Newer", before, () => go(newer.at(-1) ?? "", newer.slice(0, -1))),
      button("Older", next, () => go(next, [...newer, before])),
    )
  );
}

/** @param {import("../lib/types.js").RunHead} run */
function row(run) {
  const link = h("a", { class: "row-link", href: href(`runs/${run.jid}`) }, titleOf(run));
  const key = run.key && h("code", { class: "faint", title: `The key of the rule ${run.rule}` }, clip(run.key, 80));
  const parent = run.parent && h("a", { class: "parent", href: href(`runs/${run.parent}`) }, "Parent run");
  return [
    h("td", "", badge(statusOf(run))),
    h("td", "grow", link, run.test && h("span", "badge change", "Dry run"), key, parent),
    h("td", "mono faint", run.jid),
    h("td", { title: run.user }, clip(run.user, 32)),
    h("td", "faint number", dateTime(run.started)),
    h("td", "numeric", span(run.started, run.ended)),
  ];
}

/** @param {Search} search */
function noRuns({ status, before, ...typed }) {
  if (before) {
    return empty("runs", "No older runs", "The search has reached the oldest run that is kept.");
  }
  if (Object.values(typed).some(Boolean)) {
    return empty("filter", "No run matches", "All runs that are kept have been searched.");
  }
  if (status) {
    return empty("filter", `No ${status} runs`, "Runs appear here as soon as they have this status.");
  }
  return empty("runs", "No runs yet", "Start an orchestration, and watch its steps here.", command("natron run state.orch deploy"));
}
