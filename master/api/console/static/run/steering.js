// What somebody can do to a run: the buttons at its head, and the approvals that it waits for.

import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { preview } from "../lib/format.js";
import { href } from "../lib/route.js";
import { actionButton } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { clipName } from "../ui/names.js";
import { field, paged } from "../ui/parts.js";
import { span } from "../ui/times.js";
import { retryChoices } from "./retry.js";

/** @typedef {import("../lib/types.js").Run} Run */
/** @typedef {import("../lib/types.js").Step} Step */
/** @typedef {import("../lib/types.js").Verb} Verb */
/** @typedef {Omit<import("../ui/actions.js").Action, "allowed" | "act" | "after"> & {done: string}} Word */

/** @type {Record<Verb, Word>} */
const words = {
  approve: { label: "Approve", icon: "check", weight: "primary", done: "The step is approved." },
  deny: {
    label: "Deny",
    weight: "danger",
    done: "The step is denied.",
    ask: { title: "Deny this step?", text: "It fails, and the steps that require it do not run.", yes: "Deny the step" },
  },
  pause: { label: "Pause", icon: "pause", done: "The run is paused. Steps that have begun go on." },
  resume: { label: "Resume", icon: "play", weight: "primary", done: "The run goes on." },
  cancel: {
    label: "Cancel",
    icon: "stop",
    weight: "danger",
    done: "The run is being cancelled.",
    ask: {
      title: "Cancel this run?",
      text: "Its jobs are killed, and only steps marked always still run. A second cancel stops those too.",
      yes: "Cancel the run",
    },
  },
  retry: {
    label: "Retry",
    icon: "retry",
    weight: "primary",
    done: "The run has begun again.",
    ask: {
      title: "Retry this run?",
      text: "It uses the stored plan and pillar, so a change to the orchestration's file has no effect. A step runs again on all of its targets.",
      yes: "Retry the run",
    },
  },
};

/** @type {Record<string, Verb[]>} */
const verbsByStatus = {
  running: ["pause", "cancel"],
  waiting: ["pause", "cancel"],
  paused: ["resume", "cancel"],
  failed: ["retry"],
  cancelled: ["retry"],
};

export class Steering {
  /**
   * @param {string} jid
   * @param {import("../lib/types.js").Session} session
   * @param {() => void} after
   */
  constructor(jid, session, after) {
    this.jid = jid;
    this.session = session;
    this.after = after;
  }

  /**
   * @param {Verb} verb
   * @param {string} version of the step, or else of the run
   * @param {string} [step]
   * @param {{element: HTMLElement, chosen: () => object, detail?: string}} [form] what the question shows and asks for, and the arguments that it gives
   */
  #button(verb, version, step, form) {
    const act = () => api.steer(this.jid, verb, { step, if_version: version, ...form?.chosen() }).then(() => words[verb].done);
    const ask = words[verb].ask && { ...words[verb].ask, detail: form?.detail, fields: form && [form.element] };
    return actionButton({ ...words[verb], ask, subject: step, version, allowed: this.session.may[verb], act, after: this.after });
  }

  /** @param {Run} run */
  buttons(run) {
    const verbs = (verbsByStatus[run.status] ?? []).filter((verb) => run.steps.length > 0 || verb === "cancel");
    return verbs.map((verb) => this.#button(verb, run.version, undefined, verb === "retry" ? retryChoices(run.steps) : undefined));
  }

  /** @param {Step} step one that waits for approval */
  answers({ version = "", address, name, id }) {
    const reason = h("input", { type: "text", maxlength: 1000, autocomplete: "off" });
    const detail = `${preview(name ?? id, 300)}\nStep ${clipName(address, 200)} of the run ${this.jid}`;
    const form = { detail, element: field("Reason, if you like", reason), chosen: () => ({ comment: reason.value.trim() }) };
    return [this.#button("deny", version, address, form), this.#button("approve", version, address)];
  }

  /**
   * @param {Step[]} steps those that wait for approval, or for a nested run that does
   */
  requests(steps) {
    return paged(h("div", "stack"), steps, 3, (step) => {
      const name = preview(step.name ?? step.id, 300);
      const own = step.waits_for === "approval";
      const title = own ? name : "A nested run is waiting";
      const link = (/** @type {string} */ page, /** @type {string} */ label) => h("a", { class: "button", href: href(page) }, label);
      // A step with for_each has no version, since each of its items is answered by itself.
      const ownAnswers = () => (step.version ? this.answers(step) : [link("approvals", "Answer its items")]);
      const answers = own ? ownAnswers() : step.runs.slice(0, 3).map((jid) => link(`runs/${jid}`, "Open it"));
      const waited = h(
        "p",
        "",
        h("code", "", clipName(step.id, 200)),
        own ? " has waited for approval for " : " began ",
        span(step.started, 0),
        !own && " ago",
      );
      return h("div", "request wait", icon("waiting"), h("div", "", h("strong", "", title), waited), h("div", "buttons", ...answers));
    });
  }
}
