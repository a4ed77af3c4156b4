// Looks back through the stored events. The master looks only while it is asked, so a search that is left ends there too.

import { Refusal, searchEvents } from "./api.js";
import { mostEvents } from "./backlog.js";
import { sleep } from "./poll.js";

/** @typedef {{tag: string, where: string, since: string, until: string}} Filter */
/** @typedef {{seq: number, event: import("./types.js").Logged}} Row */

/** How many events a search finds before it waits to be asked for more. */
const page = 200;
/** An answer has about 1 MiB at most, so this bounds the memory of large events. */
const mostAnswers = 64;
const pauseBeforeAgain = 1000;

export class Search {
  /** @type {Row[]} newest first */
  rows = [];
  /** The seq of the oldest record that was looked at. The search goes on before it, or from the end if it is 0. */
  next;
  /** The time of that record, or 0. */
  reached = 0;
  /** The share of the records that were looked at. */
  share = 0;
  damaged = 0;
  done = false;
  /** @type {unknown} why the last request failed */
  error;
  /** @type {AbortController | undefined} */
  #running;
  #end = 0;
  #answers = 0;
  #filter;
  #signal;

  /**
   * @param {Filter} filter
   * @param {number} before
   * @param {AbortSignal} signal
   */
  constructor(filter, before, signal) {
    this.#filter = filter;
    this.next = before;
    this.#signal = signal;
  }

  get running() {
    return this.#running !== undefined;
  }

  /** Whether it holds as much as a page should. */
  get full() {
    return this.rows.length >= mostEvents || this.#answers >= mostAnswers;
  }

  stop() {
    this.#running?.abort();
    this.#running = undefined;
  }

  /** Goes on until it has found a further page, or has looked at everything. */
  async more() {
    this.stop();
    this.#running = new AbortController();
    const signal = AbortSignal.any([this.#signal, this.#running.signal]);
    const goal = this.rows.length + page;
    while (!signal.aborted && !this.done && !this.full && this.rows.length < goal) {
      try {
        const found = await searchEvents({ ...this.#filter, before: this.next || undefined, limit: goal - this.rows.length }, signal);
        signal.throwIfAborted();
        this.#add(found);
      } catch (error) {
        this.error = signal.aborted ? this.error : error;
        if (!(error instanceof Refusal && error.transient)) {
          break;
        }
        await sleep(pauseBeforeAgain, signal);
      }
    }
    if (!signal.aborted) {
      this.#running = undefined;
    }
  }

  /** @param {import("./types.js").Found} found */
  #add({ events, first, next, end, reached, damaged }) {
    this.rows.push(...events.map((event) => ({ seq: event.seq, event })));
    this.#answers += Math.sign(events.length);
    this.#end ||= end;
    this.error = undefined;
    this.next = next;
    this.done = next <= first;
    this.share = this.done ? 1 : (this.#end + 1 - next) / (this.#end + 1 - first);
    this.reached = reached ? Date.parse(reached) : this.reached;
    this.damaged += damaged;
  }
}
