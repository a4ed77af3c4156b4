// A minion's grains as the master has them now, and since when.

import * as api from "../lib/api.js";
import { h, redraw } from "../lib/dom.js";
import { count, dateTime, preview } from "../lib/format.js";
import { actionButton, copyButton } from "../ui/actions.js";
import { asJSON, dataTree } from "../ui/data.js";
import { facts, searchBox } from "../ui/parts.js";
import { live } from "../ui/states.js";
import { since } from "../ui/times.js";

const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export function grainsView(id, signal) {
  /** @type {Record<string, unknown>} */
  let grains = {};
  const [place, summary, age, button, tree] = [h("div", "grains"), h("div"), h("p", "faint"), h("div"), h("div")];
  const draw = () => {
    const wanted = search.input.value.trim().toLowerCase();
    const all = Object.entries(grains).sort(([a], [b]) => byName(a, b));
    const found = all.filter(([name, value]) => `${name} ${preview(value, 2000)}`.toLowerCase().includes(wanted));
    const none = all.length ? "No grain has such a name or value." : "This minion has not reported its grains.";
    redraw(tree, [found, none], () => [found.length ? dataTree(Object.fromEntries(found)) : h("p", "faint", none)]);
  };
  const search = searchBox("search", "Find a grain", { oninput: draw });
  const copy = copyButton(() => asJSON(grains));
  const content = [summary, h("div", "grains-age", age, button), h("div", "grains-tools", search.element, copy), tree];
  const refresh = live(place, content, signal, async () => {
    const stored = await api.grains(id, signal);
    grains = stored.grains;
    redraw(summary, [grains.kernelrelease, grains.num_cpus, grains.mem_total], () => [machine(grains)]);
    redraw(age, stored.since, () => [...ageOf(stored.since), "The minion reports them when it connects or refreshes them."]);
    redraw(button, stored.may_refresh, () => [
      actionButton({
        label: "Refresh",
        subject: `the grains of ${id}`,
        icon: "retry",
        allowed: stored.may_refresh,
        act: () => api.refreshGrains(id).then(() => `${id} has gathered its grains again.`),
        after: () => refresh(),
      }),
    ]);
    draw();
    return 2000;
  });
  return place;
}

/** @param {number} time */
function ageOf(time) {
  return time
    ? ["Last changed ", since(time), ", at ", h("span", "number", dateTime(time)), ". "]
    : ["It is not known when these last changed. "];
}

/** @param {Record<string, unknown>} grains */
function machine({ kernelrelease: kernel, num_cpus: cpus, mem_total: memory }) {
  return facts({
    Kernel: kernel !== undefined && preview(kernel, 60),
    Processors: typeof cpus === "number" && count(cpus),
    Memory: typeof memory === "number" && `${(memory / 1024).toFixed(1)} GiB`,
  });
}
