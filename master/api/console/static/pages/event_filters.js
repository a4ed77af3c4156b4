// The boxes that say which events are wanted.

import { h } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { searchBox } from "../ui/parts.js";

/** @typedef {import("../lib/search.js").Filter} Filter */

/**
 * Returns the boxes, and what reads them. Times are shown in the browser's zone, and read in UTC, so that an address
 * means the same to everybody.
 * @param {URLSearchParams} query
 * @param {() => void} changed
 */
export function filterBoxes(query, changed) {
  const box = { onchange: changed, onsearch: changed };
  const tag = searchBox("search", "Tag", { ...box, placeholder: "Tag, or a glob: salt/job/*/ret/*", value: query.get("tag") ?? "" });
  const where = searchBox("filter", "Condition", {
    ...box,
    placeholder: 'Condition: data.fun == "state.apply"',
    value: query.get("where") ?? "",
  });
  const since = timeBox("From", query.get("since") ?? "", 0, changed);
  const until = timeBox("To", query.get("until") ?? "", 999, changed);
  return {
    elements: [tag.element, where.element, since.element, until.element],
    /** @returns {Filter} */
    read: () => ({ tag: tag.input.value.trim(), where: where.input.value.trim(), since: since.read(), until: until.read() }),
  };
}

const timePattern = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?)?$/;

/**
 * @param {string} label
 * @param {string} given the time in the address
 * @param {0 | 999} millisecond 999 makes a day, a minute or a second stand for its end
 * @param {() => void} changed
 */
function timeBox(label, given, millisecond, changed) {
  const shown = Number.isNaN(Date.parse(given)) ? given : dateTime(Date.parse(given));
  const attributes = {
    onchange: changed,
    onsearch: changed,
    placeholder: `${label}: ${dateTime(Date.now()).slice(0, 10)} 14:30`,
    value: shown,
  };
  const { input, element } = searchBox("waiting", label, attributes);
  const read = () => {
    const typed = input.value.trim();
    // A time of day alone is today's.
    const text = /^\d\d:/.test(typed) ? `${dateTime(Date.now()).slice(0, 10)} ${typed}` : typed;
    const [, day, minute = millisecond ? "23:59" : "00:00", second = millisecond ? ":59" : ":00"] = timePattern.exec(text) ?? [];
    const time = Date.parse(`${day}T${minute}${second}`);
    if (typed === shown) {
      return given;
    }
    // The master refuses what is no time.
    return Number.isNaN(time) || !dateTime(time).startsWith(day) ? typed : new Date(time + millisecond).toISOString();
  };
  return { element: h("div", "time-box", element), read };
}

/**
 * Returns a filter as the master takes it: a word without a wildcard is looked for anywhere in the tag.
 * @param {Filter} filter
 */
export const asSent = (filter) => ({ ...filter, tag: filter.tag && !/[*?[]/.test(filter.tag) ? `*${filter.tag}*` : filter.tag });
