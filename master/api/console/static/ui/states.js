// What a view shows in place of its content: while it loads, when it has none, and when it failed.

import { Refusal } from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { icon } from "./icons.js";

/** @typedef {import("../lib/dom.js").Child} Child */

const pauseAfterFailure = 3000;

export const loading = () => h("div", { class: "loading", role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

/**
 * @param {import("./icons.js").IconName} symbol
 * @param {string} title
 * @param {string} text
 * @param {Child[]} more
 */
export function empty(symbol, title, text, ...more) {
  return h("div", "state", h("span", "state-icon", icon(symbol)), h("h2", "", title), h("p", "", text), ...more);
}

/** @param {string} line */
export const command = (line) => h("code", "command", line);

/** @param {unknown} error */
export const explain = (error) => sentence(error instanceof Error ? error.message : String(error));

/**
 * @param {unknown} error
 * @param {() => void} [again]
 */
export function failure(error, again) {
  const status = error instanceof Refusal ? error.status : 0;
  if (status === 403) {
    return empty("lock", "You may not see this", explain(error));
  }
  if (status === 404) {
    return empty("search", "Not found", explain(error));
  }
  const retry = again && h("button", { class: "button", type: "button", onclick: again }, icon("retry"), "Try again");
  const state = empty("warning", "This could not be loaded", explain(error), retry);
  state.classList.add("bad");
  state.role = "alert";
  return state;
}

/**
 * Keeps content fresh, and shows it in a place once it has loaded. While the master cannot be reached, what was loaded
 * stays, and the shell says that it is stale. It returns what loads again at once.
 * @param {HTMLElement} place
 * @param {Child[]} content
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} load as for poll
 */
export function live(place, content, signal, load) {
  let loaded = false;
  redraw(place, "loading", () => [loading()]);
  const refresh = poll(
    signal,
    async () => {
      const pause = await load();
      signal.throwIfAborted();
      loaded = true;
      redraw(place, "content", () => content);
      return pause;
    },
    (error) => {
      if (!loaded || !(error instanceof Refusal && error.transient)) {
        redraw(place, ["failure", explain(error)], () => [failure(error, refresh)]);
      }
      // The master logs each request that it does not permit.
      return error instanceof Refusal && error.status === 403 ? Number.POSITIVE_INFINITY : pauseAfterFailure;
    },
  );
  return refresh;
}
