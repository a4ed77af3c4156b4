// A rule's pauses and mutes, and the form that begins one.

import { h, redraw, syncRows } from "../lib/dom.js";
import { count, dateTime, plural } from "../lib/format.js";
import { actionButton } from "../ui/actions.js";
import { cardHead, field } from "../ui/parts.js";
import { since } from "../ui/times.js";
import { isBreaker } from "./parts.js";
import * as requests from "./requests.js";

/** @import {Pause, Rule} from "./requests.js" */
/** @import {Session} from "../lib/types.js" */

const mostPauses = 50;

/**
 * @param {string} rule
 * @param {string} key
 */
export const scopeText = (rule, key) => (key ? `the key ${key} of ${rule}` : `the rule ${rule}`);

/**
 * @param {Session} session
 * @param {() => void} after
 */
export function pausesCard(session, after) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const inputs = {
    key: h("input", { ...plain, class: "mono", name: "key", placeholder: "The whole rule" }),
    for: h("input", { ...plain, name: "for", placeholder: "No end, or 30m" }),
    reason: h("input", { autocomplete: "off", name: "reason", maxlength: 500, placeholder: "For whoever finds it so" }),
  };
  const [list, cut, buttons] = [h("ul", "pauses"), h("div"), h("div", "buttons")];
  /** @type {Rule} */
  let shown;
  const drawButtons = () => {
    const key = inputs.key.value.trim();
    const present = shown.pauses.find((pause) => pause.rule && pause.key === key);
    /** @type {(verb: "pause" | "mute") => () => Promise<string>} */
    const begin = (verb) => async () => {
      const given = Object.entries(inputs).map(([name, input]) => [name, input.value.trim() || undefined]);
      const { dropped } = await requests.steer(shown.rule, verb, {
        ...Object.fromEntries(given),
        key: key || undefined,
        if_version: present?.version ?? "none",
      });
      for (const input of Object.values(inputs)) {
        input.value = "";
      }
      drawButtons();
      return `${verb === "mute" ? "Muted" : "Paused"} ${scopeText(shown.rule, key)}.${droppedText(dropped)}`;
    };
    const subject = scopeText(shown.rule, key);
    const text = "Its reactions are dropped, also those that wait now. Resuming does not bring them back.";
    const ask = { title: `Mute ${subject}?`, text, yes: "Mute it" };
    redraw(buttons, [key, present?.version], () => [
      actionButton({ label: "Pause", subject, icon: "pause", allowed: session.may.pause_rule, act: begin("pause"), after }),
      actionButton({
        label: "Mute",
        subject,
        icon: "blocked",
        weight: "danger",
        allowed: session.may.mute_rule,
        ask,
        act: begin("mute"),
        after,
      }),
      h("span", "faint", "A pause holds reactions, and a mute drops them."),
    ]);
  };
  inputs.key.addEventListener("input", drawButtons);
  const form = h(
    "div",
    "stack padded",
    h("div", "pair even", field("Key", inputs.key), field("For", inputs.for)),
    field("Reason", inputs.reason),
    buttons,
  );
  const show = (/** @type {Rule} */ rule) => {
    shown = rule;
    const keys = rule.pauses.filter((pause) => pause.key).length;
    const rows = rule.pauses.slice(0, mostPauses).map((pause) => ({ ...pause, keys: pause.key ? 0 : keys }));
    syncRows(
      list,
      "li",
      rows,
      (pause) => pause.version,
      (pause) => [pauseText(pause), pause.rule && resumeButtons(pause, session, after)],
    );
    const left = rule.pauses.length - rows.length;
    redraw(cut, left, () => [left > 0 && h("p", "aside", `${count(left)} more; natron status lists all.`)]);
    drawButtons();
  };
  return { show, element: h("section", "card", cardHead("Pause or mute"), list, cut, form) };
}

/** @param {number} dropped */
export const droppedText = (dropped) => (dropped ? ` Dropped ${plural(dropped, "reaction")}.` : "");

/** @param {Pause} pause */
function pauseText(pause) {
  const subject = pause.rule ? (pause.key ? `The key ${pause.key}` : "The rule") : "The master";
  const title = isBreaker(pause) ? "Its breaker has paused the rule" : `${subject} is ${pause.state} by ${pause.user}`;
  const until = pause.until ? `, until ${dateTime(Date.parse(pause.until))}` : ", until it is resumed";
  const held = pause.state === "paused" && ` It holds ${plural(pause.held.reactions, "reaction")}${pause.rule ? "" : " of all rules"}.`;
  return h(
    "div",
    `callout ${isBreaker(pause) ? "bad" : "wait"}`,
    h("strong", "", title),
    pause.reason && h("p", "", pause.reason),
    h("p", "faint", "Began ", since(Date.parse(pause.since)), `${until}.`, held),
  );
}

/**
 * @param {Pause & {keys: number}} pause with the number of its rule's keys whose own pauses end with it
 * @param {Session} session
 * @param {() => void} after
 */
function resumeButtons({ rule, key, state, held, version, keys }, session, after) {
  const [subject, allowed] = [scopeText(rule, key), session.may.resume_rule];
  const resume = (/** @type {boolean} */ drop) => async () =>
    (await requests.steer(rule, "resume", { key: key || undefined, drop, if_version: version })).comment;
  const also = keys
    ? ` The pauses and mutes of its keys (${count(keys)}) end too.`
    : key
      ? ""
      : " Any pauses and mutes of its keys end too.";
  const start = { title: `Resume ${subject}?`, text: `The reactions that are held start.${also}`, yes: "Resume it" };
  const drop = { title: `Resume ${subject}, and drop what is held?`, text: `Those reactions never start.${also}`, yes: "Drop and resume" };
  const holds = (state === "paused" && held.reactions > 0) || keys > 0;
  return h(
    "div",
    "buttons",
    actionButton({
      label: "Resume",
      subject,
      icon: "play",
      weight: "primary",
      allowed,
      ask: holds || !key ? start : undefined,
      act: resume(false),
      after,
    }),
    holds && actionButton({ label: "Drop and resume", subject, weight: "danger", allowed, ask: drop, act: resume(true), after }),
  );
}
