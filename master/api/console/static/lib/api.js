// Every request that the console makes. They all go to the server that the page came from.

import { parse } from "./format.js";
import { queryText } from "./route.js";

/** @import * as T from "./types.js" */

/** The API's root, which root_prefix may have moved. This file is console/lib/api.js below it. */
const root = new URL("../../", import.meta.url);
const requestTimeout = 15_000;
const tokenKey = "natron.token";

/** Announces "reached" and "unreachable" as requests end, and "signedout" when the login has. */
export const link = new EventTarget();

/** An answer other than success. The status is 0 if none came. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
    /** Whether it is the master that is away. */
    this.transient = status === 0 || status >= 502;
  }
}

let skew = 0;

/** Returns the server's time, as far as this machine's clock is seconds away from it. */
export const now = () => Date.now() + skew;

/**
 * Has requests carry a token, or none. It is kept for this tab alone, and not in a cookie, which a browser would also
 * send to other ports of the host.
 * @param {string} token
 */
export function useToken(token) {
  if (token) {
    sessionStorage.setItem(tokenKey, token);
  } else {
    sessionStorage.removeItem(tokenKey);
  }
}

let expectedUser = "";

/**
 * Has the master refuse requests if anybody but this user is signed in. With "" it does not.
 * @param {string} user
 */
export function expectUser(user) {
  expectedUser = user;
}

/** @typedef {{query?: import("./route.js").Query, body?: object, signal?: AbortSignal}} Request With a body it is a POST. */

/**
 * Returns a successful response, whose body has not been read.
 * @param {string} path
 * @param {Request} request
 */
export async function send(path, { query = {}, body, signal }) {
  const token = sessionStorage.getItem(tokenKey);
  const headers = new Headers({ ...(token && { "X-Auth-Token": token }), ...(body && { "Content-Type": "application/json" }) });
  if (expectedUser) {
    headers.set("Natron-Expected-User", encodeURIComponent(expectedUser));
  }
  const options = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), signal };
  const response = await fetch(new URL(path + queryText(query), root), { ...options, mode: "same-origin", redirect: "error" });
  const ahead = Date.parse(response.headers.get("Date") ?? "") + 500 - Date.now();
  skew = Math.abs(ahead) > 3000 ? (Math.abs(ahead - skew) > 3000 ? ahead : skew) : 0;
  if (!response.ok) {
    const answer = await response.json().catch(() => undefined);
    throw new Refusal(response.status, String(answer?.return ?? `the server answered with status ${response.status}`));
  }
  return response;
}

/**
 * @param {string} path
 * @param {Request} [request]
 * @returns {Promise<any>}
 */
export async function ask(path, request = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(requestTimeout), ...(request.signal ? [request.signal] : [])]);
  try {
    const text = await (await send(path, { ...request, signal })).text();
    link.dispatchEvent(new Event("reached"));
    return parse(text).return;
  } catch (error) {
    request.signal?.throwIfAborted();
    const unknown = request.body ? ", so it is not known whether this was done" : "";
    const refusal = error instanceof Refusal ? error : new Refusal(0, `the master did not answer${unknown}`);
    link.dispatchEvent(new Event(refusal.transient ? "unreachable" : "reached"));
    if (refusal.status === 401) {
      link.dispatchEvent(new Event("signedout"));
    }
    throw refusal;
  }
}

/**
 * Makes a path whose inserted values are each one segment.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** @param {string | null} stamp */
const timeOf = (stamp) => (stamp ? Date.parse(stamp) : 0);

/** @param {any} timed a run or a step */
const withTimes = (timed) => ({ ...timed, started: timeOf(timed.started), ended: timeOf(timed.ended) });

/** @type {() => Promise<T.LoginMethods>} */
export const loginMethods = () => ask("login/methods");

/** @type {(credentials: {eauth: string, username: string, password: string}) => Promise<unknown>} */
export const login = (body) => ask("login", { body });

export const logout = () => ask("logout", { body: {} });

/** @type {() => Promise<T.Session>} */
export const session = () => ask("console/api/session");

/** @type {(signal: AbortSignal) => Promise<T.MasterPause | null>} */
export const masterPause = (signal) => ask("console/api/pause", { signal });

/** @type {(reason: string) => Promise<unknown>} */
export const pauseMaster = (reason) => ask("pause", { body: { reason, if_version: "none" } });

/** @type {(pause: T.MasterPause, drop: boolean) => Promise<unknown>} */
export const resumeMaster = ({ version }, drop) => ask("resume", { body: { drop, if_version: version } });

/** @type {(signal: AbortSignal) => Promise<number>} */
export const position = (signal) => ask("console/api/position", { signal });

/** @type {(query: import("./search.js").Filter & {before?: number, limit: number}, signal: AbortSignal) => Promise<T.Found>} */
export const searchEvents = (query, signal) => ask("console/api/events/search", { query, signal });

/** @type {(seq: string, signal: AbortSignal) => Promise<T.Logged>} */
export const event = (seq, signal) => ask(path`console/api/events/${seq}`, { signal });

/** @type {(subject: string, signal: AbortSignal) => Promise<T.Link[]>} */
export async function causes(subject, signal) {
  const links = await ask(path`console/api/causes/${subject}`, { signal });
  return links.map((/** @type {any} */ one) => ({ ...one, time: timeOf(one.time) }));
}

