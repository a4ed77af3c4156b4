// Every step that waits for approval, in all runs.

import * as api from "../lib/api.js";
import { h, redraw, syncRows } from "../lib/dom.js";
import { clip, count, preview } from "../lib/format.js";
import { href } from "../lib/route.js";
import { Steering } from "../run/steering.js";
import { statusOf, titleOf } from "../run/steps.js";
import { waitFacts } from "../run/waits.js";
import { facts, pageHead } from "../ui/parts.js";
import { empty, live } from "../ui/states.js";
import { badge } from "../ui/status.js";
import { span } from "../ui/times.js";

/** @typedef {{run: import("../lib/types.js").Run, step: import("../lib/types.js").Step}} Approval */

/** @param {import("../lib/route.js").Visit} visit */
export function approvalsPage({ signal, session }) {
  const [list, foot, place] = [h("ul", "approvals"), h("div"), h("section", "card")];
  const keyOf = (/** @type {Approval} */ { run, step }) => `${run.jid} ${step.address} ${step.version}`;
  const refresh = live(place, [list, foot], signal, async () => {
    const { runs, total } = await api.approvals(signal);
    // A new approval goes to the end, and so moves no button.
    const waiting = runs.flatMap((run) => run.steps.map((step) => ({ run: shownOf(run), step })));
    waiting.sort((a, b) => a.step.started - b.step.started);
    syncRows(list, "li", waiting, keyOf, (approval) => row(approval, new Steering(approval.run.jid, session, () => refresh())));
    redraw(foot, [waiting.length, total], () => [
      total === 0 && empty("succeeded", "Nothing waits for approval", "A step with natron.approval appears here when its turn comes."),
      total > waiting.length && h("p", "aside", `These are ${count(waiting.length)} of ${count(total)}, from the oldest runs.`),
    ]);
    return 1000;
  });
  return h("div", "page", pageHead("Approvals"), place);
}

/**
 * Leaves out what changes while a step waits and is not shown, so that its row is not drawn anew.
 * @param {Approval["run"]} run
 */
const shownOf = (run) => ({ ...run, steps: [], status: run.status === "paused" ? "paused" : "waiting" });

/**
 * @param {Approval} approval
 * @param {Steering} steering
 */
function row({ run, step }, steering) {
  const status = statusOf(run);
  const about = facts({
    Run: h("span", "", h("a", { href: href(`runs/${run.jid}`), title: run.jid }, titleOf(run)), status !== "waiting" && badge(status)),
    "Part of": run.parent && h("a", { class: "mono", href: href(`runs/${run.parent}`) }, run.parent),
    Step: h("code", "", clip(step.address, 200)),
    Item: "item" in step && h("code", "", preview(step.item, 80)),
    Key: run.key && h("code", "", clip(run.key, 80)),
    "Started by": run.user,
    "Has waited": span(step.started, 0),
    ...waitFacts(step.wait, "approval"),
  });
  const question = h("h2", "", preview(step.name ?? step.id, 1000));
  return [h("div", "stack", question, about), h("div", "buttons", ...steering.answers(step))];
}
