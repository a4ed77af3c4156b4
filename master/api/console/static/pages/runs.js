// The list of runs.

import * as api from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { href, remember } from "../lib/route.js";
import { titleOf } from "../run/steps.js";
import { choice, pageHead, table } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";
import { badge, look } from "../ui/status.js";
import { since, span } from "../ui/times.js";

const statuses = ["", "running", "waiting", "paused", "failed", "succeeded", "cancelled"];
const [page, most] = [50, 1000];

/** @param {import("../lib/route.js").Visit} visit */
export function runsPage({ query, signal }) {
  let status = statuses.find((name) => name === query.get("status")) ?? "";
  let limit = page;
  const [choices, foot, place] = [h("div", "choices"), h("div"), h("section", "card")];
  const runs = table("runs", ["Status", "Orchestration", "Run", "By", "Started", "Duration#"]);

  const drawChoices = () =>
    redraw(choices, status, () =>
      statuses.map((name) => {
        const onclick = () => {
          [status, limit] = [name, page];
          remember({ status });
          drawChoices();
          refresh();
        };
        return choice(name === status, onclick, name ? look(name).label : "All");
      }),
    );
  const older = () => {
    limit += page;
    refresh();
  };
  const refresh = live(place, [runs.element, foot], signal, async () => {
    const asked = { status, limit };
    const found = await api.runs(asked, signal);
    runs.element.hidden = found.length === 0;
    syncRows(runs.body, "tr", found, (run) => run.jid, row);
    const more = found.length === asked.limit && limit < most;
    redraw(foot, [found.length > 0, asked.status, more], () => [
      more && h("button", { class: "more", type: "button", onclick: older }, "Show older runs"),
      found.length === 0 && noRuns(asked.status),
    ]);
    return 1500;
  });
  drawChoices();
  return h("div", "page", pageHead("Runs", choices), place);
}

/** @param {import("../lib/types.js").RunHead} run */
function row(run) {
  const link = h("a", { class: "row-link", href: href(`runs/${run.jid}`) }, titleOf(run));
  return [
    h("td", "", badge(run.status)),
    h("td", "grow", link, run.test && h("span", "badge change", "Dry run")),
    h("td", "mono faint", run.jid),
    h("td", "", run.user),
    h("td", "faint", since(run.started)),
    h("td", "numeric", span(run.started, run.ended)),
  ];
}

/** @param {string} status */
function noRuns(status) {
  if (status) {
    return empty("filter", `No ${status} runs`, "Runs appear here as soon as they have this status.");
  }
  return empty("runs", "No runs yet", "Start an orchestration, and watch its steps here.", command("natron run state.orch deploy"));
}
