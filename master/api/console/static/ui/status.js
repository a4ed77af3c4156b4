// Shows how a run, a step or a minion stands: by colour, and also by shape and word.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

/** @type {Record<string, [tone: string, icon: import("./icons.js").IconName, label: string]>} */
const statuses = {
  succeeded: ["good", "succeeded", "Succeeded"],
  ok: ["good", "succeeded", "OK"],
  changed: ["change", "changed", "Changed"],
  "would-change": ["change", "changed", "Would change"],
  failed: ["bad", "failed", "Failed"],
  lost: ["bad", "warning", "Lost"],
  expired: ["bad", "waiting", "Expired"],
  interrupted: ["bad", "warning", "Interrupted"],
  running: ["busy", "running", "Running"],
  waiting: ["wait", "waiting", "Waiting"],
  paused: ["wait", "paused", "Paused"],
  cancelling: ["wait", "running", "Cancelling"],
  "not-reached": ["idle", "skipped", "Not reached"],
  pending: ["idle", "pending", "Pending"],
  skipped: ["idle", "skipped", "Skipped"],
  blocked: ["idle", "blocked", "Blocked"],
  cancelled: ["idle", "blocked", "Cancelled"],
};

/** @param {string} status */
export function look(status) {
  const [tone, name, label] = statuses[status] ?? ["idle", "pending", status];
  return { tone, icon: name, label };
}

/** @param {string} status */
export function badge(status) {
  const { tone, icon: name, label } = look(status);
  return h("span", `badge ${tone}`, icon(name), label);
}

/** @param {string} status */
export function mark(status) {
  const { tone, icon: name, label } = look(status);
  return h("span", { class: `mark ${tone}`, role: "img", "aria-label": label, title: label }, icon(name));
}
