// A list of any length, of which only the rows in sight exist.

import { arrange, h, set } from "../lib/dom.js";

/** Rows beyond each edge, so that scrolling shows no gap. */
const spare = 6;
/** Pixels that a pointer may move between press and release. */
const slack = 6;

let lists = 0;

/**
 * @template Item
 * @typedef {object} ListOptions
 * @property {string} name its class, whose --row is the height of a row
 * @property {string} label
 * @property {AbortSignal} signal
 * @property {(item: Item) => string | number} key
 * @property {(item: Item) => import("../lib/dom.js").Child[]} render
 * @property {(item: Item) => void} open is called when a row is chosen, by pointer or by arrow key
 * @property {(row: HTMLElement, item: Item) => void} [touch] is called for each row in sight at each drawing
 */

/** @template Item */
export class List {
  /** @type {Item[]} */
  #items = [];
  /** @type {Map<Item, HTMLElement>} */
  #rows = new Map();
  /** @type {string | number | undefined} */
  #chosen;
  #frame = 0;
  #height = 0;
  #id = `list${++lists}`;
  #options;
  #sheet = h("div", { class: "list-sheet", role: "presentation" });

  /** @param {ListOptions<Item>} options */
  constructor(options) {
    this.#options = options;
    const attributes = { class: `list ${options.name}`, role: "listbox", tabindex: 0, "aria-label": options.label };
    this.element = h("div", attributes, this.#sheet);
    set(this.element, { onscroll: () => this.#schedule(), onkeydown: (event) => this.#press(event) });
    this.#followPointer();
    const resized = new ResizeObserver(() => {
      this.#height = 0;
      this.#schedule();
    });
    resized.observe(this.element);
    options.signal.addEventListener("abort", () => resized.disconnect());
  }

  /**
   * A row is made again only if its item is another object than before.
   * @param {Item[]} items
   */
  show(items) {
    this.#items = items;
    this.#schedule();
  }

  /** @param {string | number | undefined} key */
  choose(key, reveal = false) {
    this.#chosen = key;
    if (reveal && this.#rowHeight()) {
      this.#draw();
      const [top, view] = [this.#position() * this.#height, this.element];
      view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + this.#height - view.clientHeight));
    }
    this.#schedule();
  }

  #position() {
    return this.#items.findIndex((item) => this.#options.key(item) === this.#chosen);
  }

  #rowHeight() {
    this.#height ||= Number.parseFloat(getComputedStyle(this.element).getPropertyValue("--row")) || 0;
    return this.#height;
  }

  #schedule() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const { key, render, touch } = this.#options;
    const height = this.#rowHeight();
    if (!height) {
      return;
    }
    this.#sheet.style.height = `${this.#items.length * height}px`;
    const first = Math.max(0, Math.floor(this.element.scrollTop / height) - spare);
    const inSight = this.#items.slice(first, first + Math.ceil(this.element.clientHeight / height) + 2 * spare);
    const rows = new Map();
    let active;
    for (const [i, item] of inSight.entries()) {
      const row = this.#rows.get(item) ?? h("div", { class: "row", role: "option" }, ...render(item));
      const [id, chosen] = [`${this.#id}-${first + i}`, key(item) === this.#chosen];
      set(row, { id, "aria-selected": String(chosen), "aria-posinset": first + i + 1, "aria-setsize": this.#items.length });
      row.style.transform = `translateY(${(first + i) * height}px)`;
      touch?.(row, item);
      rows.set(item, row);
      active = chosen ? id : active;
    }
    this.#rows = rows;
    arrange(this.#sheet, [...rows.values()]);
    set(this.element, { "aria-activedescendant": active });
  }

  /** @param {Item | undefined} item */
  #open(item, reveal = false) {
    if (item !== undefined) {
      this.choose(this.#options.key(item), reveal);
      this.#options.open(item);
    }
  }

  /** The row that was pressed is the one that opens, even if it has moved on by the release. */
  #followPointer() {
    const itemAt = (/** @type {Event} */ event) => [...this.#rows].find(([, row]) => row.contains(/** @type {Node} */ (event.target)))?.[0];
    /** @type {{item: Item | undefined, x: number, y: number} | undefined} */
    let pressed;
    set(this.element, {
      onpointerdown: (event) => {
        pressed = event.button === 0 ? { item: itemAt(event), x: event.x, y: event.y } : undefined;
      },
      onpointerup: (event) => {
        if (pressed && Math.hypot(event.x - pressed.x, event.y - pressed.y) < slack) {
          this.#open(pressed.item);
        }
        pressed = undefined;
      },
      // Assistive software clicks without a pointer.
      onclick: (event) => event.detail === 0 && this.#open(itemAt(event)),
    });
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [at, last] = [this.#position(), this.#items.length - 1];
    const page = Math.floor(this.element.clientHeight / this.#rowHeight());
    const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: last, Enter: at }[event.key];
    if (to !== undefined && !event.altKey && !event.metaKey) {
      event.preventDefault();
      this.#open(this.#items[Math.max(0, Math.min(to, last))], true);
    }
  }
}
