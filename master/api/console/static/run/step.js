// The panel that shows one step of a run: what it waited for, how it ended, and what each minion did.

import * as api from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clock, isMap, preview } from "../lib/format.js";
import { href } from "../lib/route.js";
import { dataTree, isFilled } from "../ui/data.js";
import { clipName } from "../ui/names.js";
import { cardHead, disclosure, facts, paged } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { badge } from "../ui/status.js";
import { span } from "../ui/times.js";
import { MinionResults } from "./minions.js";
import { changes, comment, returned } from "./result.js";
import { activity } from "./steps.js";
import { attemptLine } from "./story.js";
import { waitFacts } from "./waits.js";

/** @typedef {import("../lib/types.js").Step} Step */

export class StepPanel {
  element = h("section", { class: "card step", "aria-label": "The chosen step" });
  #shown = new AbortController();
  #refresh = () => {};
  #state = "";
  #position = 0;
  #jid;
  #plan;
  #open;

  /**
   * @param {string} jid
   * @param {Step[]} plan the steps with their requisites
   * @param {AbortSignal} signal
   * @param {(position: number) => void} open
   */
  constructor(jid, plan, signal, open) {
    this.#jid = jid;
    this.#plan = plan;
    this.#open = open;
    signal.addEventListener("abort", () => this.#shown.abort());
  }

  /**
   * Loads the chosen step again if it has moved on.
   * @param {Step[]} steps
   */
  show(steps) {
    const { status, attempts, started, ended, targets, runs } = steps[this.#position];
    const state = JSON.stringify([status, attempts, started, ended, targets, runs]);
    if (state !== this.#state) {
      this.#state = state;
      this.#refresh();
    }
  }

  /** @param {number} position */
  choose(position) {
    this.#shown.abort();
    this.#shown = new AbortController();
    this.#position = position;
    const { signal } = this.#shown;
    const [status, summary, minions, body] = [h("span"), h("div", "step-summary stack"), h("div"), h("div", "step-body")];
    let job = new AbortController();
    fill(this.element, cardHead(this.#plan[position].id, status), body);
    this.#refresh = live(body, [summary, minions], signal, async () => {
      const step = await api.step(this.#jid, position, signal);
      redraw(status, step.status, () => [badge(step.status)]);
      redraw(summary, { ...step, answered: 0 }, () => this.#summary(step, position));
      redraw(minions, step.minion_job, () => {
        job.abort();
        job = new AbortController();
        return [step.minion_job !== "" && new MinionResults(step.minion_job, AbortSignal.any([signal, job.signal])).element];
      });
      // Who holds a lock, and who is still to send an event, change while the step does not.
      return step.wait?.lock || step.wait?.tag ? 1000 : Number.POSITIVE_INFINITY;
    });
  }

  /**
   * @param {import("../lib/types.js").StepDetail} step
   * @param {number} position
   */
  #summary(step, position) {
    const name = preview(step.name, 300);
    const needs = Map.groupBy(this.#plan[position].needs, (need) => need.kind);
    const links = [...needs].map(([kind, own]) => [
      kind,
      paged(h("div", "links"), own, 8, ({ on }) =>
        h("button", { class: "link", type: "button", onclick: () => this.#open(on) }, clipName(this.#plan[on].id, 80)),
      ),
    ]);
    const nested = step.runs.map((jid) => h("a", { class: "mono", href: href(`runs/${jid}`) }, jid));
    const { warnings = [], changes: changed, comment: text } = step;
    return [
      facts({
        Function: h("code", "", step.function),
        Name: name !== step.id && h("code", "", name),
        Target: step.target !== null && h("code", "", preview(step.target, 300)),
        Started: step.started > 0 && h("span", "number", clock(step.started).slice(0, 8)),
        Duration: step.started > 0 && span(step.started, step.ended),
        Attempt: step.attempts > 1 && String(step.attempts),
        Job: step.minion_job !== "" && h("a", { class: "mono", href: href(`jobs/${step.minion_job}`) }, step.minion_job),
        "Nested run": nested.length > 0 && h("div", "links", ...nested),
        ...Object.fromEntries(links),
      }),
      step.status === "waiting" && h("div", "callout wait stack", h("p", "", `${activity(step)}.`), waitDetails(step)),
      step.status === "pending" && h("p", "faint", "This step has not had its turn yet."),
      !step.started && ["blocked", "cancelled"].includes(step.status) && h("p", "faint", "The run ended before this step's turn."),
      Boolean(text) && h("div", step.status === "failed" ? "callout bad" : "", comment(text)),
      ...[warnings].flat().map((warning) => h("div", "callout wait", comment(warning))),
      stepChanges(step.function, changed),
      isFilled(step.arguments) && h("div", "", h("h3", "", "Arguments"), dataTree(step.arguments)),
      step.earlier_attempts.length > 0 && earlierAttempts(step.earlier_attempts),
    ];
  }
}

/** @param {Step} step */
function waitDetails(step) {
  const details = facts(waitFacts(step.wait, step.waits_for ?? ""));
  return details.hasChildNodes() && details;
}

/** @param {import("../lib/types.js").Try[]} attempts */
function earlierAttempts(attempts) {
  const lines = paged(h("div"), attempts, 5, (one) => attemptLine(`Attempt ${one.attempt}`, one));
  return h("div", "", h("h3", "", "Earlier attempts"), lines);
}

/**
 * Hosts that were reached over SSH, and minions whose job is past retention, have their returns among the changes.
 * @param {string} name the step's function
 * @param {any} changed
 */
function stepChanges(name, changed) {
  if (!["salt.state", "salt.function"].includes(name) || !isMap(changed?.ret)) {
    return changes(changed);
  }
  return paged(h("div"), Object.entries(changed.ret), 50, ([id, value], i) =>
    disclosure("minion-result", [h("strong", "", id)], () => returned(value), i === 0),
  );
}
