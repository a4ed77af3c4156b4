// The keys that the master has denied or rejected.

import { h, redraw, syncRows } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { disclosure } from "../ui/parts.js";

/** @typedef {import("../lib/types.js").RefusedKey} RefusedKey */

const most = 100;

const kinds = {
  denied: { label: "Denied", tone: "bad", why: "It was offered for an id that has another key." },
  rejected: { label: "Rejected", tone: "idle", why: "It cannot connect until it is deleted or accepted." },
};

export function refusedKeys() {
  const [tally, rows, rest] = [h("span", "faint"), h("ul", "keys"), h("div")];
  const list = disclosure("", [h("h2", "", "Denied and rejected keys"), tally], () => h("div", "", rows, rest));
  const element = h("section", { class: "card refused", hidden: true }, list);
  const show = (/** @type {RefusedKey[]} */ keys) => {
    element.hidden = keys.length === 0;
    const groups = [...Map.groupBy(keys, (key) => key.state)];
    tally.textContent = groups.map(([state, own]) => `${count(own.length)} ${state}`).join(", ");
    syncRows(rows, "li", keys.slice(0, most), (key) => `${key.state} ${key.id}`, row);
    const text = `These are the first ${most} of ${count(keys.length)}. Search for an id to see the others.`;
    redraw(rest, keys.length, () => [keys.length > most && h("p", "aside", text)]);
  };
  return { element, show };
}

/** @param {RefusedKey} key */
function row({ id, state, kind, fingerprint }) {
  const { label, tone, why } = kinds[state];
  return [
    h("span", { class: `badge ${tone}`, title: why }, label),
    h("strong", "", id, kind === "salt" && h("span", "faint", " (salt)")),
    h("span", { class: "mono faint", title: fingerprint }, fingerprint),
  ];
}
