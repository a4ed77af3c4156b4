// The requests that the pages of rules make, and the shapes of their answers.

import { ask, path } from "../lib/api.js";

/** @typedef {{file: string, line: number, cause: string}} Cause */
/** @typedef {{count: number, causes: Cause[]}} Problems */

/**
 * @typedef {object} Pause The master's own has no rule.
 * @property {string} rule
 * @property {string} key
 * @property {"paused" | "muted"} state
 * @property {string} user
 * @property {string} reason
 * @property {string} since
 * @property {string} until
 * @property {{reactions: number}} held
 * @property {string} version
 */

/** @typedef {import("../lib/types.js").Rule & {state: string, pauses: Pause[], decisions: Record<string, number>, shadow?: boolean}} Rule */

/**
 * @typedef {object} FailedReaction
 * @property {number} reaction
 * @property {string} rule
 * @property {boolean} in_force whether the rule still is
 * @property {string} tag
 * @property {number} seq
 * @property {number} item
 * @property {string} time
 * @property {number} parts how many failed, of which the first are in causes
 * @property {Cause[]} causes
 */

/** @typedef {{reaction: number, time: string, key: string, tag: string, seq: number, item?: number, waits_for: "turn" | "resume"}} Queued */
/** @typedef {{reason: string, time: string} & Partial<Record<"tag" | "key" | "user" | "until" | "detail", string> & Record<"seq" | "item" | "items" | "by", number>>} Decision */

/**
 * @template Row
 * @typedef {{rows: Row[], next: number}} Page The latest row comes first. Next is the following page's "before", or 0.
 */

/** @type {(signal: AbortSignal) => Promise<Rule[]>} */
export const rules = (signal) => ask("console/api/rules", { signal });

/** @type {(signal: AbortSignal) => Promise<{refused: Problems, broken: Problems}>} */
export const problems = (signal) => ask("console/api/rules/problems", { signal });

/** @type {(query: {rule: string, text: string, before?: number, limit: number}, signal: AbortSignal) => Promise<Page<FailedReaction>>} */
export const failures = (query, signal) => ask("console/api/rules/failures", { query, signal });

/** @type {(id: number, signal: AbortSignal) => Promise<{retry: number, status: "waiting" | "held" | "failed" | "ended", causes: Cause[]}>} */
export const retryOutcome = (id, signal) => ask(path`console/api/rules/failures/${id}/retry`, { signal });

/** @type {(reactions: number[]) => Promise<number>} */
export const dismiss = async (reactions) => (await ask("reactions/dismiss", { body: { reactions } })).dismissed;

/** @type {(query: {rule: string, reason: string, before?: number, limit: number}, signal: AbortSignal) => Promise<Page<Decision>>} */
export const decisions = (query, signal) => ask("console/api/rules/decisions", { query, signal });

/** @type {(rule: string, query: {key: string, limit: number}, signal: AbortSignal) => Promise<Queued[]>} */
export const queue = (rule, query, signal) => ask(path`rules/${rule}/queue`, { query, signal });

/** @type {(rule: string, verb: "pause" | "mute" | "resume" | "drop", body: object) => Promise<{dropped: number, comment: string}>} */
export const steer = (rule, verb, body) => ask(path`rules/${rule}/${verb}`, { body });
