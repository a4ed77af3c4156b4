// The waves and the for_each children that a node of the graph folds: their counts, and the list that the node opens.

import { itemPage, Refusal } from "../lib/api.js";
import { fill, h, redraw, set } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { iconButton } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { shortNamesAmong } from "../ui/names.js";
import { cardHead, choice } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { look, mark } from "../ui/status.js";
import { showItem, showWave } from "./child.js";

/** @import {ItemPage, Step} from "../lib/types.js" */

/** How many children the master lists at a time. */
const pageSize = 100;
/** The milliseconds between two looks at children that are at work. */
const pause = 1000;
/** The statuses that most need a look come first. */
const pressing = ["failed", "waiting", "running"];

/** @param {Step} step */
export const hasChildren = (step) => Boolean(step.item_count || step.waves?.length);

/** @param {Record<string, number>} counts */
const ordered = (counts) => [...new Set([...pressing, ...Object.keys(counts).sort()])].filter((status) => counts[status]);

/** @param {Step} step */
const atWork = (step) => step.status === "running" || step.status === "waiting";

/**
 * Lists a step's waves as the master lists items.
 * @param {Step} step
 * @returns {ItemPage}
 */
function wavePage({ waves = [] }, only = "", skip = 0) {
  const all = waves.map(({ status }, index) => ({ index, status, item: `Wave ${index + 1}` }));
  const counts = Object.fromEntries([...Map.groupBy(all, (wave) => wave.status)].map(([status, own]) => [status, own.length]));
  return { counts, items: all.filter((wave) => !only || wave.status === only).slice(skip, skip + pageSize) };
}

export class Children {
  element = h("section", { class: "children", hidden: true });
  /** The position of the step whose list is open, or -1. */
  opened = -1;
  /** @type {Step[]} */
  #steps = [];
  /** @type {Map<number, {counts: Record<string, number>, refresh: () => void}>} */
  #items = new Map();
  #shown = new AbortController();
  #refresh = () => {};
  #jid;
  #signal;
  #changed;

  /**
   * @param {string} jid
   * @param {AbortSignal} signal
   * @param {(position: number) => void} changed is called when a step's counts change, or its list opens or closes
   */
  constructor(jid, signal, changed) {
    this.#jid = jid;
    this.#signal = signal;
    this.#changed = changed;
  }

  /** @param {Step[]} steps */
  show(steps) {
    const earlier = this.#steps;
    this.#steps = steps;
    for (const [position, step] of steps.entries()) {
      const moved = step.status !== earlier[position]?.status || step.ended !== earlier[position]?.ended;
      if (step.item_count && !this.#items.has(position)) {
        this.#countItems(position);
      } else if (moved) {
        this.#items.get(position)?.refresh();
      }
      if (position === this.opened && !hasChildren(step)) {
        this.close();
      } else if (position === this.opened && moved) {
        this.#refresh();
      }
    }
  }

