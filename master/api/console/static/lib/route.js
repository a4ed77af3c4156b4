// The console's own addresses. They live in the fragment, as #/runs/JID?step=2, which no server is sent.

/** @typedef {Record<string, string | number | undefined>} Query */

/**
 * @typedef {object} Visit What a page is given.
 * @property {string} subject what follows the page's name in the path
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal ends when the page is left
 * @property {import("./types.js").Session} session
 */

/** @param {Query} query */
export function queryText(query) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/**
 * @param {string} path
 * @param {Query} [query]
 */
export const href = (path, query = {}) => `#/${path}${queryText(query)}`;

/** @param {string} id */
export const minionHref = (id) => href(`minions/${encodeURIComponent(id)}`);

/** @param {string} name */
export const ruleHref = (name) => href(`rules/${encodeURIComponent(name)}`);

export function current() {
  const [, page = "", subject = "", query = ""] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page, subject, query: new URLSearchParams(query) };
}

/**
 * Notes a page's state in its address, without a step in the history.
 * @param {Query} changes
 */
export function remember(changes) {
  const { page, subject, query } = current();
  history.replaceState(null, "", href(subject ? `${page}/${subject}` : page, { ...Object.fromEntries(query), ...changes }));
}
