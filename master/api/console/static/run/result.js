// Shows what a minion returned: the results of states with their diffs, or any other value.

import { h } from "../lib/dom.js";
import { clip, duration, isMap, plural } from "../lib/format.js";
import { dataTree, isFilled, longText } from "../ui/data.js";
import { clipName, shortName } from "../ui/names.js";
import { disclosure, paged } from "../ui/parts.js";
import { mark } from "../ui/status.js";

/** @typedef {[key: string, result: Record<string, any>]} State */

/** Salt joins a state's module, id, name and function with this. */
const joint = "_|-";
const openAtFirst = 10;

/** @param {unknown} value */
export function returned(value) {
  if (typeof value === "string") {
    return value === "" ? h("p", "faint", "No output") : longText("block", value);
  }
  const states = isMap(value) ? Object.entries(value) : [];
  if (!states.length || !states.every(([key, result]) => key.includes(joint) && isMap(result))) {
    return dataTree(value);
  }
  const turn = (/** @type {State} */ [, { __run_num__: number }]) => (typeof number === "number" ? number : 0);
  states.sort((a, b) => turn(a) - turn(b));
  const {
    ok = [],
    failed = [],
    other = [],
  } = Object.groupBy(states, ([, result]) => {
    const status = statusOf(result);
    return status === "ok" || status === "failed" ? status : "other";
  });
  const list = (/** @type {State[]} */ some, /** @type {number} */ open) =>
    paged(h("div", "states"), some, 50, (one, i) => state(one, i < open));
  const rest = ok.length > 0 && disclosure("unchanged", [`${plural(ok.length, "state")} without changes`], () => list(ok, 0));
  return h("div", "", list([...failed, ...other], openAtFirst), rest);
}

/** @param {Record<string, any>} result */
function statusOf(result) {
  if (result.result === null) {
    return "would-change";
  }
  if (!result.result) {
    return "failed";
  }
  return isFilled(result.changes) ? "changed" : "ok";
}

/**
 * @param {State} entry
 * @param {boolean} open
 */
function state([key, result], open) {
  const parts = key.split(joint);
  const summary = [
    mark(statusOf(result)),
    h("strong", "", shortName(clipName(parts[1], 200))),
    h("span", "faint", clip(`${parts[0]}.${parts.at(-1)}`, 80)),
    typeof result.duration === "number" && h("span", "number faint last", duration(result.duration)),
  ];
  return disclosure("state-result", summary, () => h("div", "stack", comment(result.comment), changes(result.changes)), open);
}

/** @param {unknown} text */
export function comment(text) {
  if (!text) {
    return false;
  }
  return typeof text === "string" ? longText("comment", text) : dataTree(text);
}

/** @param {unknown} all */
export function changes(all) {
  if (!isMap(all)) {
    return isFilled(all) && dataTree(all);
  }
  const { diff: text, ...others } = all;
  if (typeof text !== "string" || !/^@@ /m.test(text)) {
    return isFilled(all) && dataTree(all);
  }
  return h("div", "stack", diff(text), isFilled(others) && dataTree(others));
}

/** @param {string} text a unified diff */
function diff(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const hunks = lines.slice(lines.findIndex((line) => line.startsWith("@@ ")));
  const sheet = paged(h("div"), hunks, 200, (line) => {
    const tag = line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "span";
    return h(tag, line[0] === "@" ? "hunk" : "", clip(line, 2000) || " ");
  });
  return h("div", "diff", sheet);
}
