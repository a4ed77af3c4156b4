// One wave, or one for_each child, of a step.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { preview } from "../lib/format.js";
import { href } from "../lib/route.js";
import { facts, paged } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { badge } from "../ui/status.js";
import { span } from "../ui/times.js";
import { MinionResults } from "./minions.js";
import { changes, comment } from "./result.js";
import { activity } from "./steps.js";

/** @typedef {{jid: string, position: number, index: number}} ChildAddress */

/**
 * Fills a place with a child's summary, and with what the minions of its job did.
 * @param {HTMLElement} place
 * @param {AbortSignal} signal
 * @param {(summary: HTMLElement) => Promise<{job: string, status: string}>} load draws the summary
 */
function showChild(place, signal, load) {
  const [body, summary, minions] = [h("div"), h("div", "step-summary stack"), h("div")];
  place.replaceChildren(body);
  let results = new AbortController();
  live(body, [summary, minions], signal, async () => {
    const { job, status } = await load(summary);
    redraw(minions, job, () => {
      results.abort();
      results = new AbortController();
      return [job !== "" && new MinionResults(job, AbortSignal.any([signal, results.signal])).element];
    });
    return status === "running" || status === "waiting" ? 2000 : Number.POSITIVE_INFINITY;
  });
}

/**
 * @param {HTMLElement} place
 * @param {ChildAddress} address
 * @param {AbortSignal} signal
 */
export function showItem(place, { jid, position, index }, signal) {
  showChild(place, signal, async (summary) => {
    const child = await api.item(jid, position, index, signal);
    const nested = child.runs.map((run) => h("a", { class: "mono", href: href(`runs/${run}`) }, run));
    redraw(summary, { ...child, answered: 0 }, () => [
      facts({
        Status: badge(child.status),
        Child: h("code", "", child.address),
        Item: h("code", "", preview(child.item, 300)),
        Duration: child.started > 0 && span(child.started, child.ended),
        Attempt: child.attempts > 1 && String(child.attempts),
        "Nested run": nested.length > 0 && h("div", "links", ...nested),
      }),
      child.status === "waiting" && h("p", "faint", `${activity(child)}.`),
      Boolean(child.comment) && h("div", child.status === "failed" ? "callout bad" : "", comment(child.comment)),
      changes(child.changes),
    ]);
    return { job: child.minion_job, status: child.status };
  });
}

/**
 * @param {HTMLElement} place
 * @param {ChildAddress} address
 * @param {AbortSignal} signal
 */
export function showWave(place, { jid, position, index }, signal) {
  showChild(place, signal, async (summary) => {
    const step = await api.step(jid, position, signal);
    const wave = step.waves?.[index] ?? { status: "pending", job: "", minions: [] };
    redraw(summary, wave, () => [
      facts({
        Status: badge(wave.status),
        Wave: String(index + 1),
        Minions: !wave.job && paged(h("div", "links"), wave.minions, 50, (id) => h("code", "", id)),
      }),
    ]);
    return wave;
  });
}