/** @type {(query: import("./route.js").Query, signal: AbortSignal) => Promise<T.RunPage>} */
export async function runs(query, signal) {
  const page = await ask("console/api/runs/search", { query, signal });
  return { runs: page.runs.map(withTimes), next: page.next, reached: timeOf(page.reached) };
}

/** @type {(run: any) => T.Run} */
const runWithTimes = (run) => ({ ...withTimes(run), steps: run.steps.map(withTimes) });

/** @type {(signal: AbortSignal) => Promise<{runs: T.Run[], total: number}>} */
export async function approvals(signal) {
  const found = await ask("console/api/runs/approvals", { signal });
  return { runs: found.runs.map(runWithTimes), total: found.total };
}

/** @type {(jid: string, brief: boolean, signal: AbortSignal) => Promise<T.Run>} */
export async function run(jid, brief, signal) {
  const found = await ask(path`console/api/runs/${jid}`, { query: { brief: brief ? "true" : undefined }, signal });
  return runWithTimes(found);
}

/** @type {(jid: string, position: number, signal: AbortSignal) => Promise<T.StepDetail>} */
export const step = async (jid, position, signal) => withTimes(await ask(path`console/api/runs/${jid}/steps/${position}`, { signal }));

/** @type {(jid: string, position: number, query: {status?: string, skip?: number}, signal: AbortSignal) => Promise<T.ItemPage>} */
export const itemPage = (jid, position, query, signal) => ask(path`console/api/runs/${jid}/steps/${position}/items`, { query, signal });

/** @type {(jid: string, position: number, index: number, signal: AbortSignal) => Promise<T.StepDetail & {item: unknown}>} */
export const item = async (jid, position, index, signal) =>
  withTimes(await ask(path`console/api/runs/${jid}/steps/${position}/items`, { query: { index }, signal }));

/**
 * The version is that of the step which is answered, or else of the run, as it was shown. The master refuses any other.
 * @type {(jid: string, verb: T.Verb, body: {if_version: string, step?: string, comment?: string, from?: string, failed_only?: boolean}) => Promise<unknown>}
 */
export const steer = (jid, verb, body) => ask(path`runs/${jid}/${verb}`, { body });

/** @type {(jid: string, have: number, signal: AbortSignal) => Promise<{targets: string[], next: {minion: string, status: string}[], more: boolean, running: string[]}>} */
export const outcomes = (jid, have, signal) => ask(path`console/api/jobs/${jid}/outcomes`, { query: { have: have || undefined }, signal });

/** @type {(jid: string, minion: string, signal: AbortSignal) => Promise<{return: unknown, retcode: number, verdict: string}>} */
export const verdict = (jid, minion, signal) => ask(path`console/api/jobs/${jid}/returns/${minion}`, { signal });

/** @type {(id: number) => Promise<number>} */
export const retryReaction = async (id) => (await ask(path`reactions/${id}/retry`, { query: { exact: "true" }, body: {} })).retry;

/** @type {(event: {tag: string, minion: string, data: string}, signal: AbortSignal) => Promise<T.TrialRow[]>} */
export const tryEvent = (body, signal) => ask("console/api/trials", { body, signal });

/** @type {(signal: AbortSignal) => Promise<{minions: T.Minion[], pending: T.PendingKey[], refused: T.RefusedKey[]}>} */
export const fleet = (signal) => ask("console/api/minions", { signal });

/** @type {(id: string, signal: AbortSignal) => Promise<T.Minion & {version: string}>} */
export const minion = (id, signal) => ask(path`console/api/minions/${id}`, { signal });

/** @type {(id: string, signal: AbortSignal) => Promise<{grains: Record<string, unknown>, since: number, may_refresh: boolean}>} */
export async function grains(id, signal) {
  const stored = await ask(path`console/api/minions/${id}/grains`, { signal });
  return { ...stored, since: timeOf(stored.since) };
}

/** @type {(id: string) => Promise<string>} */
export const refreshGrains = (id) => ask(path`console/api/minions/${id}/grains/refresh`, { body: {} });

/** @type {(query: import("./route.js").Query, signal: AbortSignal) => Promise<T.FoundJobs>} */
export async function jobs(query, signal) {
  const found = await ask("console/api/jobs", { query, signal });
  return { ...found, jobs: found.jobs.map(withTimes), reached: timeOf(found.reached) };
}

/** @type {(jid: string, brief: boolean, signal: AbortSignal) => Promise<T.Job>} */
export const job = async (jid, brief, signal) =>
  withTimes(await ask(path`console/api/jobs/${jid}`, { query: { brief: brief ? "true" : undefined }, signal }));

/** @type {(jid: string, signal: AbortSignal) => ReturnType<typeof verdict>} */
export const masterVerdict = (jid, signal) => ask(path`console/api/jobs/${jid}/return`, { signal });

/** @type {(key: T.PendingKey, verb: "accept" | "reject") => Promise<unknown>} */
export const decideKey = ({ id, pub }, verb) => ask(path`console/api/keys/${id}/${verb}`, { body: { pub } });
