// Each minion's result in one step. It holds a word for each minion, and fetches a result when that is opened.

import * as api from "../lib/api.js";
import { arrange, fill, h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { minionHref } from "../lib/route.js";
import { choice, disclosure, moreButton, searchBox } from "../ui/parts.js";
import { failure, live, loading } from "../ui/states.js";
import { look, mark } from "../ui/status.js";
import { returned } from "./result.js";

/** Outcomes, the one that most needs a look first. */
const order = ["failed", "interrupted", "lost", "expired", "would-change", "changed", "ok", "running", "pending", "not-reached"];
const page = 50;
/** With more minions than this, they can be searched and filtered. */
const few = 5;

const byName = new Intl.Collator("en", { numeric: true }).compare;

export class MinionResults {
  element = h("div", "minion-results");
  /** @type {Map<string, string>} each target's outcome, in the order of their names */
  #outcomes = new Map();
  /** @type {Map<string, {status: string, row: HTMLElement}>} */
  #rows = new Map();
  /** @type {string[]} */
  #running = [];
  #have = 0;
  #only = "";
  #most = page;
  #opened = false;
  #choices = h("div", "choices");
  #list = h("div");
  #foot = h("div");
  #search = searchBox("search", "Find a minion", { oninput: () => this.#draw() });
  #tools = h("div", "result-tools", this.#choices, this.#search.element);
  #jid;
  #signal;

  /**
   * @param {string} jid the step's job
   * @param {AbortSignal} signal
   */
  constructor(jid, signal) {
    this.#jid = jid;
    this.#signal = signal;
    live(this.element, [this.#tools, this.#list, this.#foot], signal, () => this.#load());
  }

  async #load() {
    for (let asking = true; asking; ) {
      const { targets, next, more, running } = await api.outcomes(this.#jid, this.#have, this.#signal);
      if (!this.#outcomes.size) {
        this.#outcomes = new Map(targets.sort(byName).map((id) => [id, "pending"]));
      }
      for (const { minion, status } of next) {
        this.#outcomes.set(minion, status);
      }
      this.#have += next.length;
      if (!more) {
        this.#noteRunning(running);
      }
      asking = more;
    }
    this.#draw();
    return this.#have < this.#outcomes.size ? 500 : Number.POSITIVE_INFINITY;
  }

  /** @param {string[]} running */
  #noteRunning(running) {
    for (const id of this.#running.filter((id) => this.#outcomes.get(id) === "running")) {
      this.#outcomes.set(id, "pending");
    }
    for (const id of running) {
      this.#outcomes.set(id, "running");
    }
    this.#running = running;
  }

  #draw() {
    const groups = Map.groupBy(this.#outcomes, ([, status]) => status);
    const counts = order.flatMap((status) => (groups.has(status) ? [{ status, size: groups.get(status)?.length ?? 0 }] : []));
    this.#only = groups.has(this.#only) ? this.#only : "";
    this.#tools.hidden = this.#outcomes.size <= few;
    redraw(this.#choices, [counts, this.#only], () =>
      [{ status: "", size: this.#outcomes.size }, ...counts].map(({ status, size }) => {
        const onclick = () => {
          [this.#only, this.#most] = [status, page];
          this.#draw();
        };
        return choice(status === this.#only, onclick, status ? look(status).label : "All", h("small", "", count(size)));
      }),
    );
    const wanted = this.#search.input.value.trim().toLowerCase();
    const found = (this.#only ? [this.#only] : order)
      .flatMap((status) => groups.get(status) ?? [])
      .filter(([id]) => id.toLowerCase().includes(wanted));
    this.#rows = new Map(found.slice(0, this.#most).map(([id, status]) => [id, this.#row(id, status)]));
    arrange(
      this.#list,
      [...this.#rows.values()].map(({ row }) => row),
    );
    const more = () => {
      this.#most += page;
      this.#draw();
    };
    const left = found.length - this.#rows.size;
    redraw(this.#foot, [left, found.length], () => [
      left > 0 && moreButton(left, more),
      !found.length && h("p", "aside", "No minion has such a name."),
    ]);
  }

  /**
   * The first minion that has a result is shown open.
   * @param {string} id
   * @param {string} status
   */
  #row(id, status) {
    const earlier = this.#rows.get(id);
    if (earlier?.status === status) {
      return earlier;
    }
    const summary = [mark(status), h("strong", "", id), h("span", "faint last", look(status).label)];
    if (status === "pending" || status === "running") {
      return { status, row: h("div", "minion-result unanswered", ...summary) };
    }
    const open = !this.#opened;
    this.#opened = true;
    return { status, row: disclosure("minion-result", summary, () => this.#result(id), open) };
  }

  /** @param {string} id */
  #result(id) {
    const place = h("div", "", loading());
    const load = () => {
      api.verdict(this.#jid, id, this.#signal).then(
        (verdict) =>
          fill(
            place,
            returned(verdict.return),
            verdict.verdict === "returned" && verdict.retcode !== 0 && h("p", "exit-code", `Exit code ${verdict.retcode}`),
            h("a", { class: "to-minion", href: minionHref(id) }, `Go to ${id}`),
          ),
        (error) => fill(place, failure(error, load)),
      );
    };
    load();
    return place;
  }
}
