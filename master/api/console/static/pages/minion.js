// One minion. Each part is asked for only by a user who has the permission that it needs.

import { JobSearch } from "../job/search.js";
import { jobBadge, jobTable } from "../job/table.js";
import * as api from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clip } from "../lib/format.js";
import { href } from "../lib/route.js";
import { grainsView } from "../minion/grains.js";
import { returned } from "../run/result.js";
import { icon } from "../ui/icons.js";
import { clipName } from "../ui/names.js";
import { cardHead, facts } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { since } from "../ui/times.js";

const recent = 10;

/** @param {string} segment of the address, which may have been typed with a % of its own */
function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** @param {import("../lib/route.js").Visit} visit */
export function minionPage({ subject, signal, session: { may } }) {
  const id = decoded(subject);
  const needs = (/** @type {string} */ permission) => h("p", "aside", `This needs ${permission}.`);
  const card = (/** @type {string} */ title, /** @type {Node} */ body, /** @type {import("../lib/dom.js").Child} */ tool = false) =>
    h("section", { class: "card", "aria-label": title }, cardHead(title, tool), body);
  // The list takes a glob, in which the id's own special characters stand for themselves.
  const all = may.jobs && h("span", "", h("a", { href: href("jobs", { minion: id.replace(/[*?[]/g, "[$&]") }) }, "All its jobs"));
  const events = may.events && h("a", { class: "button", href: href("events", { where: `id == ${JSON.stringify(id)}` }) }, "Its events");
  const presence = h("span");
  const work = h(
    "div",
    "stack",
    card("Last state result", may.jobs ? lastStateResult(id, signal) : needs("@jobs")),
    card("Recent jobs", may.jobs ? recentJobs(id, signal) : needs("@jobs"), all),
  );
  const grains = card(
    "Grains",
    may.read_grains ? grainsView(id, signal) : needs("grains.items on every minion, or the runner cache.grains"),
  );
  return h(
    "div",
    "page minion",
    h(
      "nav",
      { class: "crumbs", "aria-label": "Path" },
      may.minions ? h("a", { href: href("minions") }, "Minions") : "Minions",
      icon("chevron"),
      h("span", "", clipName(id, 40)),
    ),
    h("header", "page-head", h("div", "run-title", h("h1", "", clipName(id, 300)), presence), events),
    may.minions ? about(id, presence, signal) : h("p", "faint", "Its kind, version and presence need the runner manage.present."),
    h("div", "columns", work, grains),
  );
}

/**
 * @param {string} id
 * @param {HTMLElement} presence
 * @param {AbortSignal} signal
 */
function about(id, presence, signal) {
  const [place, summary] = [h("div", "run-facts"), h("div")];
  live(place, [summary], signal, async () => {
    const minion = await api.minion(id, signal).catch((error) => {
      if (error instanceof api.Refusal && error.status === 404) {
        return undefined;
      }
      throw error;
    });
    const [tone, label] = minion?.connected ? ["good", "Connected"] : ["idle", minion ? "Disconnected" : "Not accepted"];
    redraw(presence, label, () => [h("span", `badge ${tone}`, label)]);
    redraw(summary, [minion], () => [
      minion
        ? facts({
            Kind: minion.kind === "salt" ? "Salt's minion" : "Natron's minion",
            Version: minion.version || "Not reported",
            System: minion.os,
            Address: minion.address,
          })
        : h("p", "faint", "No accepted key has this id."),
    ]);
    return 2000;
  });
  return place;
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
function recentJobs(id, signal) {
  const search = new JobSearch({ on: id }, recent, signal);
  const [place, note, jobs] = [h("div"), h("div"), jobTable()];
  live(place, [jobs.element, note], signal, async () => {
    const pause = await search.advance();
    jobs.show(search.jobs);
    const text = search.done ? search.jobs.length === 0 && "No job of this minion is kept." : search.reach;
    redraw(note, text, () => [text && h("p", "aside", text)]);
    return pause;
  });
  return place;
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
function lastStateResult(id, signal) {
  const search = new JobSearch({ on: id, states: "true" }, 1, signal);
  const [place, result] = [h("div"), h("div")];
  let shown = "";
  live(place, [result], signal, async () => {
    const pause = await search.advance();
    const [job] = search.jobs;
    if (!job) {
      fill(result, h("p", "aside", search.done ? "No state result of this minion is kept." : search.reach));
    } else if (job.jid !== shown) {
      const verdict = await api.verdict(job.jid, id, signal);
      const link = h("a", { href: href(`jobs/${job.jid}`) }, clip(`${job.function} ${job.arguments}`, 100));
      const head = h("p", "state-run", jobBadge(job), link, h("span", "faint", since(job.started), job.user && ` by ${job.user}`));
      fill(result, h("div", "job-body", head, returned(verdict.return)));
    }
    shown = job?.jid ?? "";
    return pause;
  });
  return place;
}
