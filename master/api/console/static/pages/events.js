// The live stream of events. What it costs depends on the height of the window, and not on the rate of events: an
// event that arrives is only put in the backlog, and a few times a second the rows in sight are drawn.

import { Refusal } from "../lib/api.js";
import { Backlog, mostEvents } from "../lib/backlog.js";
import { h, redraw } from "../lib/dom.js";
import { clock, count, plural, preview } from "../lib/format.js";
import { remember } from "../lib/route.js";
import { follow } from "../lib/stream.js";
import { icon } from "../ui/icons.js";
import { List } from "../ui/list.js";
import { Drawer, pageHead, searchBox } from "../ui/parts.js";
import { command, empty, explain, failure, loading } from "../ui/states.js";
import { showEvent } from "./event.js";

/** @typedef {import("../lib/backlog.js").Arrival} Arrival */

const drawEvery = 100;
/** How many records back the stream begins, without a filter and with one. */
const [lookBack, lookBackFiltered] = [500, 20_000];
/** The keys that Salt adds to events, which a row's few words are not spent on. */
const envelope = ["_stamp", "cmd", "pretag", "tag", "jid"];

/** @param {import("../lib/route.js").Visit} visit */
export const eventsPage = (visit) => new EventsPage(visit).element;

class EventsPage {
  #backlog = new Backlog();
  #stream = new AbortController();
  /** @type {"connecting" | "live" | "lost" | {error: unknown}} */
  #link = "connecting";
  #paused = false;
  /** The backlog's total when the list was last given it. */
  #shown = 0;
  /** @type {{at: number, total: number}[]} the backlog's total at each of the last drawings */
  #totals = [];
  #tag;
  #where;
  #list;
  #drawer;
  #signal;
  #pause = h("button", { class: "button pause", type: "button", onclick: () => this.#toggle() });
  #status = h("span", "stream-status");
  #kept = h("span", "faint");
  #cover = h("div", "cover");

