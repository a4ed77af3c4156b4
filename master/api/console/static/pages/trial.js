// The box that shows what the rules would make of an event, which is not sent.

import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration, plural, preview, sentence } from "../lib/format.js";
import { dataTree, isFilled, longText } from "../ui/data.js";
import { icon } from "../ui/icons.js";
import { cardHead, disclosure, field, paged } from "../ui/parts.js";
import { empty, explain, loading } from "../ui/states.js";
import { mark } from "../ui/status.js";

/** @typedef {import("../lib/types.js").TrialRow} TrialRow */

/**
 * @param {import("../lib/types.js").Session} session
 * @param {AbortSignal} signal
 */
export function trialBox(session, signal) {
  const head = cardHead("Try an event");
  if (!session.may.try_event) {
    return h(
      "section",
      "card",
      head,
      empty("lock", "You may not try events", "A trial renders reaction files on the master, and needs a permission of its own."),
    );
  }
  const plain = { class: "mono", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const tag = h("input", { ...plain, name: "tag", required: true, placeholder: "deploy/shop/done" });
  const minion = h("input", { ...plain, name: "minion", placeholder: "The master" });
  const data = h("textarea", { ...plain, name: "data", rows: 4, placeholder: "version: 1.4.2" });
  const outcome = h("div", { class: "trial-outcome", "aria-live": "polite" });
  let asked = new AbortController();
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    asked.abort();
    asked = new AbortController();
    const own = AbortSignal.any([signal, asked.signal]);
    fill(outcome, loading());
    try {
      fill(outcome, ...report(await api.tryEvent({ tag: tag.value.trim(), minion: minion.value.trim(), data: data.value }, own)));
    } catch (error) {
      if (!own.aborted) {
        fill(outcome, h("p", "callout bad", explain(error)));
      }
    }
  };
  const submit = h("button", { class: "button primary", type: "submit" }, icon("play"), "Try it");
  const form = h(
    "form",
    { class: "stack padded", onsubmit },
    h("div", "pair", field("Tag", tag), field("Sender", minion)),
    field("Data, as YAML or JSON", data),
    h("div", "buttons", submit, h("span", "faint", "Nothing is sent, and no job starts.")),
  );
  return h("section", "card trial", head, form, outcome);
}

/** @param {TrialRow[]} rows */
function report(rows) {
  const concerned = (/** @type {TrialRow} */ row) => !row.why?.startsWith("the tag does not match");
  const [own, others] = [rows.filter(concerned), rows.filter((row) => !concerned(row))];
  const list = (/** @type {TrialRow[]} */ some) => paged(h("div", "stack"), some, 25, verdict);
  return [
    own.length ? list(own) : h("p", "", "No rule has a tag that matches."),
    others.length > 0 && disclosure("unchanged", [`${plural(others.length, "rule")} for other tags`], () => list(others)),
  ];
}

/** @param {TrialRow} row */
function verdict({ rule, item, items, shadow, state, why, delay, reactions, errors = [], warnings = [], effects = [] }) {
  let [status, words] = ["ok", delay ? `reacts after ${duration(delay * 1000)}` : "reacts"];
  if (errors.length) {
    [status, words] = ["failed", reactions.length ? "fails in part" : "fails"];
  } else if (why) {
    [status, words] = ["skipped", "does not react"];
  } else if (!reactions.length) {
    [status, words] = ["skipped", "matches, and its files ask for nothing"];
  } else if (state) {
    [status, words] = state === "muted" ? ["skipped", "is muted, and would drop this"] : ["paused", "is paused, and would hold this"];
  }
  if (shadow) words += ", as a shadow that dispatches nothing";
  if (item) words = `item ${item} ${words}`;
  if (items) words += ` to ${plural(items, "item")}`;
  return h(
    "div",
    "verdict",
    h("p", "", mark(status), h("strong", "", rule), h("span", "faint", words)),
    why && h("p", "faint", sentence(why)),
    paged(h("div", "stack"), reactions, 25, reaction),
    ...errors.map((text) => h("div", "callout bad", longText("comment", text))),
    ...warnings.map((text) => h("div", "callout wait", longText("comment", text))),
    ...effects.map(({ fun }) => h("p", "faint", `A template calls ${fun}, which may have effects and was not run.`)),
  );
}

/** @param {import("../lib/types.js").Reaction} planned */
function reaction({ type, fun, tgt, file, arg, kwarg }) {
  const call = h("p", "", h("b", "", `${type}.${fun}`), tgt !== undefined && ` on ${preview(tgt, 200)}`);
  const given = [arg, kwarg].filter(isFilled).map(dataTree);
  return h("div", "block reaction", call, ...given, h("p", "faint", file));
}
