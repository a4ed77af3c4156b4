// Says that an edit of the rules is refused, or that a file of theirs is broken, for as long as that is so.

import { Refusal } from "../lib/api.js";
import { fill, h, redraw } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { icon } from "../ui/icons.js";
import { paged } from "../ui/parts.js";
import { explain } from "../ui/states.js";
import { causeBlock } from "./parts.js";
import * as requests from "./requests.js";

const [causesOfPage, pause] = [3, 2000];

/** @param {AbortSignal} signal */
export function problemsBox(signal) {
  const box = h("div", { class: "stack problems", role: "alert" });
  const load = async () => {
    const { refused, broken } = await requests.problems(signal);
    redraw(box, [refused, broken], () => [
      callout(refused, "The latest edit of the rules is refused", "The earlier rules stay in force until it is mended."),
      callout(broken, "A reaction file is missing or broken", "Reactions that use it fail until it is mended."),
    ]);
    return pause;
  };
  poll(signal, load, (error) => {
    if (error instanceof Refusal && error.status === 403) {
      fill(box);
      return Number.POSITIVE_INFINITY;
    }
    if (!(error instanceof Refusal && error.transient)) {
      redraw(box, explain(error), () => [h("p", "callout wait", `The rules' files could not be checked. ${explain(error)}`)]);
    }
    return pause;
  });
  return box;
}

/**
 * @param {import("./requests.js").Problems} problems
 * @param {string} title
 * @param {string} text
 */
function callout({ count: total, causes }, title, text) {
  const cut = total > causes.length && `These are the first ${count(causes.length)} of ${count(total)}; natron rules check lists all.`;
  return (
    total > 0 &&
    h(
      "section",
      "callout bad",
      h("p", "problem-head", icon("warning"), h("strong", "", title), h("span", "", text)),
      paged(h("div", "stack"), causes, causesOfPage, causeBlock),
      cut && h("p", "", cut),
    )
  );
}