  /** @param {import("../lib/route.js").Visit} visit */
  constructor({ query, signal }) {
    this.#signal = signal;
    const box = { onchange: () => this.#connect(), onsearch: () => this.#connect() };
    this.#tag = searchBox("search", "Tag", { ...box, placeholder: "Tag, or a glob: salt/job/*/ret/*", value: query.get("tag") ?? "" });
    this.#where = searchBox("filter", "Condition", {
      ...box,
      placeholder: 'Condition: data.fun == "state.apply"',
      value: query.get("where") ?? "",
    });
    this.#list = new List({
      name: "stream",
      label: "Events",
      signal,
      key: (/** @type {Arrival} */ arrival) => arrival.seq,
      render: row,
      open: (arrival) => this.#open(String(arrival.seq), arrival.event),
    });
    this.#drawer = new Drawer("The chosen event", signal, () => {
      remember({ open: undefined });
      this.#list.choose(undefined);
      this.#list.element.focus();
    });
    const foot = h("footer", "card-foot", this.#status, this.#kept);
    const head = pageHead("Events", h("div", "filters", this.#tag.element, this.#where.element, this.#pause));
    const stream = h("section", "card fills", this.#list.element, this.#cover, foot);
    this.element = h("div", "page fills", head, h("div", "split", stream, this.#drawer.element));

    const timer = setInterval(() => this.#draw(), drawEvery);
    signal.addEventListener("abort", () => clearInterval(timer));
    this.#list.element.addEventListener("keydown", (event) => {
      if (event.key === " ") {
        event.preventDefault();
        this.#toggle();
      }
    });
    this.#connect();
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
    showEvent(this.#drawer, subject, event, (seq) => this.#open(String(seq)));
  }

  #connect() {
    const [tag, where] = [this.#tag.input.value.trim(), this.#where.input.value.trim()];
    remember({ tag, where });
    this.#stream.abort();
    this.#stream = new AbortController();
    [this.#backlog, this.#link, this.#paused, this.#shown, this.#totals] = [new Backlog(), "connecting", false, 0, []];
    this.#list.show([]);
    const signal = AbortSignal.any([this.#signal, this.#stream.signal]);
    // A word without a wildcard is looked for anywhere in the tag.
    const filter = { tag: tag && !/[*?[]/.test(tag) ? `*${tag}*` : tag, where };
    follow(filter, tag || where ? lookBackFiltered : lookBack, signal, {
      arrived: (arrivals) => this.#backlog.add(arrivals),
      connected: (up) => {
        this.#link = up ? "live" : "lost";
      },
    }).catch((error) => {
      this.#link = signal.aborted ? this.#link : { error };
    });
    this.#draw();
  }

  #held() {
    return this.#paused || this.#list.element.scrollTop > 0;
  }

  #toggle() {
    this.#paused = !this.#held();
    if (!this.#paused) {
      this.#list.element.scrollTop = 0;
    }
    this.#draw();
  }

  #draw() {
    const [held, total, link] = [this.#held(), this.#backlog.total, this.#link];
    if (!held && total !== this.#shown && !document.hidden) {
      this.#shown = total;
      this.#list.show(this.#backlog.newestFirst());
    }
    this.#totals = [...this.#totals.slice(-2000 / drawEvery), { at: performance.now(), total }];
    redraw(this.#pause, held, () => (held ? [icon("play"), "Resume"] : [icon("pause"), "Pause"]));
    const [tone, words] = this.#describe(held, total);
    redraw(this.#status, words, () => [h("i", `dot ${tone}`), words]);
    const kept = total > mostEvents ? `The latest ${count(mostEvents)} of ${count(total)} events` : plural(total, "event");
    redraw(this.#kept, kept, () => [kept]);
    const filtered = Boolean(this.#tag.input.value || this.#where.input.value);
    redraw(this.#cover, typeof link === "object" ? explain(link.error) : [this.#shown > 0 || link], () => {
      if (typeof link === "object") {
        const mistyped = link.error instanceof Refusal && link.error.status === 400;
        return [mistyped ? empty("warning", "This filter does not work", explain(link.error)) : failure(link.error, () => this.#connect())];
      }
      return this.#shown > 0 ? [] : [link === "live" ? noEvents(filtered) : loading()];
    });
  }

  /**
   * @param {boolean} held
   * @param {number} total
   */
  #describe(held, total) {
    if (this.#link !== "live") {
      return this.#link === "connecting" ? ["idle", "Connecting"] : ["bad", this.#link === "lost" ? "Reconnecting" : "Stopped"];
    }
    if (held) {
      return ["wait", total > this.#shown ? `Paused · ${count(total - this.#shown)} new` : "Paused"];
    }
    // The events with which the stream begins are no part of its rate.
    const [earlier] = this.#totals;
    const rate = Math.round((1000 * (total - earlier.total)) / (performance.now() - earlier.at));
    return ["good", rate > 0 && earlier.total > 0 ? `Live · ${count(rate)} a second` : "Live"];
  }
}

/** @param {Arrival} arrival */
function row({ event }) {
  const own = Object.entries(event.data).filter(([key]) => !envelope.includes(key));
  const failed = event.data.success === false || event.data.status === "failed" || /^natron\/.*\/failed$/.test(event.tag);
  // Job ids recede, so that the words around them can be scanned.
  const [, before = event.tag, jid, after] = /^(.*?\/)(\d{20})(\/.*)$/s.exec(event.tag) ?? [];
  const words = [before, jid && h("span", "faint", jid), after];
  return [
    h("time", "faint", clock(Date.parse(event.time))),
    h("span", { class: failed ? "tag bad" : "tag", title: event.tag }, failed && icon("failed"), ...words),
    h("span", "sender", event.sender ?? ""),
    h("span", "preview", preview(Object.fromEntries(own), 160).slice(1, -1)),
  ];
}

/** @param {boolean} filtered */
function noEvents(filtered) {
  if (filtered) {
    return empty("filter", "No recent event matches", "One that does appears here as soon as it is stored.");
  }
  return empty(
    "events",
    "Listening for events",
    "Each appears here as soon as it is stored.",
    command("natron event send hello who=world"),
  );
}
