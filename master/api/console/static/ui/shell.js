// The frame around every page: the bar at the top, and the banners that the master is away or paused.

import { link } from "../lib/api.js";
import { fill, h, set } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { clearNotices, iconButton, notices } from "./actions.js";
import { icon } from "./icons.js";
import { stopSwitch } from "./stop-switch.js";
import { themeButton } from "./theme.js";

export const sections = /** @type {const} */ ({
  events: "Events",
  runs: "Runs",
  approvals: "Approvals",
  jobs: "Jobs",
  rules: "Rules",
  minions: "Minions",
  connections: "Connections",
});

/** @typedef {keyof typeof sections} Section */

export const sectionNames = /** @type {Section[]} */ (Object.keys(sections));

const away = h("div", { class: "away wait", role: "status" });
link.addEventListener("reached", () => fill(away));
link.addEventListener("unreachable", () => {
  if (!away.firstChild) {
    fill(away, icon("warning"), "The master does not answer, so this page may be out of date. Trying again…");
  }
});

export class Shell {
  #main = h("main", { tabindex: -1 });
  #tabs;
  #open = new AbortController();

  /**
   * @param {import("../lib/types.js").Session} session
   * @param {Section[]} offered the sections that the bar leads to
   * @param {() => void} signOut
   */
  constructor(session, offered, signOut) {
    const { user, master } = session;
    const stop = stopSwitch(session, this.#open.signal);
    this.#tabs = new Map(offered.map((name) => [name, h("a", { href: href(name) }, icon(name), h("span", "", sections[name]))]));
    const bar = h(
      "header",
      "bar-top",
      h("button", { class: "button skip", type: "button", onclick: () => this.#main.focus() }, "Skip to the page"),
      h(
        "a",
        { class: "brand", href: "#/", "aria-label": "Natron" },
        h("img", { src: "mark.svg", alt: "", width: 22, height: 22 }),
        h("span", "", "Natron"),
      ),
      h("nav", { "aria-label": "Pages" }, ...this.#tabs.values()),
      h("span", "who", user, h("span", "faint", ` on ${master}`)),
      stop.place,
      themeButton(),
      iconButton("leave", `Sign out ${user}`, signOut),
    );
    fill(document.body, bar, away, stop.banner, this.#main, notices);
  }

  close() {
    this.#open.abort();
    clearNotices();
  }

  /**
   * @param {Section | undefined} section
   * @param {HTMLElement} page
   */
  show(section, page) {
    for (const [name, tab] of this.#tabs) {
      set(tab, { "aria-current": name === section && "page" });
    }
    document.title = section ? `${sections[section]} · Natron` : "Natron";
    clearNotices();
    const arriving = !this.#main.firstChild;
    fill(this.#main, page);
    this.#main.scrollTop = 0;
    if (!arriving) {
      this.#main.focus();
    }
  }
}
