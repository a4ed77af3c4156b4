// What a step or a run waits for.

import { h } from "../lib/dom.js";
import { clip, dateTime } from "../lib/format.js";
import { href } from "../lib/route.js";
import { paged } from "../ui/parts.js";

/** @type {Record<string, string>} */
const deadlines = { retry: "Next attempt", wave: "Next wave" };

/**
 * @param {import("../lib/types.js").Wait | null} wait
 * @param {string} kind a step's waits_for
 * @returns {Record<string, import("../lib/dom.js").Child>}
 */
export function waitFacts(wait, kind) {
  if (!wait) {
    return {};
  }
  const { lock, holder, tag, missing = [], approvers = [], not_requester: needsOther, deadline } = wait;
  const holderLink = holder && h("a", { class: "mono", href: href(`runs/${holder.jid}`) }, holder.jid);
  return {
    Lock: lock && h("code", "", lock),
    "Held by": holder && h("span", "", holder.step && `the step ${holder.step} of `, "the run ", holderLink),
    "Event tag": tag && h("code", "", clip(tag, 300)),
    "Still to come from": missing.length > 0 && paged(h("div", "links"), missing, 20, (id) => h("code", "", clip(id, 200))),
    Approvers: [approvers.join(", "), needsOther && "not whoever asked for the run"].filter(Boolean).join("; "),
    [deadlines[kind] ?? "Gives up"]: deadline && h("span", "number", dateTime(Date.parse(deadline))),
  };
}
