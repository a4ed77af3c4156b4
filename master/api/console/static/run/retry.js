// The choices of a retry.

import { h } from "../lib/dom.js";

/**
 * Returns the controls, and what reads them as the arguments of orch.retry.
 * @param {import("../lib/types.js").Step[]} steps
 */
export function retryChoices(steps) {
  const unfinished = steps.find((step) => ["failed", "cancelled"].includes(step.status));
  const options = steps.map((step) => h("option", { value: step.address, selected: step === unfinished }, step.address));
  const radio = (checked = false) => h("input", { type: "radio", name: "retry", checked });
  const [usual, failedOnly, from] = [radio(true), radio(), radio()];
  const onchange = () => {
    from.checked = true;
  };
  const first = h("select", { "aria-label": "The step to begin from", onchange }, ...options);
  /** @type {(input: HTMLElement, title: string, text: string) => HTMLElement} */
  const option = (input, title, text) => h("label", "", input, h("span", "", h("strong", "", title), h("span", "faint", text)));
  const element = h(
    "div",
    { class: "retry-choices", role: "radiogroup", "aria-label": "What runs again" },
    option(usual, "What did not succeed, and what was undone", "It is refused if a rollback may have undone a step without saying which."),
    option(failedOnly, "Only what did not succeed", "Every step that succeeded is kept, also if a rollback undid it."),
    option(from, "From a step on", "That step and all after it run again, also those that succeeded."),
    first,
  );
  return { element, chosen: () => ({ from: from.checked ? first.value : undefined, failed_only: failedOnly.checked || undefined }) };
}
