// The rules in force, the reactions that failed, and a box to try an event.

import * as api from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { href } from "../lib/route.js";
import { actionButton } from "../ui/actions.js";
import { longText } from "../ui/data.js";
import { cardHead, moreButton, pageHead, searchBox, table } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";
import { mark } from "../ui/status.js";
import { since } from "../ui/times.js";
import { trialBox } from "./trial.js";

/** @typedef {import("../lib/types.js").Failure} Failure */

const [rulesOfPage, failuresOfPage, mostFailures] = [25, 10, 200];

/** @param {import("../lib/route.js").Visit} visit */
export function rulesPage({ signal, session }) {
  const [rules, failures] = [h("div"), h("div")];
  const search = searchBox("search", "Find a rule", {});
  showRules(rules, search.input, signal);
  showFailures(failures, session, signal);
  const main = [
    h("section", "card", cardHead("In force", search.element), rules),
    h("section", "card", cardHead("Failed reactions"), failures),
  ];
  return h("div", "page", pageHead("Rules"), h("div", "columns", h("div", "stack", ...main), trialBox(session, signal)));
}

/**
 * @param {HTMLElement} place
 * @param {HTMLInputElement} search
 * @param {AbortSignal} signal
 */
function showRules(place, search, signal) {
  const rules = table("rules", ["Rule", "Fired#", "Failed#", "Running#", "Waiting#", "Lag#"]);
  const foot = h("div");
  /** @type {import("../lib/types.js").Rule[]} */
  let all = [];
  let most = rulesOfPage;
  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = all.filter((rule) => [rule.rule, ...rule.tags, ...rule.react].some((text) => text.toLowerCase().includes(wanted)));
    rules.element.hidden = found.length === 0;
    syncRows(rules.body, "tr", found.slice(0, most), (rule) => rule.rule, ruleRow);
    const more = () => {
      most += rulesOfPage;
      draw();
    };
    redraw(foot, [all.length, found.length, most], () => [
      found.length > most && moreButton(found.length - most, more),
      all.length > 0 && found.length === 0 && h("p", "aside", "No rule has such a name, tag or file."),
      all.length === 0 &&
        empty(
          "rules",
          "No rules yet",
          "A rule in the master's configuration names the events to react to.",
          command("reactor:\n  - 'deploy/*': [salt://deploy.sls]"),
        ),
    ]);
  };
  search.addEventListener("input", draw);
  live(place, [rules.element, foot], signal, async () => {
    all = await api.rules(signal);
    draw();
    return 1500;
  });
}

/** @param {import("../lib/types.js").Rule} rule */
function ruleRow(rule) {
  /** @type {(label: string, n: number, tone?: string, text?: string) => HTMLElement} */
  const cell = (label, n, tone = "", text = count(n)) => h("td", { class: `numeric ${n ? tone : "faint"}`, "data-label": label }, text);
  const tags = rule.tags.map((tag) => h("a", { href: href("events", { tag }), title: "Show these events" }, tag));
  const files = h("span", "", rule.react.length ? `→\u00a0${rule.react.join(", ")}` : "No longer in force");
  return [
    h("td", "grow", h("strong", "", rule.rule), h("div", "rule-detail", ...tags, files)),
    cell("Fired", rule.fired),
    cell("Failed", rule.failed, "toned bad"),
    cell("Running", rule.running),
    cell("Waiting", rule.waiting, "toned wait"),
    cell("Lag", rule.lag, "toned wait", rule.lag ? duration(rule.lag * 1000) : "–"),
  ];
}

/**
 * @param {HTMLElement} place
 * @param {import("../lib/types.js").Session} session
 * @param {AbortSignal} signal
 */
function showFailures(place, session, signal) {
  const [list, foot] = [h("ul", "failures"), h("div")];
  let most = failuresOfPage;
  const more = () => {
    most += failuresOfPage;
    refresh();
  };
  const refresh = live(place, [list, foot], signal, async () => {
    const rows = await api.failures(Math.min(most + 1, mostFailures), signal);
    const reactions = [...Map.groupBy(rows, (row) => row.reaction).values()].reverse();
    const retry = (/** @type {number} */ id) =>
      actionButton({
        label: "Retry",
        subject: `reaction ${id}`,
        icon: "retry",
        allowed: session.may.retry_reaction,
        act: () => retryReaction(id),
        after: refresh,
      });
    const key = (/** @type {Failure[]} */ parts) => String(parts[0].reaction);
    syncRows(list, "li", reactions.slice(0, most), key, (parts) => [...failureRow(parts), retry(parts[0].reaction)]);
    redraw(foot, [reactions.length > most, reactions.length > 0], () => [
      reactions.length > most && h("button", { class: "more", type: "button", onclick: more }, "Show older failures"),
      reactions.length === 0 &&
        empty("succeeded", "Nothing has failed", "A reaction that fails is kept here with its file and line, until it is retried."),
    ]);
    return 2000;
  });
}

/** @param {number} id */
async function retryReaction(id) {
  const retry = await api.retryReaction(id);
  return retry ? `The reaction is retried as ${retry}.` : "The rule has taken the event, and does not react now.";
}

/** @param {Failure[]} parts the failures of one reaction */
function failureRow(parts) {
  const [{ rule, tag, seq, time }] = parts;
  const causes = parts.slice(0, 20).map(({ file, line, cause }) => {
    const place = line ? `${file}:${line}` : file;
    const text = cause.startsWith(`${place}: `) ? cause.slice(place.length + 2) : cause;
    return h("div", "block", place && h("b", "place", place), longText("", text));
  });
  const event = h("a", { class: "mono", href: href("events", { open: seq }) }, tag);
  const head = h("p", "failure-head", h("strong", "", rule), h("span", "faint", "on ", event), h("span", "faint", since(Date.parse(time))));
  return [mark("failed"), h("div", "stack", head, ...causes)];
}
