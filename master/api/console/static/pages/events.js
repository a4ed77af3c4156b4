// The events that arrive, above those that a search finds in the log. What it costs depends on the height of the
// window, and not on the rate of events: one that arrives is only put in the backlog, and a few times a second the rows
// in sight are drawn.

import { now, Refusal } from "../lib/api.js";
import { Backlog } from "../lib/backlog.js";
import { h, redraw } from "../lib/dom.js";
import { count, dateTime, plural } from "../lib/format.js";
import { href, remember } from "../lib/route.js";
import { Search } from "../lib/search.js";
import { follow } from "../lib/stream.js";
import { icon } from "../ui/icons.js";
import { List } from "../ui/list.js";
import { Drawer, pageHead } from "../ui/parts.js";
import { command, empty, explain, failure, loading } from "../ui/states.js";
import { showEvent } from "./event.js";
import { asSent, filterBoxes } from "./event_filters.js";
import { eventRow } from "./event_row.js";

/** @import { Filter, Row } from "../lib/search.js" */

const drawEvery = 100;

/** @param {import("../lib/route.js").Visit} visit */
export const eventsPage = (visit) => new EventsPage(visit).element;

class EventsPage {
  #backlog = new Backlog();
  /** @type {Search | undefined} It begins where the stream does, so there is none until that is known. */
  #search;
  /** Ends the stream and the search of one filter. */
  #begun = new AbortController();
  /** @type {"connecting" | "live" | "lost" | "past" | {error: unknown}} "past" is for a range that no new event can be in */
  #link = "connecting";
  #paused = false;
  /** What the list was last given: the rows from the backlog, its total then, and the number of rows from the search. */
  #shown = { live: /** @type {Row[]} */ ([]), total: 0, found: 0 };
  /** @type {{at: number, total: number}[]} the backlog's total at each of the last drawings */
  #totals = [];
  /** The filter in force, which may not be what the boxes hold. */
  #filter;
  #boxes;
  #list;
  #drawer;
  #visit;
  #pause = steadyButton("button pause", () => this.#toggle());
  #stop = h("button", { class: "button", type: "button", onclick: () => this.#search?.stop() }, icon("stop"), "Stop searching");
  #further = h("button", { class: "button", type: "button", onclick: () => this.#lookFurther() }, icon("search"), "Look further back");
  #progress = h("progress", { max: 1, "aria-label": "The share of the records that were searched" });
  #looked = h("span", "looked");
  #status = h("span", "stream-status");
  #kept = h("span", "faint");
  #cover = h("div", "cover");

