// What the list of rules and a rule's own page both show.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { href, ruleHref } from "../lib/route.js";
import { longText } from "../ui/data.js";
import { icon } from "../ui/icons.js";

/** @import {Cause, Pause, Rule} from "./requests.js" */

/** @param {string} name */
export const ruleLink = (name) => h("a", { class: "rule-link", href: ruleHref(name) }, name);

/**
 * @param {string} tag
 * @param {number} seq
 */
export const eventLink = (tag, seq) => h("a", { class: "mono", href: href("events", { open: seq }) }, tag);

/** @param {Pause} pause */
export const isBreaker = (pause) => pause.user === "breaker";

/** @param {Rule} rule */
export const isInForce = (rule) => rule.react.length > 0;

/** @param {Rule} rule */
export function ruleBadges(rule) {
  /** @type {(tone: string, symbol: import("../ui/icons.js").IconName, text: string) => HTMLElement} */
  const badge = (tone, symbol, text) => h("span", `badge ${tone}`, icon(symbol), text);
  const own = rule.pauses.filter((pause) => pause.rule);
  const whole = own.find((pause) => !pause.key);
  const keys = own.filter((pause) => pause.key).length;
  return [
    whole?.state === "muted" && badge("idle", "blocked", "Muted"),
    whole?.state === "paused" && (isBreaker(whole) ? badge("bad", "warning", "Breaker tripped") : badge("wait", "paused", "Paused")),
    keys > 0 && badge("wait", "paused", keys === 1 ? "1 key stopped" : `${count(keys)} keys stopped`),
    !whole && rule.state === "paused" && badge("wait", "paused", "Held with the master"),
    rule.shadow && badge("idle", "skipped", "Shadow"),
  ];
}

/** @param {Rule} rule */
export function tagsAndFiles(rule) {
  const tags = rule.tags.map((tag) => h("a", { href: href("events", { tag }), title: "Show these events" }, tag));
  return h("div", "rule-detail", ...tags, h("span", "", isInForce(rule) ? `→\u00a0${rule.react.join(", ")}` : "No longer in force"));
}

/** @param {Cause} cause */
export function causeBlock({ file, line, cause }) {
  const place = line ? `${file}:${line}` : file;
  const text = cause.startsWith(`${place}: `) ? cause.slice(place.length + 2) : cause;
  return h("div", "block", place && h("b", "place", place), longText("", text));
}
