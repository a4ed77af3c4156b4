// Shows any value as a tree. However large the value, what is made at first is small, and the rest opens on request.

import { fill, h } from "../lib/dom.js";
import { clip, count, preview } from "../lib/format.js";
import { disclosure, paged } from "./parts.js";

const entriesAtFirst = 150;
const entriesOfPage = 100;
const charactersAtFirst = 4000;

/** @param {unknown} value */
export function dataTree(value) {
  return h("div", "data", isFilled(value) ? entries(value, { left: entriesAtFirst }) : scalar(value));
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
export function isFilled(value) {
  return typeof value === "object" && value !== null && Object.keys(value).length > 0;
}

/**
 * @param {object} container
 * @param {{left: number}} budget how many more entries are shown without being asked for
 * @returns {HTMLElement}
 */
function entries(container, budget) {
  const all = Object.entries(container);
  budget.left -= all.length;
  return paged(h("div", "entries"), all, entriesOfPage, ([key, value]) => {
    const name = h("span", "data-key", Array.isArray(container) ? "–" : `${clip(key, 500)}:`);
    if (!isFilled(value)) {
      return h("div", "entry", name, scalar(value));
    }
    const line = preview(value, 80);
    const fits = Array.isArray(value) && line.length <= 40 && value.every((item) => !isFilled(item));
    const open = !fits && Object.keys(value).length <= Math.min(budget.left, 20);
    const hint = h("span", fits ? "data-hint whole" : "data-hint", line);
    return disclosure("branch", [name, hint], () => entries(value, open ? budget : { left: entriesAtFirst }), open);
  });
}

/** @param {unknown} value */
function scalar(value) {
  if (typeof value === "string" && value !== "") {
    return longText("data-text", value);
  }
  const text = typeof value === "bigint" ? String(value) : JSON.stringify(value);
  return h("span", typeof value === "object" || value === "" ? "data-nothing" : "data-literal", text);
}

/**
 * @param {string} name its class
 * @param {string} text
 */
export function longText(name, text) {
  const element = h("span", name, clip(text, charactersAtFirst));
  if (text.length > charactersAtFirst) {
    const onclick = () => fill(element, text);
    element.append(h("button", { class: "more", type: "button", onclick }, `Show all ${count(text.length)} characters`));
  }
  return element;
}

/** @param {unknown} value */
export function asJSON(value) {
  const { rawJSON } = /** @type {JSON & {rawJSON: (text: string) => unknown}} */ (JSON);
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? rawJSON(String(item)) : item), 2);
}
