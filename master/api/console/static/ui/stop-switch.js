// The pause of the whole master: the button that begins it, and the banner that says so on every page.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { dateTime, plural } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { actionButton } from "./actions.js";
import { icon } from "./icons.js";
import { field } from "./parts.js";
import { since } from "./times.js";

/** @import { Held, MasterPause, Session } from "../lib/types.js" */

const pollInterval = 2000;

/** @param {Held} held */
function heldText({ reactions, runs, scheduled_jobs, thorium_actions }) {
  const counts = { reaction: reactions, run: runs, "scheduled job": scheduled_jobs, "Thorium action": thorium_actions };
  const some = Object.entries(counts).filter(([, n]) => n > 0);
  return some.length ? `Held: ${some.map(([noun, n]) => plural(n, noun)).join(", ")}.` : "Nothing is held yet.";
}

/** @param {MasterPause} pause */
function description(pause) {
  const began = Date.parse(pause.since);
  return [
    h("strong", "", "The master is paused", pause.reason && `: ${pause.reason}`),
    h("span", "", `By ${pause.user}, since ${dateTime(began)} (`, since(began), `). ${heldText(pause.held)}`),
  ];
}

/** @param {() => void} after */
function pauseButton(after) {
  const reason = h("input", { name: "reason", maxlength: 500, autocomplete: "off", placeholder: "For whoever finds it paused" });
  const text =
    "Every reaction, scheduled job, Thorium action and run is held until somebody resumes. " +
    "Jobs that have begun go on, events are still stored, and commands still work.";
  return actionButton({
    label: "Stop all",
    icon: "paused",
    weight: "danger",
    allowed: true,
    ask: { title: "Pause the whole master?", text, fields: [field("Reason", reason)], yes: "Pause the master" },
    act: () => api.pauseMaster(reason.value).then(() => "The master is paused."),
    after,
  });
}

/**
 * @param {MasterPause} pause
 * @param {boolean} allowed
 * @param {() => void} after
 */
function resumeButton(pause, allowed, after) {
  const drop = h("input", { name: "drop", type: "checkbox" });
  const choice = h("label", "tick", drop, "Drop the held reactions, scheduled jobs and Thorium actions. Runs still go on.");
  const button = actionButton({
    label: "Resume all",
    version: pause.version,
    icon: "play",
    allowed,
    ask: { title: "Resume the master?", text: "What the pause has held starts now.", fields: [choice], yes: "Resume the master" },
    act: () => api.resumeMaster(pause, drop.checked).then(() => "The master is resumed."),
    after,
  });
  // A tick from a question that was left must not carry over to the next.
  button.addEventListener("click", () => {
    drop.checked = false;
  });
  return button;
}

/**
 * @param {Session} session
 * @param {AbortSignal} signal
 */
export function stopSwitch({ may }, signal) {
  const [place, words, answer] = [h("div", "stop-switch"), h("p"), h("div")];
  const banner = h("div", { class: "stopped wait", role: "status", hidden: true }, icon("paused"), words, answer);
  const load = async () => {
    const pause = await api.masterPause(signal);
    banner.hidden = !pause;
    redraw(words, pause, () => (pause ? description(pause) : []));
    redraw(answer, pause?.version ?? "", () => [pause && resumeButton(pause, may.resume_all, refresh)]);
    redraw(place, !pause, () => [!pause && may.pause_all && pauseButton(refresh)]);
    return pollInterval;
  };
  const refresh = poll(signal, load, () => pollInterval);
  return { place, banner };
}
