// Asks the master for the children of a step with for_each.

import { Refusal, send } from "../lib/api.js";
import { parse } from "../lib/format.js";

/** @typedef {{item_count?: number, waves?: {status: string, job: string, minions: string[]}[]}} Folded What a step says of its children. */
/** @typedef {{counts: Record<string, number>, items: {index: number, item: string, status: string}[]}} ItemPage */

/**
 * @param {string} jid
 * @param {number} position
 * @param {{status?: string, skip?: number, index?: number}} query
 * @param {AbortSignal} signal
 */
async function askForItems(jid, position, query, signal) {
  try {
    const response = await send(`console/api/runs/${encodeURIComponent(jid)}/steps/${position}/items`, { query, signal });
    return parse(await response.text()).return;
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof Refusal ? error : new Refusal(0, "the master did not answer");
  }
}

/** @type {(jid: string, position: number, query: {status?: string, skip?: number}, signal: AbortSignal) => Promise<ItemPage>} */
export const itemPage = askForItems;

/** @type {(jid: string, position: number, index: number, signal: AbortSignal) => Promise<import("../lib/types.js").StepDetail & {item: unknown}>} */
export async function oneItem(jid, position, index, signal) {
  const child = await askForItems(jid, position, { index }, signal);
  return { ...child, started: Date.parse(child.started) || 0, ended: Date.parse(child.ended) || 0 };
}
