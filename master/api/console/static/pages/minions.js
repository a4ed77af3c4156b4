// The minions, whether each is connected, their grains, and the keys that are not accepted.

import * as api from "../lib/api.js";
import { fill, h, redraw, syncRows } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { minionHref, remember } from "../lib/route.js";
import { grainsView } from "../minion/grains.js";
import { refusedKeys } from "../minion/refused.js";
import { actionButton } from "../ui/actions.js";
import { icon } from "../ui/icons.js";
import { List } from "../ui/list.js";
import { cardHead, choice, Drawer, pageHead, searchBox } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";

/** @typedef {import("../lib/types.js").Minion} Minion */
/** @typedef {import("../lib/types.js").PendingKey} PendingKey */

const byName = new Intl.Collator("en", { numeric: true }).compare;
const mostKeys = 100;

/** @type {Record<string, (minion: Minion) => boolean>} */
const presences = { All: () => true, Connected: (minion) => minion.connected, Disconnected: (minion) => !minion.connected };

/** @param {import("../lib/route.js").Visit} visit */
export function minionsPage({ query, signal, session }) {
  /** @type {Minion[]} */
  let minions = [];
  /** @type {PendingKey[]} */
  let keys = [];
  /** @type {import("../lib/types.js").RefusedKey[]} */
  let others = [];
  const refused = refusedKeys();
  let presence = "All";
  const search = searchBox("search", "Find by id, system or address", { oninput: () => draw() });
  const [choices, cover, keyCount, keyRows] = [h("div", "choices"), h("div", "cover"), h("span", "faint"), h("ul", "keys")];
  const pending = h("section", { class: "card pending", hidden: true }, cardHead("Pending keys", keyCount), keyRows);
  const open = (/** @type {string} */ id) => {
    remember({ open: id });
    list.choose(id);
    showGrains(drawer, id);
  };
  /** @type {List<Minion>} */
  const list = new List({ name: "fleet", label: "Minions", signal, key: (minion) => minion.id, render: row, open: ({ id }) => open(id) });
  const drawer = new Drawer("The chosen minion", signal, () => {
    remember({ open: undefined });
    list.choose(undefined);
    list.element.focus();
  });

  const draw = () => {
    const wanted = search.input.value.trim().toLowerCase();
    const matches = (/** @type {string[]} */ ...texts) => texts.some((text) => text.toLowerCase().includes(wanted));
    const found = minions.filter((minion) => presences[presence](minion) && matches(minion.id, minion.os, minion.address));
    list.show(found);
    redraw(cover, [found.length > 0, minions.length > 0], () => [found.length === 0 && noMinions(minions.length > 0)]);
    const sizes = Object.values(presences).map((has) => minions.filter(has).length);
    redraw(choices, [sizes, presence], () =>
      Object.keys(presences).map((name, i) => {
        const onclick = () => {
          presence = name;
          draw();
        };
        return choice(name === presence, onclick, name, h("small", "", count(sizes[i])));
      }),
    );
    refused.show(others.filter((key) => matches(key.id)));
    const asking = keys.filter((key) => matches(key.id));
    pending.hidden = asking.length === 0;
    keyCount.textContent = asking.length > mostKeys ? `The first ${mostKeys} of ${count(asking.length)}` : "";
    const render = (/** @type {PendingKey} */ key) => keyRow(key, session, refresh);
    syncRows(keyRows, "li", asking.slice(0, mostKeys), (key) => key.id, render);
  };
  const headings = h(
    "div",
    { class: "row headings", "aria-hidden": "true" },
    ...["Minion", "Presence", "System", "Address"].map((text) => h("span", "", text)),
  );
  const place = h("section", "card fills fleet-card");
  const refresh = live(place, [headings, list.element, cover], signal, async () => {
    const fleet = await api.fleet(signal);
    [minions, keys] = [fleet.minions.sort((a, b) => byName(a.id, b.id)), fleet.pending];
    others = fleet.refused;
    draw();
    return 3000;
  });
  const first = query.get("open");
  if (first) {
    open(first);
  }
  const head = pageHead("Minions", h("div", "filters", choices, search.element));
  return h("div", "page fills", head, pending, refused.element, h("div", "split", place, drawer.element));
}

/** @param {Minion | PendingKey} minion */
function nameOf({ id, kind }) {
  return h("strong", "", id, kind === "salt" && h("span", "faint", " (salt)"));
}

/** @param {Minion} minion */
function row(minion) {
  const { connected, os, address } = minion;
  return [
    h("span", "", h("a", { class: "minion-link", href: minionHref(minion.id), tabindex: -1 }, nameOf(minion))),
    h(
      "span",
      connected ? "presence" : "presence faint",
      h("i", connected ? "dot good" : "dot off"),
      connected ? "Connected" : "Disconnected",
    ),
    h("span", "", os),
    h("span", "mono faint", address),
  ];
}

/** @param {boolean} filtered */
function noMinions(filtered) {
  if (filtered) {
    return empty("filter", "No minion matches", "Try another word, or show them all.");
  }
  return empty(
    "minions",
    "No minions yet",
    "Start one that names this master, and accept its key when it appears here.",
    command("natron minion"),
  );
}

/**
 * @param {PendingKey} key
 * @param {import("../lib/types.js").Session} session
 * @param {() => void} after
 */
function keyRow(key, session, after) {
  const reject = actionButton({
    label: "Reject",
    subject: key.id,
    version: key.fingerprint,
    weight: "danger",
    allowed: session.may.reject_key,
    ask: { title: `Reject the key of ${key.id}?`, text: "It cannot connect until this key is deleted or accepted.", yes: "Reject the key" },
    act: () => api.decideKey(key, "reject").then(() => `The key of ${key.id} is rejected.`),
    after,
  });
  const call = key.kind === "salt" ? "salt-call" : "natron call";
  const text = `The minion will be sent jobs and its pillar. First compare this fingerprint with what “${call} --local key.finger” prints on it.`;
  const accept = actionButton({
    label: "Accept",
    subject: key.id,
    version: key.fingerprint,
    icon: "check",
    weight: "primary",
    allowed: session.may.accept_key,
    ask: { title: `Accept the key of ${key.id}?`, text, detail: key.fingerprint, yes: "Accept the key" },
    act: () => api.decideKey(key, "accept").then(() => `The key of ${key.id} is accepted.`),
    after,
  });
  const fingerprint = h("span", { class: "mono faint", title: key.fingerprint }, key.fingerprint);
  return [h("span", "mark wait", icon("key")), nameOf(key), fingerprint, h("div", "buttons", reject, accept)];
}

/**
 * @param {Drawer} drawer
 * @param {string} id
 */
function showGrains(drawer, id) {
  const { body, signal } = drawer.open(id);
  const page = h("a", { href: minionHref(id) }, "Open its page: version, jobs and last state result");
  fill(body, h("section", "", page), grainsView(id, signal));
}
