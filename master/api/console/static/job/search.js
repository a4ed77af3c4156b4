// A search of the jobs that are kept. The master looks for a moment at a time, and is asked again until there are enough.

import * as api from "../lib/api.js";
import { dateTime, plural } from "../lib/format.js";

export class JobSearch {
  /** @type {import("../lib/types.js").JobHead[]} the latest first */
  jobs = [];
  /** Whether it has found enough, or has looked at every job that could match. */
  done = false;
  /** Where older jobs go on, or "" if none is left. */
  next = "";
  #looked = 0;
  #reached = 0;
  #query;
  #wanted;
  #signal;

  /**
   * @param {import("../lib/route.js").Query} query
   * @param {number} wanted
   * @param {AbortSignal} signal
   */
  constructor(query, wanted, signal) {
    this.#query = query;
    this.#wanted = wanted;
    this.#signal = signal;
  }

  /** Looks further or, once it is done, at the latest jobs again. It resolves to the pause until the next call. */
  async advance() {
    await (this.done ? this.#refresh() : this.#lookFurther());
    return this.done ? 2000 : 0;
  }

  async #lookFurther() {
    const query = { ...this.#query, before: this.next || this.#query.before, limit: this.#wanted - this.jobs.length };
    const found = await api.jobs(query, this.#signal);
    this.jobs = [...this.jobs, ...found.jobs];
    this.next = found.next;
    this.done = !found.next || this.jobs.length >= this.#wanted;
    this.#looked += found.looked;
    this.#reached = found.reached || this.#reached;
  }

  /** What lies beyond one request's reach is not searched again. */
  async #refresh() {
    const found = await api.jobs({ ...this.#query, limit: this.#wanted }, this.#signal);
    if (!found.next || found.jobs.length >= this.#wanted) {
      [this.jobs, this.next, this.#looked, this.#reached] = [found.jobs, found.next, found.looked, found.reached];
      return;
    }
    const all = [...found.jobs, ...this.jobs.filter((job) => job.jid < found.next)];
    this.jobs = all.slice(0, this.#wanted);
    if (all.length > this.#wanted) {
      const last = this.jobs[this.#wanted - 1];
      [this.next, this.#reached] = [last.jid, last.started];
    }
  }

  /** Says how far it has looked. */
  get reach() {
    const far = `${plural(this.#looked, "job")}${this.#reached ? `, back to ${dateTime(this.#reached)}` : ""}`;
    if (!this.done) {
      return `Searching… Looked at ${far}.`;
    }
    return `Looked at ${far}. ${this.next ? "There are older jobs." : "No older job that is kept can match."}`;
  }
}
