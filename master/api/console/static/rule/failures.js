// The failed reactions that are neither retried nor dismissed.

import { retryReaction } from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { clip, count, plural } from "../lib/format.js";
import { sleep } from "../lib/poll.js";
import { remember } from "../lib/route.js";
import { actionButton } from "../ui/actions.js";
import { cardHead, searchBox } from "../ui/parts.js";
import { empty, live } from "../ui/states.js";
import { mark } from "../ui/status.js";
import { since } from "../ui/times.js";
import { Pager } from "./pager.js";
import { causeBlock, eventLink, ruleLink } from "./parts.js";
import * as requests from "./requests.js";

/** @import {FailedReaction} from "./requests.js" */
/** @typedef {{rule: string, text: string}} Filter */

const [rowsOfPage, rowsOfBatch, retryPatience] = [20, 200, 10_000];
const afterDismissal = "can no longer be retried, and stays in the log with your name.";

/**
 * @param {import("../lib/route.js").Visit} visit
 * @param {string} rule the only rule whose failures are shown, or ""
 */
export function failuresCard({ session, signal, query }, rule) {
  const [place, list, note, tools] = [h("div"), h("ul", "failures"), h("div"), h("span")];
  const search = searchBox("filter", "Filter failures", {
    value: query.get("failure") ?? "",
    title: "A part of the rule, tag, file or cause",
  });
  const pager = new Pager(() => refresh());
  const asked = () => ({ rule, text: search.input.value.trim(), before: pager.before, limit: rowsOfPage });
  const refresh = live(place, [list, note, pager.element], signal, async () => {
    const filter = asked();
    const { rows, next } = await requests.failures(filter, signal);
    if (JSON.stringify(filter) !== JSON.stringify(asked())) {
      return 0;
    }
    const key = (/** @type {FailedReaction} */ row) => String(row.reaction);
    syncRows(list, "li", rows, key, (row) => [...failureRow(row), failureButtons(row, session, signal, refresh)]);
    redraw(note, [rows.length > 0, filter, next > 0], () => [rows.length === 0 && noFailures(filter, Boolean(next || filter.before))]);
    const latest = !filter.before && (rows.length > 1 || next > 0) ? rows[0]?.reaction : undefined;
    const time = Math.max(...rows.map((row) => Date.parse(row.time)));
    redraw(tools, [latest, time, filter], () => [
      latest !== undefined && dismissAllButton(filter, { latest, time }, session, signal, refresh),
    ]);
    pager.show(next, rows.length === rowsOfPage);
    return 2000;
  });
  search.input.addEventListener("input", () => {
    remember({ failure: search.input.value.trim() });
    pager.reset();
    refresh();
  });
  return h("section", "card open-failures", cardHead("Open failures", search.element, tools), place);
}

/**
 * @param {Filter} filter
 * @param {boolean} partial whether other pages may have some
 */
function noFailures({ text }, partial) {
  if (partial) {
    return h("p", "aside", "This page has none.");
  }
  if (text) {
    return h("p", "aside", "No open failure has such a rule, tag, file or cause.");
  }
  return empty(
    "succeeded",
    "No open failures",
    "A failure stays here until it is retried or dismissed. The count of failures includes those.",
  );
}

/** @param {FailedReaction} failed */
function failureRow({ reaction, rule, in_force, tag, seq, item, time, parts, causes }) {
  const head = h(
    "p",
    "failure-head",
    in_force ? ruleLink(rule) : h("strong", "", rule),
    !in_force && h("span", "badge idle", "Rule deleted"),
    h("span", "faint", item ? `on item ${item} of ` : "on ", eventLink(tag, seq)),
    h("span", "faint", `reaction ${reaction}, `, since(Date.parse(time))),
  );
  const cut =
    parts > causes.length && h("p", "faint", `${count(parts - causes.length)} more of its parts failed; natron rules failed lists all.`);
  return [mark("failed"), h("div", "stack", head, ...causes.map(causeBlock), cut)];
}

/**
 * @param {FailedReaction} failed
 * @param {import("../lib/types.js").Session} session
 * @param {AbortSignal} signal
 * @param {() => void} after
 */
function failureButtons({ reaction, rule, in_force, tag }, session, signal, after) {
  const subject = `reaction ${reaction}`;
  const dismiss = async () => {
    if ((await requests.dismiss([reaction])) === 0) {
      throw new Error(`Reaction ${reaction} has been retried or dismissed meanwhile.`);
    }
    return `Reaction ${reaction} is dismissed.`;
  };
  const ask = { title: `Dismiss ${subject}?`, text: `It ${afterDismissal}`, detail: `${rule} on ${tag}`, yes: "Dismiss the failure" };
  return h(
    "div",
    "buttons",
    in_force &&
      actionButton({
        label: "Retry",
        subject,
        icon: "retry",
        allowed: session.may.retry_reaction,
        act: () => retry(reaction, signal),
        after,
      }),
    actionButton({ label: "Dismiss", subject, allowed: session.may.dismiss_failure, ask, act: dismiss, after }),
  );
}

/**
 * Retries a reaction, and waits to see how that goes.
 * @param {number} id
 * @param {AbortSignal} signal
 */
async function retry(id, signal) {
  const again = await retryReaction(id);
  if (!again) {
    return "The rule has taken the event, and does not react now.";
  }
  const deadline = AbortSignal.timeout(retryPatience);
  for (;;) {
    const { status, causes } = await requests.retryOutcome(id, AbortSignal.timeout(retryPatience));
    if (status === "failed") {
      throw new Error(`The retry of reaction ${id} failed too, as reaction ${again}: ${clip(causes[0].cause, 300)}`);
    }
    if (status === "ended") {
      return `Reaction ${id} was retried as ${again}. That no longer waits, and no failure is recorded.`;
    }
    if (status === "held" || deadline.aborted || signal.aborted) {
      return `The retry of reaction ${id} is queued as ${again}, and waits for ${status === "held" ? "a pause to end" : "its turn"}.`;
    }
    await sleep(150, signal);
  }
}

/**
 * @param {Filter} filter
 * @param {{latest: number, time: number}} shown the last reaction and the last time of failure that were shown, after which none is dismissed
 * @param {import("../lib/types.js").Session} session
 * @param {AbortSignal} signal
 * @param {() => void} after
 */
function dismissAllButton({ rule, text }, { latest, time }, session, signal, after) {
  const act = async () => {
    let dismissed = 0;
    for (let before = latest + 1; before > 0; ) {
      const { rows, next } = await requests.failures({ rule, text, before, limit: rowsOfBatch }, signal);
      const seen = rows.filter((row) => Date.parse(row.time) <= time).map((row) => row.reaction);
      dismissed += seen.length ? await requests.dismiss(seen) : 0;
      before = next;
    }
    return `Dismissed ${plural(dismissed, "failure")}.`;
  };
  const detail = [rule ? `Rule: ${rule}` : "Every rule", text && `With the text: ${text}`, `Up to reaction ${latest}`]
    .filter(Boolean)
    .join("\n");
  const ask = { title: "Dismiss these failures, on every page?", text: `Each ${afterDismissal}`, detail, yes: "Dismiss the failures" };
  return actionButton({ label: "Dismiss all", allowed: session.may.dismiss_failure, weight: "danger", ask, act, after });
}
