// The rules in force, what is wrong with them, the reactions that failed, and a box to try an event.

import { h, redraw, syncRows } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { failuresCard } from "../rule/failures.js";
import { ruleBadges, ruleLink, tagsAndFiles } from "../rule/parts.js";
import { problemsBox } from "../rule/problems.js";
import * as requests from "../rule/requests.js";
import { cardHead, moreButton, pageHead, searchBox, table } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";
import { rulePage } from "./rule.js";
import { trialBox } from "./trial.js";

/** @import {Rule} from "../rule/requests.js" */

const rulesOfPage = 25;

/** @param {import("../lib/route.js").Visit} visit */
export function rulesPage(visit) {
  if (visit.subject) {
    return rulePage(visit);
  }
  const { signal, session } = visit;
  const rules = h("div");
  const search = searchBox("search", "Find a rule", {});
  showRules(rules, search.input, signal);
  const main = h("div", "stack", h("section", "card", cardHead("In force", search.element), rules), failuresCard(visit, ""));
  return h("div", "page", pageHead("Rules"), problemsBox(signal), h("div", "columns", main, trialBox(session, signal)));
}

/**
 * @param {HTMLElement} place
 * @param {HTMLInputElement} search
 * @param {AbortSignal} signal
 */
function showRules(place, search, signal) {
  const rules = table("rules", ["Rule", "Fired#", "Failed so far#", "Running#", "Waiting#", "Lag#"]);
  const foot = h("div");
  /** @type {Rule[]} */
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
    // Those that are stopped come first, so that no page's end hides one.
    const stopped = (/** @type {Rule} */ rule) => Number(rule.pauses.some((pause) => pause.rule));
    all = (await requests.rules(signal)).sort((a, b) => stopped(b) - stopped(a));
    draw();
    return 1500;
  });
}

/** @param {Rule} rule */
function ruleRow(rule) {
  /** @type {(label: string, n: number, tone?: string, text?: string) => HTMLElement} */
  const cell = (label, n, tone = "", text = count(n)) => h("td", { class: `numeric ${n ? tone : "faint"}`, "data-label": label }, text);
  return [
    h("td", "grow", h("div", "buttons", ruleLink(rule.rule), ...ruleBadges(rule)), tagsAndFiles(rule)),
    cell("Fired", rule.fired),
    cell("Failed so far", rule.failed),
    cell("Running", rule.running),
    cell("Waiting", rule.waiting, "toned wait"),
    cell("Lag", rule.lag, "toned wait", rule.lag ? duration(rule.lag * 1000) : "–"),
  ];
}
