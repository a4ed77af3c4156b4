// One rule: its pauses, its queue, its failures, and why it did not react.

import { Refusal } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { count, duration } from "../lib/format.js";
import { href } from "../lib/route.js";
import { decisionsCard } from "../rule/decisions.js";
import { failuresCard } from "../rule/failures.js";
import { ruleBadges, tagsAndFiles } from "../rule/parts.js";
import { pausesCard } from "../rule/pauses.js";
import { queueCard } from "../rule/queue.js";
import * as requests from "../rule/requests.js";
import { icon } from "../ui/icons.js";
import { facts } from "../ui/parts.js";
import { live } from "../ui/states.js";

/** @param {string} subject */
function decoded(subject) {
  try {
    return decodeURIComponent(subject);
  } catch {
    return subject; // a percent sign that was typed as it is
  }
}

/** @param {import("../lib/route.js").Visit} visit */
export function rulePage(visit) {
  const { signal, session } = visit;
  const name = decoded(visit.subject);
  const [place, badges, summary] = [h("div", "stack rule"), h("span", "buttons"), h("section", "card padded stack")];
  const changed = () => {
    refresh();
    queue.refresh();
  };
  const [pauses, queue, decisions] = [pausesCard(session, changed), queueCard(visit, name, changed), decisionsCard(name, signal)];
  const columns = h(
    "div",
    "columns",
    h("div", "stack", queue.element, failuresCard(visit, name), decisions.element),
    h("div", "stack", pauses.element),
  );
  const refresh = live(place, [summary, columns], signal, async () => {
    const rule = (await requests.rules(signal)).find((one) => one.rule === name);
    redraw(badges, rule, () => (rule ? ruleBadges(rule) : []));
    if (!rule) {
      throw new Refusal(404, "no rule of this name is in force, paused, or has reactions that wait");
    }
    redraw(summary, rule, () => [tagsAndFiles(rule), ruleFacts(rule)]);
    pauses.show(rule);
    decisions.show(rule);
    return 1500;
  });
  const title = h("div", "rule-title", h("h1", "", name), badges);
  const crumbs = h(
    "nav",
    { class: "crumbs", "aria-label": "Path" },
    h("a", { href: href("rules") }, "Rules"),
    icon("chevron"),
    h("span", "", name),
  );
  return h("div", "page", crumbs, h("header", "page-head", title), place);
}

/** @param {import("../rule/requests.js").Rule} rule */
function ruleFacts({ fired, failed, running, waiting, lag }) {
  return facts({
    fired: count(fired),
    "failed so far": count(failed),
    running: count(running),
    waiting: count(waiting),
    lag: lag ? duration(lag * 1000) : "–",
  });
}
