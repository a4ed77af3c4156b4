// Buttons that change something, the question that comes first, and the notice that follows.

import { link, Refusal } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { explain } from "./states.js";
import { ignoreStrayClicks } from "./stray-clicks.js";

/** Milliseconds for which a notice is shown at least. */
const readingTime = { good: 4000, wait: 4000, bad: 8000 };

export const notices = h("div", { class: "notices", role: "status" });

export const clearNotices = () => notices.replaceChildren();

/**
 * Shows a notice until it has been read and its cause has ended, or until the next action or page.
 * @param {keyof typeof readingTime} tone
 * @param {string} text
 * @param {() => boolean} lasts reports whether the cause does
 */
export function notify(tone, text, lasts = () => false) {
  const close = iconButton("close", "Dismiss", () => notice.remove());
  const notice = h("div", `notice ${tone}`, icon(tone === "good" ? "succeeded" : "warning"), h("p", "", text), close);
  const others = [...notices.children].filter((other) => other.textContent !== text);
  notices.replaceChildren(...others.slice(-2), notice);
  const expire = () => {
    const wanted = document.hidden || notice.matches(":hover") || lasts();
    return notice.isConnected && wanted ? setTimeout(expire, 500) : notice.remove();
  };
  setTimeout(expire, readingTime[tone]);
}

let masterIsAway = false;
for (const name of ["reached", "unreachable"]) {
  link.addEventListener(name, () => {
    masterIsAway = name === "unreachable";
  });
}

ignoreStrayClicks(() => notify("wait", "Nothing was done, because the page had just changed there. Look again, and then press."));

/**
 * @param {import("./icons.js").IconName} symbol
 * @param {string} label
 * @param {() => void} onclick
 */
export function iconButton(symbol, label, onclick) {
  return h("button", { class: "button plain", type: "button", title: label, "aria-label": label, onclick }, icon(symbol));
}

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} [subject] what it acts on, where that is not the page's own subject
 * @property {string} [version] tells apart what has the same subject, such as two attempts of a step
 * @property {import("./icons.js").IconName} [icon]
 * @property {"primary" | "danger"} [weight]
 * @property {boolean} allowed
 * @property {{title: string, text: string, detail?: string, fields?: HTMLElement[], yes: string}} [ask]
 * @property {() => Promise<string>} act resolves to what has happened
 * @property {() => void} after is called however that ended
 */

/** @param {Action} action */
export function actionButton(action) {
  const onclick = async () => {
    if (button.ariaBusy || (action.ask && !(await confirmed(action.ask, action.weight)))) {
      return;
    }
    button.ariaBusy = "true";
    clearNotices();
    // Each sign-in has a frame of its own, and an answer that comes after its end is for nobody.
    const frame = document.querySelector("main");
    try {
      const done = await action.act();
      frame?.isConnected && notify("good", done);
    } catch (error) {
      const lasts = () => (error instanceof Refusal && error.transient ? masterIsAway : button.isConnected);
      frame?.isConnected && notify("bad", explain(error), lasts);
    }
    button.ariaBusy = null;
    action.after();
  };
  const refusal = !action.allowed && "Your permissions do not allow this";
  const attributes = { class: `button ${action.weight ?? ""}`, type: "button", disabled: !action.allowed, title: refusal, onclick };
  const button = h("button", attributes, action.icon && icon(action.icon), action.label);
  button.ariaLabel = action.subject ? `${action.label} ${action.subject}` : null;
  button.dataset.action = JSON.stringify([action.label, action.subject, action.version]);
  return button;
}

/**
 * @param {NonNullable<Action["ask"]>} question
 * @param {Action["weight"]} weight
 * @returns {Promise<boolean>}
 */
function confirmed({ title, text, detail, fields = [], yes }, weight) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const back = h("button", { class: "button", type: "button", onclick: () => dialog.close() }, "Go back");
  const footer = h("footer", "", back, h("button", { class: `button primary ${weight ?? ""}`, type: "submit" }, yes));
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question" },
    h("h2", { id: "question" }, title),
    h("p", "", text),
    detail && h("code", "block", detail),
    h("form", { onsubmit }, ...fields, footer),
  );
  document.body.append(dialog);
  dialog.showModal();
  /** @type {HTMLElement} */ (dialog.querySelector("input:not([type]), input[type=text], textarea") ?? back).focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

/** @param {() => string} text */
export function copyButton(text) {
  const copy = () =>
    navigator.clipboard.writeText(text()).then(
      () => notify("good", "Copied."),
      (error) => notify("bad", explain(error)),
    );
  // A page that is served without TLS has no clipboard.
  return "clipboard" in navigator && iconButton("copy", "Copy as JSON", copy);
}
