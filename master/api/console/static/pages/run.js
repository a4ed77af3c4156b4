// One run, live.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { clip, count, dateTime } from "../lib/format.js";
import { href, remember } from "../lib/route.js";
import { Graph } from "../run/graph.js";
import { Steering } from "../run/steering.js";
import { StepPanel } from "../run/step.js";
import { mostPressing, statusOf, titleOf } from "../run/steps.js";
import { historyCard, pillarCard } from "../run/story.js";
import { Timeline } from "../run/timeline.js";
import { waitFacts } from "../run/waits.js";
import { longText } from "../ui/data.js";
import { icon } from "../ui/icons.js";
import { facts } from "../ui/parts.js";
import { empty, live } from "../ui/states.js";
import { badge, look, mark } from "../ui/status.js";
import { span } from "../ui/times.js";
import { lastRunList } from "./runs.js";

/** @typedef {import("../lib/types.js").Run} Run */
/** @typedef {import("../lib/types.js").Step} Step */

/** @param {import("../lib/route.js").Visit} visit */
export function runPage({ subject: jid, query, signal, session }) {
  const [title, buttons, summary] = [h("div", "run-title"), h("div", "buttons"), h("div", "run-facts")];
  const [notes, requests, work, place] = [h("div", "stack"), h("div"), h("div", "run-work"), h("div", "run")];
  const steering = new Steering(jid, session, () => refresh());
  /** @type {Step[]} The plan never changes, so requisites and names are fetched once. */
  let plan = [];
  /** @type {StepViews | undefined} */
  let views;
  /** @type {Run | undefined} The latest answer that was not brief, which has the pillar, the earlier attempts and the wait. */
  let whole;
  const [waiting, history, pillar] = [h("div"), h("div"), h("div")];
  const story = h("div", "run-story", history, pillar);
  const load = async () => {
    const brief = plan.length > 0 ? await api.run(jid, true, signal) : undefined;
    if (brief && brief.job === whole?.job && !mayWaitForItsLock(brief)) {
      return brief;
    }
    whole = await api.run(jid, false, signal);
    return whole;
  };

  const refresh = live(
    place,
    [h("header", "page-head", title, buttons), summary, notes, waiting, requests, work, story],
    signal,
    async () => {
      const run = await load();
      document.title = `${titleOf(run)}: ${statusOf(run)} · Natron`;
      if (!views && run.steps.length > 0) {
        plan = run.steps;
        views = new StepViews(run, Number(query.get("step") ?? Number.NaN), signal);
        redraw(work, "steps", () => views?.elements ?? []);
      } else if (!views) {
        redraw(work, run.ended, () => [h("div", "card", withoutSteps(run))]);
      }
      views?.show(run);
      const tally = [...Map.groupBy(run.steps, (step) => step.status)].map(([status, own]) => ({ status, size: own.length }));
      const asking = run.steps
        .map((step, i) => ({ ...step, name: plan[i].name }))
        .filter((step) => step.status === "waiting" && (step.waits_for === "approval" || step.runs.length > 0));
      redraw(title, statusOf(run), () => [
        h("h1", "", titleOf(run)),
        badge(statusOf(run)),
        run.test && h("span", "badge change", "Dry run"),
      ]);
      redraw(buttons, [run.status, run.version, plan.length], () => steering.buttons(run));
      redraw(summary, [run.started, run.ended, tally], () => [runFacts(run, tally)]);
      redraw(notes, run.notes, () =>
        run.notes.map((note) => h("div", `callout ${plan.length ? "idle" : "bad"}`, longText("comment", note))),
      );
      redraw(requests, asking, () => [asking.length > 0 && steering.requests(asking)]);
      redraw(waiting, run.wait, () => [
        run.wait && h("div", "callout wait stack", h("p", "", "The run waits for its lock."), facts(waitFacts(run.wait, "lock"))),
      ]);
      redraw(history, [run.history, run.started, run.ended, run.job], () => [historyCard(run, whole?.earlier_attempts ?? [])]);
      redraw(pillar, plan.length > 0 || run.ended > 0, () => [(plan.length > 0 || run.ended > 0) && pillarCard(whole?.pillar)]);
      return run.ended ? 3000 : run.wait ? 1500 : 400;
    },
  );
  const crumbs = h(
    "nav",
    { class: "crumbs", "aria-label": "Path" },
    h("a", { href: lastRunList() }, "Runs"),
    icon("chevron"),
    h("span", "mono", jid),
  );
  return h("div", "page", crumbs, place);
}

/** @param {Run} run */
const mayWaitForItsLock = (run) => run.lock !== "" && !run.ended && !run.steps.some((step) => ["running", "waiting"].includes(step.status));

/**
 * @param {Run} run
 * @param {{status: string, size: number}[]} tally how many steps have each status
 */
function runFacts(run, tally) {
  const steps = tally.map(({ status, size }) => h("span", "", mark(status), `${count(size)} ${look(status).label.toLowerCase()}`));
  return facts({
    Started: h("span", "number", dateTime(run.started)),
    Duration: span(run.started, run.ended),
    By: run.user,
    "Parent run": run.parent && h("a", { class: "mono", href: href(`runs/${run.parent}`) }, run.parent),
    Rule: run.rule,
    Key: run.key && h("code", "", clip(run.key, 200)),
    Environment: run.saltenv,
    Lock: run.lock,
    Job: h("a", { href: href(`jobs/${run.jid}`) }, "Arguments and cause"),
    Steps: steps.length > 0 && h("div", "tally", ...steps),
  });
}

/** @param {Run} run */
function withoutSteps(run) {
  if (!run.ended) {
    return empty("running", "Rendering the plan", "The steps appear as soon as the master has stored them.");
  }
  return empty(
    "runs",
    "This run has no steps",
    run.status === "failed" ? "Nothing was run. Fix the file, and start it again." : "Nothing was run.",
  );
}

/** The graph, the timeline and the panel, which share one chosen step. Until somebody chooses, that follows the run. */
class StepViews {
  #chosen = -1;
  #wanted;
  #graph;
  #timeline;
  #panel;

  /**
   * @param {Run} run
   * @param {number} wanted
   * @param {AbortSignal} signal
   */
  constructor(run, wanted, signal) {
    const open = (/** @type {number} */ position) => {
      this.#wanted = position;
      remember({ step: position });
      this.#choose(position);
    };
    this.#wanted = run.steps[wanted] ? wanted : undefined;
    this.#graph = new Graph(run, signal, open);
    this.#timeline = new Timeline(signal, open);
    this.#panel = new StepPanel(run.jid, run.steps, signal, open);
    this.elements = [this.#graph.element, this.#timeline.element, this.#panel.element];
    // Sizes are known only once the page has these elements.
    requestAnimationFrame(() => {
      this.#graph.arrive();
      this.#graph.choose(this.#chosen);
      this.#timeline.choose(this.#chosen);
    });
    const stay = () => {
      this.#wanted ??= this.#chosen;
    };
    for (const element of this.elements) {
      for (const name of ["pointerdown", "focusin", "wheel"]) {
        element.addEventListener(name, stay, { passive: true });
      }
    }
  }

  /** @param {Run} run */
  show(run) {
    this.#graph.show(run.steps);
    this.#timeline.show(run);
    this.#choose(this.#wanted ?? mostPressing(run.steps) ?? Math.max(this.#chosen, 0));
    this.#panel.show(run.steps);
  }

  /** @param {number} position */
  #choose(position) {
    if (position !== this.#chosen) {
      this.#chosen = position;
      this.#graph.choose(position);
      this.#timeline.choose(position);
      this.#panel.choose(position);
    }
  }
}
