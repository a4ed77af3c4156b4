// Signing in, at the provider of single sign-on, with a password or with an API token.

import * as api from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { choice, field } from "../ui/parts.js";
import { explain } from "../ui/states.js";

/** @type {Record<string, string>} */
const labels = { file: "Password", sharedsecret: "Shared secret", token: "API token" };

/**
 * Begins single sign-on, which comes back to the page that the address names now.
 * @param {string} url
 */
function leaveFor(url) {
  location.assign(`${url}?to=${encodeURIComponent(location.hash)}`);
}

/**
 * @param {import("../lib/types.js").LoginMethods} methods those of external_auth
 * @param {string} notice why signing in is needed again, or ""
 * @param {() => Promise<void>} enter opens the console, or rejects
 */
export function loginPage({ password, oidc }, notice, enter) {
  const ways = [...password, "token"];
  let way = ways[0];
  const user = h("input", { name: "username", autocomplete: "username", autocapitalize: "off", required: true });
  const secret = h("input", { name: "password", type: "password", required: true });
  const [choices, fields] = [h("div", "choices"), h("div", "stack")];
  const message = h("div", { role: "alert" }, notice && h("p", "callout wait", notice));
  const submit = h("button", { class: oidc ? "button" : "button primary", type: "submit" }, "Sign in");

  const signOn =
    oidc && h("button", { class: "button primary", type: "button", onclick: () => leaveFor(oidc.url) }, `Sign in with ${oidc.label}`);

  /** @param {string} chosen */
  const choose = (chosen) => {
    way = chosen;
    secret.value = "";
    secret.autocomplete = way === "token" ? "off" : "current-password";
    fill(choices, ...ways.map((name) => choice(name === way, () => choose(name), labels[name] ?? name)));
    fill(fields, way !== "token" && field("User", user), field(labels[way] ?? "Password", secret));
    requestAnimationFrame(() => fields.querySelector("input")?.focus());
  };
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    submit.ariaBusy = "true";
    try {
      // A header cannot hold every character, and no token has others than these.
      api.useToken(way === "token" ? secret.value.trim().replace(/\W/g, "_") : "");
      if (way !== "token") {
        await api.login({ eauth: way, username: user.value, password: secret.value });
      }
      await enter();
    } catch (error) {
      api.useToken("");
      const wrong = way === "token" ? "This token is unknown, revoked or expired." : "The user or the password is wrong.";
      fill(message, h("p", "callout bad", error instanceof api.Refusal && error.status === 401 ? wrong : explain(error)));
      secret.select();
    }
    submit.ariaBusy = null;
  };
  choose(way);
  requestAnimationFrame(() => signOn?.focus());
  const others = [ways.length > 1 && choices, message, fields, submit];
  const form = h("form", { class: "card stack", method: "post", onsubmit }, signOn, signOn && h("p", "or", "or"), ...others);
  return h("main", "login", h("img", { src: "mark.svg", alt: "", width: 44, height: 44 }), h("h1", "", "Sign in to Natron"), form);
}
