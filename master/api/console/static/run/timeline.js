// A bar for each step on one time axis, which shows what overlapped.

import { now } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { List } from "../ui/list.js";
import { shortNamesAmong } from "../ui/names.js";
import { cardHead, searchBox } from "../ui/parts.js";
import { look, mark } from "../ui/status.js";
import { timeScale } from "./scale.js";

/** @typedef {import("../lib/types.js").Step} Step */
/** @typedef {{position: number, step: Step}} Entry */

const waitingFunctions = ["natron.approval", "salt.wait_for_event"];

/** @param {number} share */
const percent = (share) => `${(share * 100).toFixed(2)}%`;

export class Timeline {
  /** @type {Entry[]} */
  #entries = [];
  #scale = timeScale([], 0, 0);
  #end = 0;
  #nameOf = shortNamesAmong([]);
  #axis = h("div", "track");
  #breaks = h("div", "track");
  #legend = h("div", "legend", h("span", "", h("i", "break"), "long wait, shortened"));
  #none = h("p", { class: "aside", hidden: true }, "No step has such a name or status.");
  #search = searchBox("search", "Step or status", { oninput: () => this.#filter() });
  #list;

  /**
   * @param {AbortSignal} signal
   * @param {(position: number) => void} open
   */
  constructor(signal, open) {
    this.#list = new List({
      name: "bars",
      label: "Timeline",
      signal,
      key: (/** @type {Entry} */ entry) => entry.position,
      open: (entry) => open(entry.position),
      render: ({ step }) => [
        h("span", "bar-name", mark(step.status), this.#nameOf(step.address)),
        h("span", "track", step.started > 0 && h("i", `bar ${look(step.status).tone}`)),
        h("span", "bar-time number"),
      ],
      touch: (row, { step }) => this.#stretch(row, step),
    });
    const axis = h("div", { class: "bar-columns axis", "aria-hidden": "true" }, h("span"), this.#axis);
    const chart = h("div", "chart", h("div", "bar-columns backdrop", h("span"), this.#breaks), this.#list.element);
    this.element = h("section", "card timeline", cardHead("Timeline", this.#legend, this.#search.element), axis, chart, this.#none);
  }

  /** @param {import("../lib/types.js").Run} run */
  show({ steps, started: began, ended }) {
    if (this.#entries.length === 0) {
      this.#nameOf = shortNamesAmong(steps.map((step) => step.address));
    }
    this.#entries = steps.map((step, position) => {
      const earlier = this.#entries[position];
      const same = earlier?.step.status === step.status && earlier.step.started === step.started && earlier.step.ended === step.ended;
      return same ? earlier : { position, step };
    });
    this.#end = steps.reduce((latest, step) => Math.max(latest, step.started, step.ended), ended || now());
    const working = steps.filter((step) => step.started && step.status !== "waiting" && !waitingFunctions.includes(step.function));
    const work = working.map((step) => /** @type {[number, number]} */ ([step.started, step.ended || this.#end]));
    this.#scale = timeScale(work, began, this.#end);
    this.#drawAxis(began);
    this.#filter();
  }

  /** @param {number} position */
  choose(position) {
    this.#list.choose(position, true);
  }

  #filter() {
    const wanted = this.#search.input.value.trim().toLowerCase();
    const found = this.#entries.filter(({ step }) => step.status === wanted || step.address.toLowerCase().includes(wanted));
    this.#none.hidden = found.length > 0;
    this.#list.show(found);
  }

  /** @param {number} began */
  #drawAxis(began) {
    const { breaks, share } = this.#scale;
    fill(this.#axis, h("span", "", "0"), h("span", "", duration(this.#end - began)));
    const marks = breaks.map(([from, to]) => {
      const gap = h("i", "break");
      Object.assign(gap.style, { left: percent(share(from)), width: percent(share(to) - share(from)) });
      return gap;
    });
    fill(this.#breaks, ...marks);
    this.#legend.hidden = breaks.length === 0;
  }

  /**
   * @param {HTMLElement} row
   * @param {Step} step
   */
  #stretch(row, step) {
    const bar = row.querySelector("i");
    if (bar && row.lastChild) {
      const [from, to] = [this.#scale.share(step.started), this.#scale.share(step.ended || this.#end)];
      Object.assign(bar.style, { left: percent(from), width: percent(to - from) });
      row.lastChild.textContent = duration((step.ended || this.#end) - step.started);
    }
  }
}
