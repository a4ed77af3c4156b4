// Buttons that change something, the question that comes first, and the notice that follows.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";
import { explain } from "./states.js";

export const notices = h("div", { class: "notices", role: "status" });

/**
 * @param {"good" | "bad"} tone
 * @param {string} text
 */
export function notify(tone, text) {
  const close = iconButton("close", "Dismiss", () => notice.remove());
  const notice = h("div", `notice ${tone}`, icon(tone === "good" ? "succeeded" : "warning"), h("p", "", text), close);
  notices.replaceChildren(...[...notices.children].slice(-2), notice);
  if (tone === "good") {
    setTimeout(() => notice.remove(), 4000);
  }
}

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
 * @property {import("./icons.js").IconName} [icon]
 * @property {"primary" | "danger"} [weight]
 * @property {boolean} allowed
 * @property {{title: string, text: string, detail?: string, yes: string}} [ask]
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
    try {
      notify("good", await action.act());
    } catch (error) {
      notify("bad", explain(error));
    }
    button.ariaBusy = null;
    action.after();
  };
  const refusal = !action.allowed && "Your permissions do not allow this";
  const attributes = { class: `button ${action.weight ?? ""}`, type: "button", disabled: !action.allowed, title: refusal, onclick };
  const button = h("button", attributes, action.icon && icon(action.icon), action.label);
  button.ariaLabel = action.subject ? `${action.label} ${action.subject}` : null;
  return button;
}

/**
 * @param {NonNullable<Action["ask"]>} question
 * @param {Action["weight"]} weight
 * @returns {Promise<boolean>}
 */
function confirmed({ title, text, detail, yes }, weight) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "question" },
    h("h2", { id: "question" }, title),
    h("p", "", text),
    detail && h("code", "block", detail),
    h(
      "footer",
      "",
      h("button", { class: "button", type: "button", onclick: () => dialog.close() }, "Go back"),
      h("button", { class: `button primary ${weight ?? ""}`, type: "button", onclick: () => dialog.close("yes") }, yes),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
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
