// Light, dark, or as the system has it. The browser remembers the choice.

import { fill, h, set } from "../lib/dom.js";
import { icon } from "./icons.js";

const themes = /** @type {const} */ (["system", "light", "dark"]);
const storedAs = "natron.theme";

let theme = themes.find((name) => name === localStorage.getItem(storedAs)) ?? "system";
document.documentElement.dataset.theme = theme;

export function themeButton() {
  const show = () => {
    document.documentElement.dataset.theme = theme;
    set(button, { title: `Theme: ${theme}`, "aria-label": `Theme: ${theme}` });
    fill(button, icon(theme));
  };
  const onclick = () => {
    theme = themes[(themes.indexOf(theme) + 1) % themes.length];
    localStorage.setItem(storedAs, theme);
    show();
  };
  const button = h("button", { class: "button plain", type: "button", onclick });
  show();
  return button;
}
