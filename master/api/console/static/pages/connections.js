// The sources and sinks, with their state, their lag and their last error.

import { ask } from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { count, duration, plural } from "../lib/format.js";
import { href } from "../lib/route.js";
import { longText } from "../ui/data.js";
import { icon } from "../ui/icons.js";
import { cardHead, facts, pageHead } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";
import { since } from "../ui/times.js";

/**
 * @typedef {object} Connection
 * @property {"source" | "sink"} kind
 * @property {string} name
 * @property {string} driver
 * @property {string} state
 * @property {string | null} since
 * @property {number | null} lag
 * @property {number | null} lag_seconds
 * @property {number} events
 * @property {number} refused
 * @property {number} failures
 * @property {string | null} last_error
 * @property {string | null} last_error_time
 */

/** @type {Record<string, [tone: string, icon: import("../ui/icons.js").IconName, label: string]>} */
const states = {
  starting: ["busy", "running", "Starting"],
  up: ["good", "succeeded", "Up"],
  down: ["bad", "failed", "Down"],
  throttled: ["wait", "waiting", "Throttled"],
  removed: ["idle", "blocked", "Removed"],
};

/** @param {import("../lib/route.js").Visit} visit */
export function connectionsPage({ signal, session }) {
  const [place, foot] = [h("div", "stack connection-cards"), h("div")];
  const cards = Object.entries({ source: "Sources", sink: "Sinks" }).map(([kind, title]) => {
    const list = h("ul", "connections");
    return { kind, list, element: h("section", "card", cardHead(title), list) };
  });
  live(place, [...cards.map((card) => card.element), foot], signal, async () => {
    /** @type {Connection[]} */
    const all = await ask("connections", { signal });
    for (const { kind, list, element } of cards) {
      const own = all.filter((connection) => connection.kind === kind);
      element.hidden = own.length === 0;
      syncRows(
        list,
        "li",
        own,
        (connection) => connection.name,
        (connection) => connectionRow(connection, session.may.events),
      );
    }
    redraw(foot, all.length > 0, () => [
      all.length > 0 ? h("p", "faint", "The counts begin when a master comes to lead.") : noConnections(),
    ]);
    return 2000;
  });
  return h("div", "page", pageHead("Connections"), place);
}

function noConnections() {
  const example = command("sinks:\n  - name: chat\n    tag: natron/orch/*/end\n    http: {url: 'https://chat.example.com/hook'}");
  const text = "In the master's configuration, a source turns another system's messages into events, and a sink sends events on.";
  return h("section", "card", empty("connections", "No sources or sinks", text, example));
}

/**
 * @param {Connection} connection
 * @param {boolean} readsEvents
 */
function connectionRow(connection, readsEvents) {
  const { kind, name, driver, state, events, refused, failures } = connection;
  const [tone, symbol, label] = states[state] ?? ["idle", "pending", state];
  const link = kind === "source" && readsEvents && h("a", { href: href("events", { tag: `natron/source/${name}/*` }) }, "Its events");
  const nonzero = (/** @type {number} */ n) => h("span", n ? "toned bad" : "faint", count(n));
  return [
    h("div", "", h("strong", "", name), h("div", "rule-detail", h("span", "", driver), link)),
    h("div", "", h("span", `badge ${tone}`, icon(symbol), label), connection.since && h("p", "faint", since(Date.parse(connection.since)))),
    facts({
      lag: lagText(connection),
      [kind === "source" ? "stored" : "delivered"]: count(events),
      refused: nonzero(refused),
      "failed attempts": nonzero(failures),
    }),
    state === "removed" && h("p", "faint wide", "It is no longer configured, and its place in the log is still kept."),
    lastError(connection),
  ];
}

/** @param {Connection} connection */
function lagText({ kind, lag, lag_seconds }) {
  if (!lag) {
    return h("span", "faint", lag === null ? "Not known" : "None");
  }
  const age = lag_seconds ? `, ${duration(lag_seconds * 1000)}` : "";
  return h("span", "toned wait", plural(lag, kind === "source" ? "message" : "record") + age);
}

/** @param {Connection} connection */
function lastError({ state, last_error, last_error_time }) {
  const title = h("b", "", "Last error, ", since(Date.parse(last_error_time ?? "")));
  return last_error && h("div", state === "down" ? "block wide current" : "block wide", title, longText("", last_error));
}
