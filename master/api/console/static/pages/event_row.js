// An event as one row of the list.

import { h } from "../lib/dom.js";
import { clock, dateTime, preview } from "../lib/format.js";
import { icon } from "../ui/icons.js";

/** @param {import("../lib/search.js").Row} row */
export function eventRow({ event }) {
  const own = Object.entries(event.data).filter(([key]) => !isEnvelope(event, key));
  const failed = event.data.success === false || event.data.status === "failed" || /^natron\/.*\/failed$/.test(event.tag);
  // Job ids recede, so that the words around them can be scanned.
  const [, before = event.tag, jid, after] = /^(.*?\/)(\d{20})(\/.*)$/s.exec(event.tag) ?? [];
  const words = [before, jid && h("span", "faint", jid), after];
  const time = Date.parse(event.time);
  return [
    h("time", { class: "faint", datetime: event.time }, `${dateTime(time).slice(0, 10)} ${clock(time)}`),
    h("span", { class: failed ? "tag bad" : "tag", title: event.tag }, failed && icon("failed"), ...words),
    h("span", "sender", event.sender ?? ""),
    h("span", "preview", preview(Object.fromEntries(own), 160).slice(1, -1)),
  ];
}

/**
 * Returns the id of the job that one of the master's own events is about, if any.
 * @param {import("../lib/types.js").Logged} event
 */
export const jobOf = ({ tag }) => /^(?:salt\/(?:job|run|wheel)|natron\/(?:job|orch))\/(\d{20})\//.exec(tag)?.[1];

/**
 * Reports whether a key is one that the master or a minion adds, which a row's few words are not spent on. A user may
 * send keys of the same names.
 * @param {import("../lib/types.js").Logged} event
 * @param {string} key
 */
function isEnvelope(event, key) {
  const { data } = event;
  const wrapped = data.cmd === "_minion_event";
  switch (key) {
    case "cmd":
      return wrapped || (data.cmd === "_return" && jobOf(event) !== undefined);
    case "tag":
      return wrapped && data.tag === event.tag;
    case "pretag":
      return wrapped && data.pretag === null;
    case "jid":
      return data.jid === jobOf(event);
    default:
      return key === "_stamp";
  }
}
