// Jobs as the rows of a table.

import { h, syncRows } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { href } from "../lib/route.js";
import { table } from "../ui/parts.js";
import { badge } from "../ui/status.js";
import { span } from "../ui/times.js";

/** @typedef {import("../lib/types.js").JobHead} JobHead */

/** @param {JobHead} job */
export function jobBadge({ status }) {
  // It is not known whether such a job went well, so it gets no sign of either.
  return status === "ended" ? h("span", "badge idle", "Ended") : badge(status);
}

export function jobTable() {
  const { element, body } = table("jobs", ["Status", "Function", "Target", "Job", "By", "Started", "Duration#"]);
  const show = (/** @type {JobHead[]} */ jobs) => {
    element.hidden = jobs.length === 0;
    syncRows(body, "tr", jobs, (job) => job.jid, row);
  };
  return { element, show };
}

/** @param {JobHead} job */
function row(job) {
  const link = h("a", { class: "row-link", href: href(`jobs/${job.jid}`) }, job.function);
  const size = job.ended ? count(job.targets) : `${count(job.answered)} of ${count(job.targets)}`;
  const target = job.kind === "local" ? [job.target, job.targets > 1 && h("span", "faint", ` (${size})`)] : [h("span", "faint", "master")];
  return [
    h("td", "", jobBadge(job)),
    h("td", "job-call", link, h("span", "mono faint", job.arguments)),
    h("td", "job-target", ...target),
    h("td", "mono faint", job.jid),
    h("td", "job-user", job.user),
    h("td", "number faint", dateTime(job.started)),
    h("td", "numeric", span(job.started, job.ended)),
  ];
}
