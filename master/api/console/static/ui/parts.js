// The small parts that pages are put together from.

import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { iconButton } from "./actions.js";
import { icon } from "./icons.js";

/** @typedef {import("../lib/dom.js").Child} Child */

/**
 * @param {string} title
 * @param {Child[]} tools
 */
export const pageHead = (title, ...tools) => h("header", "page-head", h("h1", "", title), ...tools);

/**
 * @param {string} title
 * @param {Child[]} tools
 */
export const cardHead = (title, ...tools) => h("header", "card-head", h("h2", "", title), ...tools);

/**
 * A box to type in, with an icon.
 * @param {import("./icons.js").IconName} symbol
 * @param {string} label
 * @param {import("../lib/dom.js").Attributes} attributes
 */
export function searchBox(symbol, label, attributes) {
  const plain = { type: "search", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const input = h("input", { ...plain, "aria-label": label, placeholder: label, ...attributes });
  return { input, element: h("label", "search", icon(symbol), input) };
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", "field", h("span", "", label), control);

/**
 * One of a row of buttons of which one is chosen.
 * @param {boolean} chosen
 * @param {() => void} onclick
 * @param {Child[]} label
 */
export function choice(chosen, onclick, ...label) {
  return h("button", { class: "choice", type: "button", "aria-pressed": String(chosen), onclick }, ...label);
}

/**
 * Lists the facts that have a value.
 * @param {Record<string, Child>} byName
 */
export function facts(byName) {
  const known = Object.entries(byName).filter(([, value]) => value);
  return h("dl", "facts", ...known.map(([name, value]) => h("div", "", h("dt", "", name), h("dd", "", value))));
}

/**
 * Makes a table. A heading that ends in "#" is that of a column of numbers.
 * @param {string} name
 * @param {string[]} headings
 */
export function table(name, headings) {
  const cells = headings.map((text) => h("th", { scope: "col", class: text.endsWith("#") && "numeric" }, text.replace("#", "")));
  const body = h("tbody");
  return { body, element: h("table", name, h("thead", "", h("tr", "", ...cells)), body) };
}

/**
 * Adds items to an element a page at a time, with a button for the next.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {number} page
 * @param {(item: Item, index: number) => Node} render
 */
export function paged(parent, items, page, render, from = 0) {
  parent.append(...items.slice(from, from + page).map((item, i) => render(item, from + i)));
  const left = items.length - from - page;
  if (left > 0) {
    const onclick = () => {
      const last = more.previousElementSibling;
      more.remove();
      paged(parent, items, page, render, from + page);
      const first = /** @type {HTMLElement} */ (last?.nextElementSibling);
      first.tabIndex = -1;
      first.focus({ preventScroll: true });
    };
    const more = moreButton(left, onclick);
    parent.append(more);
  }
  return parent;
}

/**
 * @param {number} left
 * @param {() => void} onclick
 */
export const moreButton = (left, onclick) => h("button", { class: "more", type: "button", onclick }, `Show more (${count(left)} left)`);

/**
 * A line that opens. What it hides is made when it first does.
 * @param {string} name its class
 * @param {Child[]} summary
 * @param {() => Child} render
 */
export function disclosure(name, summary, render, open = false) {
  const body = h("div");
  const make = () => details.open && !body.firstChild && fill(body, render());
  const details = h("details", { class: name, open, ontoggle: make }, h("summary", "", icon("chevron"), ...summary), body);
  make();
  return details;
}

/** The panel beside a list, which shows one of its items. Escape closes it. */
export class Drawer {
  #opened = new AbortController();

  /**
   * @param {string} label
   * @param {AbortSignal} signal
   * @param {() => void} closed
   */
  constructor(label, signal, closed) {
    this.closed = closed;
    this.element = h("aside", { class: "drawer card", "aria-label": label, hidden: true });
    signal.addEventListener("abort", () => this.#opened.abort());
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.close(), { signal });
  }

  /**
   * Returns the place for the item, and a signal that ends when the drawer shows it no more.
   * @param {string} title
   */
  open(title) {
    this.#opened.abort();
    this.#opened = new AbortController();
    const body = h("div", "drawer-body");
    const close = iconButton("close", "Close", () => this.close());
    fill(this.element, cardHead(title, close), body);
    this.element.hidden = false;
    return { body, signal: this.#opened.signal };
  }

  close() {
    if (!this.element.hidden && !document.querySelector("dialog")) {
      this.#opened.abort();
      this.element.hidden = true;
      this.closed();
    }
  }
}
