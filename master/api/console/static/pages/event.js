// One event: its data, what led to it and what followed.

import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { clip, clock, dateTime, duration } from "../lib/format.js";
import { sleep } from "../lib/poll.js";
import { href } from "../lib/route.js";
import { copyButton, iconButton } from "../ui/actions.js";
import { asJSON, dataTree } from "../ui/data.js";
import { icon } from "../ui/icons.js";
import { facts, paged } from "../ui/parts.js";
import { failure, loading } from "../ui/states.js";

/** @typedef {import("../lib/types.js").Link} Link */
/** @typedef {import("../lib/types.js").Logged} Logged */

/** @type {Record<string, import("../ui/icons.js").IconName>} */
const symbols = { event: "events", rule: "rules", job: "job", return: "answer", run: "runs", step: "stop" };
const jidLength = 20;
/** A tree is a search of the log, so none is asked for while an arrow key runs down the list. */
const settleTime = 120;
const deepestIndent = 12;

/**
 * @param {import("../ui/parts.js").Drawer} drawer
 * @param {string} subject a seq or a job's id
 * @param {Logged | undefined} known the event, if it is at hand
 * @param {(seq: number) => void} open
 */
export function showEvent(drawer, subject, known, open) {
  const ofJob = subject.length === jidLength;
  const { body, signal } = drawer.open(`${ofJob ? "Job" : "Event"} ${subject}`);
  const [about, tree] = [h("div"), h("div", "", loading())];
  const loadTree = () =>
    api.causes(subject, signal).then(
      (links) => fill(tree, causeTree(links, subject, open)),
      (error) => fill(tree, failure(error, loadTree)),
    );
  const causes = h("section", "", h("header", "", h("h3", "", "Cause and effect"), iconButton("retry", "Look again", loadTree)), tree);
  fill(body, about, causes);
  sleep(settleTime, signal).then(loadTree);
  if (known) {
    fill(about, ...describe(known));
  } else if (!ofJob) {
    api.event(subject, signal).then(
      (event) => fill(about, ...describe(event)),
      (error) => fill(body, failure(error)),
    );
  }
}

/** @param {Logged} event */
function describe(event) {
  const time = Date.parse(event.time);
  const sender = event.sender
    ? h("a", { href: href("minions", { open: event.sender }) }, event.sender)
    : "The master, a command or a webhook";
  const copy = copyButton(() => asJSON(event));
  return [
    h(
      "section",
      "stack",
      h("p", "event-tag", event.tag),
      facts({ Time: h("span", "number", dateTime(time) + clock(time).slice(8)), Sender: sender }),
    ),
    h("section", "", h("header", "", h("h3", "", "Data"), copy), dataTree(event.data)),
  ];
}

/**
 * @param {Link[]} links
 * @param {string} subject
 * @param {(seq: number) => void} open
 */
function causeTree(links, subject, open) {
  /** @type {string[]} for each depth, the job that the latest link is or follows from. A run has the id of its job. */
  const path = [];
  const jobs = links.map(({ kind, text, depth }) => {
    path[depth] = kind === "job" ? text.slice(0, jidLength) : (path[depth - 1] ?? "");
    return path[depth];
  });
  const began = links.find((link) => link.time)?.time ?? 0;
  const tree = paged(h("div", "causes"), links, 200, (link, i) => {
    const chosen = String(link.seq) === subject || (link.kind === "job" && jobs[i] === subject);
    const failed =
      ["return", "step", "event"].includes(link.kind) &&
      /[ /]failed( with code -?\d+)?$| (lost|expired|interrupted)$/.test(` ${link.text}`);
    const row = h(
      "div",
      { class: failed ? "cause bad" : "cause", "aria-current": chosen && "true" },
      icon(symbols[link.kind] ?? "skipped"),
      h("span", "cause-kind", link.kind),
      causeText(link, jobs[i], open),
      link.time > 0 && h("span", "number faint last", `+${duration(link.time - began)}`),
    );
    row.style.setProperty("--depth", String(Math.min(link.depth, deepestIndent)));
    return row;
  });
  return h("div", "", tree, links.length === 1 && h("p", "faint", "Nothing led to this, and nothing has followed from it."));
}

/**
 * @param {Link} link
 * @param {string} jid
 * @param {(seq: number) => void} open
 */
function causeText({ kind, text, seq }, jid, open) {
  const title = clip(text, 500);
  const shown = kind === "job" ? title.slice(jidLength + 1).replace(/^local\./, "") : title;
  if (kind === "rule" || (jid && (kind === "run" || kind === "step"))) {
    return h("a", { class: "cause-text", title, href: href(kind === "rule" ? "rules" : `runs/${jid}`) }, shown);
  }
  if (["event", "job", "return"].includes(kind)) {
    return h("button", { class: "cause-text link", type: "button", title, onclick: () => open(seq) }, shown);
  }
  return h("span", "cause-text", shown);
}
