// The reactions of a rule that wait.

import { Refusal } from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { actionButton } from "../ui/actions.js";
import { cardHead, searchBox, table } from "../ui/parts.js";
import { explain, live } from "../ui/states.js";
import { since } from "../ui/times.js";
import { eventLink } from "./parts.js";
import { droppedText, scopeText } from "./pauses.js";
import * as requests from "./requests.js";

/** @import {Queued} from "./requests.js" */

const [rowsOfPage, mostRows] = [10, 1000];

/**
 * @param {import("../lib/route.js").Visit} visit
 * @param {string} rule
 * @param {() => void} after
 */
export function queueCard({ session, signal }, rule, after) {
  if (!session.may.read_queue) {
    return {
      refresh() {},
      element: h("section", "card", cardHead("Queue"), h("p", "aside", "Your permissions do not allow reading the queue.")),
    };
  }
  const [place, foot, tools] = [h("div"), h("div"), h("span")];
  const list = table("queue", ["Event", "Key", "Waits for", "Queued"]);
  const search = searchBox("filter", "Only this key", {});
  let most = rowsOfPage;
  const more = () => {
    most = Math.min(most * 4, mostRows);
    refresh();
  };
  const refresh = live(place, [list.element, foot], signal, async () => {
    const key = search.input.value.trim();
    let nothing = "No reaction waits.";
    const rows = await requests.queue(rule, { key, limit: most + 1 }, signal).catch((error) => {
      if (!(error instanceof Refusal && error.status === 400)) {
        throw error;
      }
      nothing = explain(error);
      return [];
    });
    list.element.hidden = rows.length === 0;
    syncRows(list.body, "tr", rows.slice(0, most), (row) => String(row.reaction), queuedRow);
    const cut = rows.length > most && `These are the earliest ${count(most)}.`;
    redraw(foot, [rows.length === 0 && nothing, cut], () => [
      rows.length === 0 && h("p", "aside", nothing),
      cut && (most < mostRows ? h("button", { class: "more", type: "button", onclick: more }, `${cut} Show more`) : h("p", "aside", cut)),
    ]);
    redraw(tools, [rows.length > 0, key], () => [rows.length > 0 && dropButton(rule, key, session, after)]);
    return 2000;
  });
  search.input.addEventListener("input", refresh);
  return { refresh, element: h("section", "card", cardHead("Queue", search.element, tools), place) };
}

/** @param {Queued} queued */
function queuedRow({ tag, seq, item, key, waits_for, time }) {
  return [
    h("td", "grow", eventLink(tag, seq), item !== undefined && h("span", "faint", ` item ${item}`)),
    h("td", "mono key", key),
    h("td", "faint", waits_for === "resume" ? "A resume" : "Its turn"),
    h("td", "faint", since(Date.parse(time))),
  ];
}

/**
 * @param {string} rule
 * @param {string} key
 * @param {import("../lib/types.js").Session} session
 * @param {() => void} after
 */
function dropButton(rule, key, session, after) {
  const subject = `that wait for ${scopeText(rule, key)}`;
  const text = "They never start. That includes those which are not listed, and those which arrive before you answer.";
  const act = async () =>
    droppedText((await requests.steer(rule, "drop", { key: key || undefined })).dropped).trim() || "No reaction waited any more.";
  const ask = { title: `Drop all reactions ${subject}?`, text, yes: "Drop them" };
  return actionButton({ label: "Drop all", subject, weight: "danger", allowed: session.may.drop_queued, ask, act, after });
}
