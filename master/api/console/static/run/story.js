// What a run was given, and what was done to it: its pillar, who steered it, and its earlier attempts.

import { h } from "../lib/dom.js";
import { clip, dateTime, plural } from "../lib/format.js";
import { href } from "../lib/route.js";
import { dataTree, isFilled } from "../ui/data.js";
import { cardHead, disclosure, paged } from "../ui/parts.js";
import { look, mark } from "../ui/status.js";
import { comment } from "./result.js";

/** @import * as T from "../lib/types.js" */
/** @typedef {{time: number, text: string, said?: string, attempt?: T.Attempt}} Entry */

/** The master keeps so many of a run's commands. */
const mostCommands = 200;

/** @type {Record<string, string>} */
const done = { approve: "approved", deny: "denied", pause: "paused", resume: "resumed", cancel: "cancelled", retry: "retried" };

/** @param {T.Command} command */
function describe({ action, user, step, with_master: master }) {
  if (action === "deadline") {
    return "The run's time was up";
  }
  const object = step ? `the step ${clip(step, 200)}` : "the run";
  return `${user || "Somebody"} ${done[action]} ${master ? "the whole master" : object}`;
}

/**
 * @param {T.Run} run
 * @param {T.Attempt[]} earlier
 */
export function historyCard(run, earlier) {
  const starter = run.rule && !run.parent ? `The rule ${run.rule}` : run.user || "Somebody";
  /** @type {Entry[]} */
  const entries = [
    { time: run.started, text: run.parent ? "Its parent started the run" : `${starter} started the run` },
    ...run.history.map((command) => ({ time: Date.parse(command.time), text: describe(command), said: command.comment })),
    ...earlier.map((attempt) => ({ time: Date.parse(attempt.ended), text: `An attempt ended: ${attempt.status}`, attempt })),
    ...(run.ended ? [{ time: run.ended, text: `The run ended: ${run.status}` }] : []),
  ];
  entries.sort((a, b) => a.time - b.time);
  const cut = run.history.length >= mostCommands && h("p", "aside", `Only the latest ${mostCommands} commands are kept.`);
  return h("section", "card", cardHead("History"), paged(h("div", "history"), entries, 50, entry), cut);
}

/** @param {Entry} one */
function entry({ time, text, said, attempt }) {
  const steps = () => paged(h("div", "attempts"), attempt?.steps ?? [], 20, (step) => attemptLine(step.address, step));
  const notKept =
    attempt &&
    disclosure(
      "not-kept",
      [`${plural(attempt.steps.length, "step")} that the retry by ${attempt.retried_by || "somebody"} did not keep`],
      steps,
    );
  return h("div", "", h("time", "faint number", dateTime(time)), h("div", "", text, said && h("q", "", said), notKept));
}

/**
 * Shows how one attempt of a step ended.
 * @param {string} name
 * @param {T.Try} attempt
 */
export function attemptLine(name, { status, comment: text, ended, jobs }) {
  const links = (jobs ?? []).slice(0, 10).map((jid) => h("a", { class: "mono", href: href(`jobs/${jid}`) }, jid));
  const when = ended ? ` at ${dateTime(Date.parse(ended))}` : "";
  const head = h("div", "links", h("strong", "", clip(name, 200)), h("span", "faint", look(status).label + when), ...links);
  return h("div", "attempt", mark(status), h("div", "", head, Boolean(text) && comment(text)));
}

/** @param {unknown} pillar */
export function pillarCard(pillar) {
  const body = isFilled(pillar) ? dataTree(pillar) : h("p", "faint", "The run was given no pillar of its own.");
  return h("section", "card pillar", cardHead("Pillar"), h("div", "step-summary", body));
}
