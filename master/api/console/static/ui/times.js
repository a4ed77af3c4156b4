// Elements that show a time, and keep up with the clock.

import { now } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ago, dateTime, duration } from "../lib/format.js";

/** @param {number} time */
export const since = (time) => h("time", { title: dateTime(time), "data-ago": time }, ago(now() - time));

/**
 * Shows how long something took, or has taken so far if its end is 0.
 * @param {number} began
 * @param {number} ended
 */
export function span(began, ended) {
  return h("span", { class: "number", "data-since": !ended && began }, duration((ended || now()) - began));
}

export function tick() {
  for (const element of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-ago], [data-since]"))) {
    const { ago: past, since: began } = element.dataset;
    const text = past ? ago(now() - Number(past)) : duration(now() - Number(began));
    if (element.textContent !== text) {
      element.textContent = text;
    }
  }
}
