// One job, live: what was asked for, by whom, and each minion's verdict.

import { jobBadge } from "../job/table.js";
import * as api from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { clip, count, dateTime, preview } from "../lib/format.js";
import { href, minionHref, ruleHref } from "../lib/route.js";
import { MinionResults } from "../run/minions.js";
import { returned } from "../run/result.js";
import { dataTree, isFilled } from "../ui/data.js";
import { icon } from "../ui/icons.js";
import { cardHead, facts } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { span } from "../ui/times.js";

/** @typedef {import("../lib/types.js").Job} Job */
/** @typedef {import("../lib/types.js").JobOrder} JobOrder */

/** @param {import("../lib/route.js").Visit} visit */
export function jobPage({ subject: jid, signal, session }) {
  const [title, summary, asked, results] = [h("div", "run-title"), h("div", "run-facts"), h("div", "stack"), h("div")];
  const place = h("div", "run job");
  /** @type {JobOrder | undefined} It never changes, and is fetched once. */
  let known;
  live(place, [h("header", "page-head", title), summary, asked, results], signal, async () => {
    const job = await api.job(jid, Boolean(known), signal);
    known ??= job.order;
    const order = /** @type {JobOrder} */ (known);
    document.title = `${job.function}: ${job.status} · Natron`;
    redraw(title, job.status, () => [h("h1", "", job.function), jobBadge(job)]);
    redraw(summary, [job.ended, job.answered, job.is_run], () => [jobFacts(job, order, session)]);
    redraw(asked, jid, () => orderCards(order));
    if (job.kind === "local") {
      redraw(results, jid, () => [h("section", "card", cardHead("Minions"), new MinionResults(jid, signal).element)]);
    } else {
      redraw(results, job.answered, () => [h("section", "card", cardHead("Result"), masterResult(job, signal))]);
    }
    return job.ended ? Number.POSITIVE_INFINITY : 500;
  });
  const crumbs = h(
    "nav",
    { class: "crumbs", "aria-label": "Path" },
    h("a", { href: href("jobs") }, "Jobs"),
    icon("chevron"),
    h("span", "mono", clip(jid, 40)),
  );
  return h("div", "page", crumbs, place);
}

/**
 * A link leads only where the user may look.
 * @param {Job} job
 * @param {JobOrder} order
 * @param {import("../lib/types.js").Session} session
 */
function jobFacts(job, order, { may }) {
  const local = job.kind === "local";
  const runLink = (/** @type {string} */ id) => h("a", { class: "mono", href: href(`runs/${id}`) }, id);
  const own = local && job.user === `minion:${job.target}`;
  return facts({
    Target: local ? h("code", "", preview(order.tgt, 300)) : "The master",
    "Target type": local && order.tgt_type,
    Verdicts: local && `${count(job.answered)} of ${count(job.targets)}`,
    Batch: order.batch,
    By: own ? h("a", { href: minionHref(job.target) }, job.user) : job.user,
    Started: h("span", "number", dateTime(job.started)),
    Duration: span(job.started, job.ended),
    "Its run": job.is_run && runLink(job.jid),
    "Step of the run": order.run && runLink(order.run),
    Rule: order.rule && (may.rules ? h("a", { href: ruleHref(order.rule) }, order.rule) : order.rule),
    Schedule: order.schedule,
    Cause: may.events && h("a", { href: href("events", { open: job.jid }) }, "Trace"),
  });
}

/** @param {JobOrder} order */
function orderCards({ arg, kwarg, metadata, unknown }) {
  const card = (/** @type {string} */ title, /** @type {unknown[]} */ ...values) =>
    values.some(isFilled) && h("section", "card", cardHead(title), h("div", "job-body", ...values.filter(isFilled).map(dataTree)));
  return [
    unknown.length > 0 && h("p", "callout wait", `No accepted key had these ids, so they were not sent the job: ${preview(unknown, 1000)}`),
    card("Arguments", arg, kwarg),
    card("Metadata", metadata),
  ];
}

/**
 * @param {Job} job one that runs on the master
 * @param {AbortSignal} signal
 */
function masterResult(job, signal) {
  if (!job.answered) {
    return h("p", "aside", job.status === "waiting" ? "It waits for a free slot on the master." : "It has not returned yet.");
  }
  const [place, result] = [h("div", "job-body"), h("div")];
  live(place, [result], signal, async () => {
    const verdict = await api.masterVerdict(job.jid, signal);
    fill(result, returned(verdict.return), verdict.retcode !== 0 && h("p", "exit-code", `Exit code ${verdict.retcode}`));
    return Number.POSITIVE_INFINITY;
  });
  return place;
}