  /** @param {number} position */
  counts(position) {
    const step = this.#steps[position];
    return step.item_count ? (this.#items.get(position)?.counts ?? {}) : wavePage(step).counts;
  }

  /**
   * Returns the line of a step's node that counts its children.
   * @param {number} position
   */
  summary(position) {
    const counts = this.counts(position);
    const parts = ordered(counts).map((status) => h("span", { "data-count": status }, mark(status), count(counts[status])));
    return h("span", "counts", ...parts, h("span", "", this.#steps[position].item_count ? "items" : "waves"), icon("chevron"));
  }

  /** @param {number} position */
  toggle(position) {
    const wasOpen = this.opened === position;
    this.close();
    if (!wasOpen && hasChildren(this.#steps[position])) {
      this.opened = position;
      this.#open(position);
      this.#changed(position);
    }
  }

  /** Returns whether a list was open. */
  close() {
    const position = this.opened;
    if (position >= 0) {
      this.opened = -1;
      this.#shown.abort();
      this.element.hidden = true;
      fill(this.element);
      this.#changed(position);
    }
    return position >= 0;
  }

  /** @param {number} position */
  #pauseFor(position) {
    return atWork(this.#steps[position]) ? pause : Number.POSITIVE_INFINITY;
  }

  /** @param {number} position */
  #countItems(position) {
    const known = { counts: {}, refresh: () => {} };
    this.#items.set(position, known);
    const load = async () => {
      // No child has this status, so the master only counts.
      known.counts = (await itemPage(this.#jid, position, { status: "none" }, this.#signal)).counts;
      this.#changed(position);
      return this.#pauseFor(position);
    };
    known.refresh = poll(this.#signal, load, (error) => (error instanceof Refusal && error.transient ? pause : Number.POSITIVE_INFINITY));
  }

  /** @param {number} position */
  #open(position) {
    this.#shown = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#shown.signal]);
    const { item_count: size = 0, address } = this.#steps[position];
    const isList = size > 0;
    const [choices, cells, pages] = [h("div", "choices"), h("div", "child-cells"), h("div", "buttons")];
    const [list, detail] = [h("div", "stack"), h("div", "child")];
    // Failures are listed first where they might lie beyond the first page.
    const failuresOnly = size > pageSize && this.counts(position).failed > 0;
    let [only, skip, chosen, chosenStatus] = [failuresOnly ? "failed" : "", 0, -1, ""];
    let inspected = new AbortController();
    const turnTo = (/** @type {string} */ status, /** @type {number} */ first) => {
      [only, skip] = [status, first];
      this.#refresh();
    };
    const inspect = (/** @type {ItemPage["items"][number]} */ { index, status }) => {
      [chosen, chosenStatus] = [index, status];
      inspected.abort();
      inspected = new AbortController();
      (isList ? showItem : showWave)(detail, { jid: this.#jid, position, index }, AbortSignal.any([signal, inspected.signal]));
      for (const cell of cells.querySelectorAll("button")) {
        set(cell, { "aria-pressed": String(cell.value === String(index)) });
      }
    };
    this.#refresh = live(list, [choices, cells, pages], signal, async () => {
      const [status, first] = [only, skip];
      const { counts, items } = isList
        ? await itemPage(this.#jid, position, { status: status || undefined, skip: first || undefined }, signal)
        : wavePage(this.#steps[position], status, first);
      const all = Object.values(counts).reduce((sum, size) => sum + size, 0);
      const offer = (/** @type {string} */ name, /** @type {string} */ label, /** @type {number} */ size) =>
        choice(name === status, () => turnTo(name, 0), label, h("span", "number faint", count(size)));
      redraw(choices, [counts, status], () => [offer("", "All", all), ...ordered(counts).map((s) => offer(s, look(s).label, counts[s]))]);
      redraw(cells, items, () => cellsOf(items, chosen, inspect));
      const total = status ? (counts[status] ?? 0) : all;
      redraw(pages, [first, total, status], () => pager(first, total, (to) => turnTo(status, to)));
      const current =
        chosen < 0
          ? (items.find((child) => child.status === ordered(counts)[0]) ?? items[0])
          : items.find((child) => child.index === chosen);
      if (current && current.status !== chosenStatus) {
        inspect(current);
      }
      return this.#pauseFor(position);
    });
    const title = `${isList ? "Items" : "Waves"} of ${address}`;
    const closer = iconButton("close", "Close", () => this.close());
    set(this.element, { hidden: false, "aria-label": title });
    fill(this.element, cardHead(title, closer), list, detail);
    this.element.scrollIntoView({ block: "nearest" });
  }
}

/**
 * @param {ItemPage["items"]} items
 * @param {number} chosen
 * @param {(child: ItemPage["items"][number]) => void} inspect
 */
function cellsOf(items, chosen, inspect) {
  if (items.length === 0) {
    return [h("p", "faint", "None is left here.")];
  }
  const nameOf = shortNamesAmong(items.map((child) => child.item));
  return items.map((child) => {
    const state = { value: child.index, "data-status": child.status, "aria-pressed": String(child.index === chosen) };
    const cell = { class: `child-cell ${look(child.status).tone}`, type: "button", "aria-label": child.item, ...state };
    return h("button", { ...cell, onclick: () => inspect(child) }, mark(child.status), nameOf(child.item));
  });
}

/**
 * @param {number} first
 * @param {number} total
 * @param {(first: number) => void} turn
 */
function pager(first, total, turn) {
  if (first === 0 && total <= pageSize) {
    return [];
  }
  const button = (/** @type {string} */ label, /** @type {number} */ to, /** @type {boolean} */ disabled) =>
    h("button", { class: "button", type: "button", disabled, onclick: () => turn(to) }, label);
  const range = first < total && `${count(first + 1)} to ${count(Math.min(first + pageSize, total))} of ${count(total)}`;
  return [
    button("Previous", first - pageSize, first === 0),
    button("Next", first + pageSize, first + pageSize >= total),
    h("span", "faint", range),
  ];
}
