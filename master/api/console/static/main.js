// Starts the console: finds out who is signed in, and shows the page that the address names.

import * as api from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { current, href } from "./lib/route.js";
import { connectionsPage } from "./pages/connections.js";
import { eventsPage } from "./pages/events.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { loginPage } from "./pages/login.js";
import { minionPage } from "./pages/minion.js";
import { minionsPage } from "./pages/minions.js";
import { rulesPage } from "./pages/rules.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { notify } from "./ui/actions.js";
import { Shell, sectionNames } from "./ui/shell.js";
import { empty, explain, failure } from "./ui/states.js";
import { tick } from "./ui/times.js";

/** @type {Partial<Record<import("./ui/shell.js").Section, (visit: import("./lib/route.js").Visit) => HTMLElement>>} */
const pages = {
  events: eventsPage,
  runs: (visit) => (visit.subject ? runPage(visit) : runsPage(visit)),
  rules: rulesPage,
  connections: connectionsPage,
  jobs: (visit) => (visit.subject ? jobPage(visit) : jobsPage(visit)),
  minions: (visit) => (visit.subject ? minionPage(visit) : minionsPage(visit)),
};

/** @param {import("./lib/types.js").Session} session */
const offeredTo = (session) => sectionNames.filter((name) => pages[name] && session.may[name]);

/** @type {{session: import("./lib/types.js").Session, shell: Shell} | undefined} */
let signedIn;
let visit = new AbortController();

/** Takes the token out of a link that signs in, and out of the address bar and the tab's history. */
function takeToken() {
  const [, token] = /^#token=(\w+)$/.exec(location.hash) ?? [];
  if (token) {
    history.replaceState(null, "", "#/");
    api.useToken(token);
  }
  return Boolean(token);
}

function showPage() {
  if (!signedIn) {
    return;
  }
  const { session, shell } = signedIn;
  if (!current().page) {
    history.replaceState(null, "", href(offeredTo(session)[0] ?? "events"));
  }
  leavePage();
  const { page, subject, query } = current();
  const section = sectionNames.find((name) => name === page && pages[name]);
  const draw = section && pages[section];
  const lost = () =>
    h(
      "div",
      "page",
      empty(
        "search",
        "There is no such page",
        "The address may be mistyped.",
        h("a", { class: "button", href: "#/" }, "Go to the first page"),
      ),
    );
  shell.show(section, draw ? draw({ subject, query, session, signal: visit.signal }) : lost());
}

function leavePage() {
  visit.abort();
  visit = new AbortController();
  document.querySelector("dialog")?.close();
}

async function enter() {
  const session = await api.session();
  signedIn = { session, shell: new Shell(session, offeredTo(session), signOut) };
  showPage();
}

/** @param {string} notice */
async function askForLogin(notice) {
  signedIn = undefined;
  api.useToken("");
  leavePage();
  document.title = "Sign in · Natron";
  fill(document.body);
  try {
    fill(document.body, loginPage(await api.loginMethods(), notice, enter));
  } catch (error) {
    showFailure(error);
  }
}

/** @param {unknown} error */
function showFailure(error) {
  fill(document.body, h("main", "login", failure(error, start)));
}

function signOut() {
  api.logout().then(
    () => askForLogin(""),
    (error) => signedIn && notify("bad", explain(error)),
  );
}

async function start() {
  const linked = takeToken();
  signedIn = undefined;
  leavePage();
  try {
    await enter();
  } catch (error) {
    if (error instanceof api.Refusal && error.status === 401) {
      await askForLogin(linked ? "This link signs nobody in any more." : "");
    } else {
      showFailure(error);
    }
  }
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  const typing = event.target instanceof HTMLInputElement || event.target instanceof HTMLTextAreaElement;
  const search = /** @type {HTMLElement | null} */ (document.querySelector(".search input"));
  if (event.key === "/" && search && !typing && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
}

api.link.addEventListener("signedout", () => signedIn && askForLogin("Your login has ended. Sign in again to go on."));
addEventListener("hashchange", () => (location.hash.startsWith("#token=") ? start() : showPage()));
addEventListener("keydown", focusSearch);
setInterval(tick, 500);
start();
