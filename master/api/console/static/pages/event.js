// One event: its data, what the rules made of it, what led to it and what followed.

import * as api from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clock, dateTime, duration } from "../lib/format.js";
import { poll, sleep } from "../lib/poll.js";
import { href, minionHref } from "../lib/route.js";
import { copyButton, iconButton } from "../ui/actions.js";
import { asJSON, dataTree } from "../ui/data.js";
import { icon } from "../ui/icons.js";
import { clipName, shortName } from "../ui/names.js";
import { facts, paged } from "../ui/parts.js";
import { explain, failure, loading } from "../ui/states.js";
import { jobOf } from "./event_row.js";
import { ruleOutcomes } from "./event_rules.js";

/** @import { Link, Logged, Session } from "../lib/types.js" */

/** @type {Record<string, import("../ui/icons.js").IconName>} */
const symbols = { event: "events", rule: "rules", job: "job", return: "answer", run: "runs", step: "stop", waiting: "waiting" };
const jidLength = 20;
/** A tree is a search of the log, so none is asked for while an arrow key runs down the list. */
const settleTime = 120;
/** A tree is asked for again once the log has grown, but only after a second, and after so many times what it took. */
const [shortestPause, pauseFactor] = [1000, 20];
const deepestIndent = 12;

/**
 * @param {import("../ui/parts.js").Drawer} drawer
 * @param {Session} session
 * @param {string} subject a seq or a job's id
 * @param {Logged | undefined} known the event, if it is at hand
 * @param {(seq: number) => void} open
 */
export function showEvent(drawer, session, subject, known, open) {
  const ofJob = subject.length === jidLength;
  const { body, signal } = drawer.open(`${ofJob ? "Job" : "Event"} ${subject}`);
  const [about, rules, tree] = [h("div"), h("div"), h("div", "", loading())];
  let end = 0;
  const load = async () => {
    const [position, began] = [await api.position(signal), performance.now()];
    if (position !== end) {
      const links = await api.causes(subject, signal);
      end = position;
      redraw(rules, links, () => [ruleOutcomes(links, subject, open)]);
      redraw(tree, links, () => [causeTree(links, subject, session, open)]);
    }
    return Math.max(shortestPause, pauseFactor * (performance.now() - began));
  };
  /** @param {unknown} error */
  const failed = (error) => {
    if (end && error instanceof api.Refusal && error.transient) {
      return pauseFactor * shortestPause;
    }
    end = 0;
    redraw(tree, explain(error), () => [failure(error, () => refresh())]);
    return Number.POSITIVE_INFINITY;
  };
  let refresh = () => {};
  sleep(settleTime, signal).then(() => {
    refresh = poll(signal, load, failed);
  });
  const again = iconButton("retry", "Look again", () => refresh());
  fill(body, about, rules, h("section", "", h("header", "", h("h3", "", "Cause and effect"), again), tree));
  if (known) {
    fill(about, ...describe(known, session));
  } else if (!ofJob) {
    api.event(subject, signal).then(
      (event) => fill(about, ...describe(event, session)),
      (error) => fill(about, h("section", "", h("p", "faint", explain(error)))),
    );
  }
}

/**
 * @param {Logged} event
 * @param {Session} session
 */
function describe(event, { may }) {
  const [time, jid] = [Date.parse(event.time), jobOf(event)];
  const sender = event.sender && may.minions ? h("a", { href: minionHref(event.sender) }, event.sender) : event.sender;
  const [noun, page] = event.tag.startsWith("natron/orch/") ? ["Run", "runs"] : ["Job", "jobs"];
  const known = facts({
    Time: h("span", "number", dateTime(time) + clock(time).slice(8)),
    Sender: sender || (!event.user && "The master, a command or a webhook"),
    User: event.user,
    [noun]: jid && may.jobs && h("a", { class: "number", href: href(`${page}/${jid}`) }, jid),
  });
  const copy = copyButton(() => asJSON(event));
  return [
    h("section", "stack", h("p", "event-tag", event.tag), known),
    h("section", "", h("header", "", h("h3", "", "Data"), copy), dataTree(event.data)),
  ];
}

/**
 * @param {Link[]} links
 * @param {string} subject
 * @param {Session} session
 * @param {(seq: number) => void} open
 */
function causeTree(links, subject, session, open) {
  const began = links.find((link) => link.time)?.time ?? 0;
  const tree = paged(h("div", "causes"), links, 200, (link) => {
    const chosen = String(link.seq) === subject || (link.kind === "job" && link.jid === subject);
    const failed =
      ["return", "step", "event"].includes(link.kind) &&
      /[ /]failed( with code -?\d+)?$| (lost|expired|interrupted)$/.test(` ${link.text}`);
    const row = h(
      "div",
      { class: failed ? "cause bad" : "cause", "aria-current": chosen && "true" },
      icon(symbols[link.kind] ?? "skipped"),
      h("span", "cause-kind", link.kind),
      causeText(link, session, open),
      link.time > 0 && h("span", "number faint last", `+${duration(link.time - began)}`),
    );
    row.style.setProperty("--depth", String(Math.min(link.depth, deepestIndent)));
    return row;
  });
  const alone = links[0]?.kind === "job" ? "No answer has come so far." : "The log holds no cause of this, and no effect so far.";
  return h("div", "", tree, links.length === 1 && h("p", "faint", alone));
}

/**
 * A job leads to its page, and so does a verdict that is no event, as when the minion never answered.
 * @param {Link} link
 * @param {Session} session
 * @param {(seq: number) => void} open
 */
function causeText({ kind, text, seq, jid, tag, rule }, { may }, open) {
  const title = clipName(text, 500);
  const shown = kind === "job" ? title.slice(jidLength + 1).replace(/^local\./, "") : title;
  let page = kind === "rule" && may.rules && `rules/${encodeURIComponent(rule ?? "")}`;
  if (jid && may.jobs && !(kind === "return" && tag)) {
    page = `${kind === "run" || kind === "step" ? "runs" : "jobs"}/${jid}`;
  }
  if (page) {
    return h("a", { class: "cause-text", title, href: href(page) }, shortName(shown));
  }
  if (tag) {
    return h("button", { class: "cause-text link", type: "button", title, onclick: () => open(seq) }, shortName(shown));
  }
  return h("span", { class: "cause-text", title }, shortName(shown));
}
