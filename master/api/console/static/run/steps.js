// What several views say of a step.

import { count } from "../lib/format.js";

/** @typedef {import("../lib/types.js").Step} Step */

/** @type {Record<string, string>} */
const waits = {
  approval: "Waits for approval",
  lock: "Waits for a lock",
  event: "Waits for an event",
  retry: "Waits to try again",
  wave: "Waits for its next wave",
};

/**
 * Says what a step is doing, or else what it is.
 * @param {Step} step
 */
export function activity(step) {
  if (step.status === "waiting") {
    return waits[step.waits_for ?? ""] ?? "A nested run waits";
  }
  if (step.status === "running" && step.targets > 1) {
    return `${count(step.answered)} of ${count(step.targets)} answered`;
  }
  return step.function;
}

/**
 * Returns the position of the step that most needs a look, if one does.
 * @param {Step[]} steps
 */
export function mostPressing(steps) {
  const found = ["failed", "waiting", "running"].map((status) => steps.findIndex((step) => step.status === status));
  return found.find((position) => position >= 0);
}

/** @param {import("../lib/types.js").RunHead} run */
export const statusOf = (run) => (run.cancelling ? "cancelling" : run.status);

/** @param {{mods: string[] | null}} run */
export const titleOf = (run) => run.mods?.join(", ") || "Orchestration";
