// What each rule made of an event, and why one did not react.

import { h } from "../lib/dom.js";
import { dateTime, plural, sentence } from "../lib/format.js";
import { paged } from "../ui/parts.js";

/** @typedef {import("../lib/types.js").Link} Link */

/** @type {Record<string, string>} */
const reasons = {
  condition_false: "Its condition was false",
  no_items: "Its for_each gave no items",
  outside_hours: "The event came outside its hours",
  incomplete: "Its all_of was not complete",
  below_threshold: "Its threshold was not reached",
  held: "It held the event",
  follow_up: "The event can only end a wait or a reaction",
  throttled: "It was throttled",
  duplicate: "The event is a duplicate",
  loop: "It would have made a loop",
  shadow: "It is a shadow rule",
  paused: "It was paused",
  muted: "It was muted",
  dropped: "Its reaction was dropped",
  busy: "It was busy",
  superseded: "It was superseded",
  cancelled: "It was cancelled",
};

/**
 * Returns a section about the subject of a tree, unless that is no event.
 * @param {Link[]} links
 * @param {string} subject
 * @param {(seq: number) => void} open
 */
export function ruleOutcomes(links, subject, open) {
  const at = links.findIndex((link) => String(link.seq) === subject && link.tag);
  if (at < 0) {
    return undefined;
  }
  /** @type {{link: Link, failed: boolean, acted: boolean, later: Link[]}[]} */
  const outcomes = [];
  let parent;
  for (let i = at + 1; i < links.length && links[i].depth > links[at].depth; i++) {
    const [link, below] = [links[i], links[i].depth - links[at].depth];
    if (below === 1) {
      parent = link.rule ? { link, failed: false, acted: false, later: /** @type {Link[]} */ ([]) } : undefined;
      outcomes.push(...(parent ? [parent] : []));
    } else if (below === 2 && parent) {
      parent.failed ||= /^natron\/reaction\/\d+\/failed$/.test(link.tag ?? "");
      parent.acted ||= !link.rule;
      parent.later.push(...(link.rule ? [link] : []));
    }
  }
  const list = paged(h("div", "outcomes"), outcomes, 50, ({ link, failed, acted, later }) => {
    const lines = link.kind === "decision" ? [link] : later;
    return h(
      "div",
      failed ? "outcome bad" : "outcome",
      h("span", "outcome-rule", nameOf(link)),
      ...lines.map((line) => h("p", "", ...why(line, open))),
      (acted || !lines.length) && h("p", "", failed ? "Its reaction failed." : "It reacted."),
    );
  });
  const none = h("p", "faint", "No rule has decided on this event. One whose tag does not match records nothing.");
  return h("section", "", h("header", "", h("h3", "", "Rules")), outcomes.length ? list : none);
}

/** @param {Link} link */
function nameOf({ rule, item, items, key }) {
  return [rule, item && `item ${item}`, items && plural(items, "item"), key && `key ${key}`].filter(Boolean).join(", ");
}

/**
 * @param {Link} link a decision, or a reaction that waits
 * @param {(seq: number) => void} open
 */
function why({ kind, text, reason = "", user, by, until, detail }, open) {
  if (kind === "waiting") {
    return [sentence(`Its reaction waits ${text}`)];
  }
  const event = by && !user ? [" by ", h("button", { class: "link", type: "button", onclick: () => open(by) }, `event ${by}`)] : [];
  const rest = `${until ? ` until ${dateTime(Date.parse(until))}` : ""}${detail ? `: ${detail}` : "."}`;
  return [reasons[reason] ?? reason, user && ` by ${user}`, ...event, rest];
}
