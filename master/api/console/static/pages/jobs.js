// The jobs that are kept. The address holds the search and the page of its results.

import { JobSearch } from "../job/search.js";
import { jobTable } from "../job/table.js";
import { h, redraw } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { href } from "../lib/route.js";
import { field, pageHead } from "../ui/parts.js";
import { command, empty, live } from "../ui/states.js";

const page = 50;

const texts = {
  function: ["Function", "state.apply"],
  minion: ["Minion", "web*"],
  user: ["User", "ann"],
  id: ["Job id", "Any of its digits"],
};
const times = { from: "From", until: "To" };

/** A search makes the page anew. This is the name of the box in which it was typed. */
let typedIn = "";

/** @param {import("../lib/route.js").Visit} visit */
export function jobsPage({ query, signal }) {
  const filter = Object.fromEntries(Object.keys({ ...texts, ...times }).map((name) => [name, query.get(name) ?? ""]));
  const filtered = Object.values(filter).some(Boolean);
  const before = query.get("before") ?? "";
  const search = new JobSearch({ ...filter, before }, page, signal);
  const [place, none, reach, pages] = [h("section", "card"), h("div"), h("span", { role: "status" }), h("span", "links")];
  const jobs = jobTable();
  live(place, [jobs.element, none, h("footer", "card-foot job-reach", reach, pages)], signal, async () => {
    const pause = await search.advance();
    jobs.show(search.jobs);
    const nothing = search.done && search.jobs.length === 0;
    redraw(none, nothing, () => [nothing && noJobs(filtered, Boolean(before))]);
    redraw(reach, search.reach, () => [search.reach]);
    const older = search.done && search.next;
    redraw(pages, older, () => [
      before !== "" && h("a", { href: href("jobs", filter) }, "Latest jobs"),
      older && h("a", { href: href("jobs", { ...filter, before: older }) }, "Older jobs"),
    ]);
    return pause;
  });
  return h("div", "page", pageHead("Jobs"), searchForm(filter, filtered), place);
}

/**
 * Times are typed in the browser's zone, and stand in the address in UTC, so that a link means the same to everybody.
 * @param {Record<string, string>} filter
 * @param {boolean} filtered
 */
function searchForm(filter, filtered) {
  const plain = { type: "search", autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const boxes = Object.entries(texts).map(([name, [label, example]]) =>
    field(label, h("input", { ...plain, name, placeholder: example, value: filter[name] })),
  );
  boxes[0].classList.add("search"); // the key / leads there
  const dates = Object.entries(times).map(([name, label]) => {
    const at = Date.parse(filter[name]);
    return field(label, h("input", { type: "datetime-local", step: 1, name, value: at > 0 && dateTime(at).replace(" ", "T") }));
  });
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const typed = [...new FormData(form)].map(([name, entry]) => {
      const text = String(entry).trim();
      // The last second of the range is part of it.
      const at = Date.parse(text) + (name === "until" ? 999 : 0);
      return [name, name in times && text ? new Date(at).toISOString() : text];
    });
    const before = location.hash;
    location.hash = href("jobs", Object.fromEntries(typed));
    typedIn = (location.hash !== before && document.activeElement?.getAttribute("name")) || "";
  };
  const buttons = h(
    "div",
    "buttons",
    h("button", { class: "button primary", type: "submit" }, "Search"),
    filtered && h("a", { class: "button", href: href("jobs") }, "Clear"),
  );
  const form = h("form", { class: "job-search", role: "search", onsubmit }, ...boxes, ...dates, buttons);
  const box = form.elements.namedItem(typedIn);
  typedIn = "";
  queueMicrotask(() => box instanceof HTMLElement && box.focus());
  return form;
}

/**
 * @param {boolean} filtered
 * @param {boolean} older
 */
function noJobs(filtered, older) {
  if (filtered) {
    const hint = "A minion or a user is matched by its whole name, or by a glob such as web*.";
    return empty("filter", older ? "No older job matches" : "No job matches", hint);
  }
  if (older) {
    return empty("job", "No older job is kept", "Retention has removed them.");
  }
  return empty("job", "No job is kept", "Run a function on a minion, and it appears here.", command("salt '*' test.ping"));
}
