// Why a rule did not react: how often for each reason, and to which events lately.

import { h, redraw } from "../lib/dom.js";
import { count, dateTime, plural } from "../lib/format.js";
import { href } from "../lib/route.js";
import { cardHead, choice } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { since } from "../ui/times.js";
import { Pager } from "./pager.js";
import { eventLink } from "./parts.js";
import * as requests from "./requests.js";

const [rowsOfPage, leastPause] = [10, 2000];

/** @type {Record<string, string>} */
const labels = { outside_hours: "Outside its hours", below_threshold: "Below the threshold", follow_up: "Follow-up" };

/** @param {string} reason */
const label = (reason) => labels[reason] ?? reason[0].toUpperCase() + reason.slice(1).replaceAll("_", " ");

/**
 * @param {string} rule
 * @param {AbortSignal} signal
 */
export function decisionsCard(rule, signal) {
  const [place, reasons, list] = [h("div"), h("div", "reasons"), h("ul", "decisions")];
  const pager = new Pager(() => refresh());
  /** @type {Record<string, number>} */
  let counts = {};
  let [reason, loaded] = ["", ""];
  // A search reads the log, so it is repeated only once its answer may differ.
  const wanted = () => JSON.stringify([reason, pager.before ?? (reason ? counts[reason] : counts)]);
  const refresh = live(place, [list, pager.element], signal, async () => {
    const asked = wanted();
    if (asked !== loaded) {
      const decided = Object.keys(counts).length > 0;
      const query = { rule, reason, before: pager.before, limit: rowsOfPage };
      const { rows, next } = decided ? await requests.decisions(query, signal) : { rows: [], next: 0 };
      const nothing = decided ? "This part of the log has none." : "It has passed over no event with one of its tags.";
      redraw(list, [rows, nothing], () => (rows.length ? rows.map(decisionRow) : [h("li", "aside", nothing)]));
      pager.show(next, rows.length >= rowsOfPage);
      loaded = asked;
    }
    return leastPause;
  });
  const drawReasons = () => {
    /** @type {(value: string, text: string, n: number) => HTMLElement} */
    const one = (value, text, n) => {
      const choose = () => {
        reason = value;
        pager.reset();
        drawReasons();
        refresh();
      };
      return choice(reason === value, choose, text, h("small", "", count(n)));
    };
    const each = Object.entries(counts);
    const total = each.reduce((sum, [, n]) => sum + n, 0);
    redraw(reasons, [counts, reason], () => [
      total > 0 && h("div", "choices", one("", "All", total), ...each.map(([name, n]) => one(name, label(name), n))),
    ]);
  };
  const show = (/** @type {import("./requests.js").Rule} */ { decisions }) => {
    const first = Object.keys(counts).length === 0;
    counts = decisions;
    drawReasons();
    if (first) {
      refresh();
    }
  };
  return { show, element: h("section", "card", cardHead("Why it did not react"), reasons, place) };
}

/** @param {import("./requests.js").Decision} decision */
function decisionRow({ reason, time, tag, seq, key, item, items, user, by, until, detail }) {
  const facts = [
    item && `item ${item}`,
    items && plural(items, "item"),
    key && `key ${key}`,
    user && `by ${user}`,
    until && `until ${dateTime(Date.parse(until))}`,
    detail,
  ].filter(Boolean);
  return h(
    "li",
    "",
    h("strong", "", label(reason)),
    h(
      "div",
      "",
      tag && seq ? eventLink(tag, seq) : h("span", "faint", "An event that is no longer kept"),
      facts.length > 0 && h("p", "faint", facts.join(", ")),
      by !== undefined && h("p", "faint", "by ", h("a", { href: href("events", { open: by }) }, `event ${by}`)),
    ),
    h("span", "faint", since(Date.parse(time))),
  );
}
