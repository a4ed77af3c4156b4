// Icons, drawn with one stroke on a square of 16.

import { svg } from "../lib/dom.js";

const ring = "M14.25 8a6.25 6.25 0 1 1-12.5 0 6.25 6.25 0 0 1 12.5 0z";

const paths = {
  events: "M1.5 8h3l2-5 3 10 2-5h3",
  runs: "M1.75 6.25h3.5v3.5h-3.5zM10.75 2h3.5v3.5h-3.5zM10.75 10.5h3.5V14h-3.5zM5.25 8H8m2.75-4.25H8v8.5h2.75",
  rules: "M9 1.5 3 9.25h4.5L7 14.5l6-7.75H8.5z",
  minions: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.75 4.75h.01M4.75 11.25h.01",
  approvals: "M8 1.75 2.75 3.75v4c0 3.1 2.1 5.4 5.25 6.5 3.15-1.1 5.25-3.4 5.25-6.5v-4zM5.75 8l1.6 1.6 2.9-3.2",
  jobs: "M1.75 2.5h12.5v11H1.75zM4.5 6l2 2-2 2M8.5 10.25h3",
  connections: "M5.75 1.75V5m4.5-3.25V5M3.75 5h8.5v2.5a4.25 4.25 0 0 1-8.5 0zM8 11.75v2.5",
  key: "M8.5 10.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0zM7.75 8.25 13.5 2.5M11.5 4.5l2 2",
  succeeded: `${ring}M5.4 8.2l1.8 1.8 3.4-3.8`,
  failed: `${ring}M5.9 5.9l4.2 4.2m0-4.2-4.2 4.2`,
  running: "M14.25 8A6.25 6.25 0 1 1 8 1.75",
  waiting: `${ring}M8 4.75V8l2.25 1.5`,
  paused: `${ring}M6.5 5.75v4.5m3-4.5v4.5`,
  changed: `${ring}M8 4.75v4M6 6.75h4M6 11h4`,
  skipped: `${ring}M5.5 8h5`,
  blocked: `${ring}M3.7 12.3l8.6-8.6`,
  pending: ring,
  warning: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5h.01",
  check: "M3 8.5 6.5 12 13 4.5",
  close: "M4 4l8 8m0-8-8 8",
  pause: "M5.5 3.5v9m5-9v9",
  play: "M4.5 3v10l8-5z",
  stop: "M4 4h8v8H4z",
  retry: "M2.5 2.5v3.75h3.75M2.9 6.1A5.5 5.5 0 1 1 2.6 9",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zM10.4 10.4 14 14",
  filter: "M2 4h12M4.5 8h7M6.75 12h2.5",
  chevron: "M6 4l4 4-4 4",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6m4 0h3.5V6m0 4v3.5H10m-4 0H2.5V10",
  copy: "M5.5 5.5h8v8h-8zM10.5 5.5v-3h-8v8h3",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14m-3-3 3 3-3 3",
  job: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  answer: "M6 4 2.5 7.5 6 11M2.5 7.5h7a4 4 0 0 1 4 4v1",
  system: `${ring}M8 1.75v12.5M8 5l3-2.3M8 8.5l5.2-3.8M8 12l6.2-4.5`,
  light:
    "M10.75 8a2.75 2.75 0 1 1-5.5 0 2.75 2.75 0 0 1 5.5 0zM8 1.25v1.25m0 11v1.25M1.25 8H2.5m11 0h1.25M3.2 3.2l.9.9m7.8 7.8.9.9m0-9.6-.9.9m-7.8 7.8-.9.9",
  dark: "M13.75 9.5A6 6 0 1 1 6.5 2.25a4.9 4.9 0 0 0 7.25 7.25z",
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: paths[name] }));
}
