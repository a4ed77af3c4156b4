// Holds the latest events of a stream, within a fixed size.

import { parse } from "./format.js";

export const mostEvents = 5000;
const mostCharacters = 32 << 20;

/** An event as it arrived. Its text is read only if somebody looks at it. */
export class Arrival {
  /** @type {import("./types.js").Logged | undefined} */
  #event;

  /**
   * @param {number} seq
   * @param {string} text
   */
  constructor(seq, text) {
    this.seq = seq;
    this.text = text;
  }

  get event() {
    this.#event ??= /** @type {import("./types.js").Logged} */ (parse(this.text));
    return this.#event;
  }
}

export class Backlog {
  /** @type {Arrival[]} oldest first */
  #arrivals = [];
  #characters = 0;
  /** How many events have ever been added. */
  total = 0;

  /** @param {Arrival[]} arrivals */
  add(arrivals) {
    for (const arrival of arrivals) {
      this.#arrivals.push(arrival);
      this.#characters += arrival.text.length;
    }
    this.total += arrivals.length;
    let gone = 0;
    for (let left = this.#arrivals.length; left > mostEvents || (left > 1 && this.#characters > mostCharacters); left--) {
      this.#characters -= this.#arrivals[gone++].text.length;
    }
    this.#arrivals.splice(0, gone);
  }

  newestFirst() {
    return this.#arrivals.toReversed();
  }
}
