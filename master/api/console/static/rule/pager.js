// Steps through a list that the master gives a page at a time, the latest rows first.

import { h, redraw } from "../lib/dom.js";

export class Pager {
  /** @type {number[]} where each page that was turned to begins */
  #turned = [];
  element = h("div");

  /** @param {() => void} turned */
  constructor(turned) {
    this.turned = turned;
  }

  /** Where the present page begins. The first has no such place. */
  get before() {
    return this.#turned.at(-1);
  }

  reset() {
    this.#turned = [];
  }

  /**
   * @param {number} next where the following page begins, or 0
   * @param {boolean} full whether this page has as many rows as were asked for
   */
  show(next, full) {
    const number = this.#turned.length + 1;
    /** @type {(label: string, enabled: boolean, turned: number[]) => HTMLElement} */
    const turn = (label, enabled, turned) => {
      const onclick = () => {
        this.#turned = turned;
        this.turned();
      };
      return h("button", { class: "button", type: "button", disabled: !enabled, onclick }, label);
    };
    const rest = full ? "there are older ones" : "the search has not reached the oldest records yet";
    redraw(this.element, [this.#turned, next, full], () => [
      (next > 0 || number > 1) &&
        h(
          "footer",
          "card-foot pager",
          h("span", "faint", `Page ${number}; ${next ? rest : "this is the last"}.`),
          h("span", "buttons", turn("Newer", number > 1, this.#turned.slice(0, -1)), turn("Older", next > 0, [...this.#turned, next])),
        ),
    ]);
  }
}