  /** @param {import("../lib/route.js").Visit} visit */
  constructor(visit) {
    const { query, signal } = visit;
    this.#visit = visit;
    this.#boxes = filterBoxes(query, () => this.#apply());
    this.#filter = this.#boxes.read();
    this.#list = new List({
      name: "stream",
      label: "Events",
      signal,
      key: (/** @type {Row} */ row) => row.seq,
      render: eventRow,
      open: (row) => this.#open(String(row.seq), row.event),
    });
    this.#drawer = new Drawer("The chosen event", signal, () => {
      remember({ open: undefined });
      this.#list.choose(undefined);
      this.#list.element.focus();
    });
    const head = pageHead("Events", h("div", "filters event-filters", ...this.#boxes.elements, this.#pause));
    const search = h("div", "event-search", this.#progress, this.#looked, this.#stop, this.#further);
    const foot = h("footer", "card-foot", this.#status, this.#kept);
    const stream = h("section", "card fills", h("div", "event-rows", this.#list.element, this.#cover), search, foot);
    this.element = h("div", "page fills", head, h("div", "split", stream, this.#drawer.element));

    const timer = setInterval(() => this.#draw(), drawEvery);
    signal.addEventListener("abort", () => clearInterval(timer));
    this.#list.element.addEventListener("keydown", (event) => {
      if (event.key === " ") {
        event.preventDefault();
        this.#toggle();
      }
    });
    this.#begin(Number(query.get("before")) || 0);
    const subject = query.get("open");
    if (subject) {
      this.#open(subject);
    }
  }

  /**
   * @param {string} subject a seq or a job's id
   * @param {import("../lib/types.js").Logged} [event]
   */
  #open(subject, event) {
    remember({ open: subject });
    this.#list.choose(Number(subject));
    showEvent(this.#drawer, this.#visit.session, subject, event, (seq) => this.#open(String(seq)));
  }

  #apply() {
    const filter = this.#boxes.read();
    // A box also reports a change when the page is left.
    if (!this.#visit.signal.aborted && JSON.stringify(filter) !== JSON.stringify(this.#filter)) {
      this.#go(filter, 0);
    }
  }

  /**
   * Begins another search, as a step in the history.
   * @param {Filter} filter
   * @param {number} before
   */
  #go(filter, before) {
    history.pushState(null, "", href("events", { ...filter, before: before || undefined }));
    this.#filter = filter;
    if (!this.#drawer.element.hidden) {
      const focused = /** @type {HTMLElement | null} */ (document.activeElement);
      this.#drawer.close();
      focused?.focus();
    }
    this.#begin(before);
  }

  /** @param {number} before the seq before which the list begins, or 0 for the latest events */
  #begin(before) {
    this.#begun.abort();
    this.#begun = new AbortController();
    [this.#backlog, this.#search, this.#link, this.#paused, this.#totals] = [new Backlog(), undefined, "connecting", false, []];
    this.#shown = { live: [], total: 0, found: 0 };
    this.#list.show([]);
    this.#list.element.scrollTop = 0;
    const { since, until } = this.#filter;
    if (before || (until && !(Date.parse(until) > now()))) {
      this.#link = "past";
      this.#searchBefore(before).more();
    } else {
      const inRange = (/** @type {Row} */ row) =>
        !(Date.parse(row.event.time) < Date.parse(since) || Date.parse(row.event.time) > Date.parse(until));
      const [{ tag, where }, signal] = [asSent(this.#filter), this.#signal()];
      follow({ tag, where }, signal, {
        began: (after) => this.#searchBefore(after + 1).more(),
        arrived: (arrivals) => this.#backlog.add(since || until ? arrivals.filter(inRange) : arrivals),
        connected: (up) => {
          this.#link = up ? "live" : "lost";
        },
      }).catch((error) => {
        this.#link = signal.aborted ? this.#link : { error };
      });
    }
    this.#draw();
  }

  #signal() {
    return AbortSignal.any([this.#visit.signal, this.#begun.signal]);
  }

  /** @param {number} before */
  #searchBefore(before) {
    this.#search?.stop();
    this.#search = new Search(asSent(this.#filter), before, this.#signal());
    return this.#search;
  }

  #lookFurther() {
    if (this.#search?.full) {
      this.#go(this.#filter, this.#search.next);
    } else {
      // A full backlog would push out what is found.
      this.#paused ||= this.#shown.total > this.#shown.live.length;
      this.#search?.more();
    }
  }

  #held() {
    return this.#paused || this.#list.element.scrollTop > 0;
  }

  #toggle() {
    if (this.#link === "past") {
      location.hash = href("events", { ...this.#filter, until: undefined });
      return;
    }
    this.#paused = !this.#held();
    if (!this.#paused) {
      this.#list.element.scrollTop = 0;
    }
    this.#draw();
  }

  /** A pause holds back the events that arrive, and not those that the search finds. */
  #fillList() {
    let { live, total } = this.#shown;
    if (!this.#held() && total !== this.#backlog.total && !document.hidden) {
      [live, total] = [this.#backlog.newestFirst(), this.#backlog.total];
      if (total > live.length) {
        // What was found no longer follows on from the oldest event that is held.
        const oldest = live[live.length - 1];
        this.#searchBefore(oldest.seq).reached = Date.parse(oldest.event.time);
      }
    }
    const found = this.#search?.rows ?? [];
    if (total !== this.#shown.total || found.length !== this.#shown.found) {
      this.#shown = { live, total, found: found.length };
      this.#list.show(live.concat(found));
    }
  }

  #draw() {
    this.#fillList();
    const [held, search, { live, total, found }] = [this.#held(), this.#search, this.#shown];
    this.#totals = [...this.#totals.slice(-2000 / drawEvery), { at: performance.now(), total: this.#backlog.total }];
    /** @type {[import("../ui/icons.js").IconName, string]} */
    const [symbol, verb] = this.#link === "past" ? ["events", "Go live"] : held ? ["play", "Resume"] : ["pause", "Pause"];
    redraw(this.#pause, verb, () => [icon(symbol), verb]);
    const [tone, words] = this.#describe(held);
    redraw(this.#status, words, () => [h("i", `dot ${tone}`), words]);
    const kept =
      total > live.length && !found ? `The latest ${count(live.length)} of ${count(total)} events` : plural(live.length + found, "event");
    redraw(this.#kept, kept, () => [kept]);
    const looked = howFar(search, this.#filter);
    redraw(this.#looked, looked, () => [looked]);
    this.#progress.value = search?.share ?? 0;
    this.#stop.disabled = !search?.running;
    this.#further.disabled = !search || search.running || search.done;
    this.#drawCover(live.length + found);
  }

  /** @param {number} rows */
  #drawCover(rows) {
    const [search, waiting] = [this.#search, this.#backlog.total - this.#shown.total];
    const error = typeof this.#link === "object" ? this.#link.error : !rows && !search?.running && search?.error;
    if (error) {
      const mistyped = error instanceof Refusal && error.status === 400;
      const again = () => this.#begin(this.#link === "past" ? (search?.next ?? 0) : 0);
      redraw(this.#cover, explain(error), () => [
        mistyped ? empty("warning", "This filter does not work", explain(error)) : failure(error, again),
      ]);
    } else if (rows || !search || search.running) {
      redraw(this.#cover, rows > 0, () => (rows ? [] : [loading()]));
    } else {
      const facts = { done: search.done, past: this.#link === "past", waiting, filtered: Object.values(this.#filter).some(Boolean) };
      redraw(this.#cover, facts, () => [noEvents(facts)]);
    }
  }

  /** @param {boolean} held */
  #describe(held) {
    const total = this.#backlog.total;
    if (this.#link === "past" || this.#link === "connecting") {
      return ["idle", this.#link === "past" ? "Not live" : "Connecting"];
    }
    if (this.#link !== "live") {
      return ["bad", this.#link === "lost" ? "Reconnecting" : "Stopped"];
    }
    if (held) {
      return ["wait", total > this.#shown.total ? `Paused · ${count(total - this.#shown.total)} new` : "Paused"];
    }
    const [earlier] = this.#totals;
    const rate = Math.round((1000 * (total - earlier.total)) / (performance.now() - earlier.at));
    return ["good", rate > 0 ? `Live · ${count(rate)} a second` : "Live"];
  }
}

/**
 * Makes a button whose label changes, which takes no click that was meant for the label before: the second of a double
 * click, or one whose press left a box and so applied its filter.
 * @param {string} name its class
 * @param {() => void} clicked
 */
function steadyButton(name, clicked) {
  const button = h("button", { class: name, type: "button" });
  let pressed = button.textContent;
  button.addEventListener("pointerdown", () => {
    pressed = button.textContent;
  });
  button.addEventListener("click", ({ detail }) => (detail === 0 || (detail === 1 && pressed === button.textContent)) && clicked());
  return button;
}

/**
 * @param {Search | undefined} search
 * @param {Filter} filter
 */
function howFar(search, { since, until }) {
  if (!search) {
    return "";
  }
  const back = search.reached ? ` back to ${dateTime(search.reached)}` : "";
  const share = search.share >= 0.01 ? ` (${Math.floor(100 * search.share)}%)` : "";
  let words = search.reached ? `Searched${back}${share}` : "Nothing was searched";
  if (search.done) {
    words = since || until ? "Searched all that is kept of this time range" : `Searched all that is kept${back && `,${back}`}`;
  } else if (search.running) {
    words = `Searching…${back}${share}`;
  }
  const damaged = search.damaged ? ` · Damage hides ${plural(search.damaged, "record")}` : "";
  return `${words}${damaged}${search.error ? ` · ${explain(search.error)}` : ""}`;
}

/** @param {{done: boolean, past: boolean, waiting: number, filtered: boolean}} facts */
function noEvents({ done, past, waiting, filtered }) {
  if (waiting) {
    return empty("pause", "The list is paused", `Resume it to see ${plural(waiting, "new event")}.`);
  }
  if (!done) {
    return empty("search", "Nothing found so far", "The search was stopped before it had looked at all that is kept.");
  }
  if (filtered || past) {
    return empty(
      "filter",
      "No stored event matches",
      past ? "Try a longer time range." : "One that does appears here as soon as it is stored.",
    );
  }
  return empty(
    "events",
    "Listening for events",
    "Each appears here as soon as it is stored.",
    command("natron event send hello who=world"),
  );
}
