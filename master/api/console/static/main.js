// Starts the console: finds out who is signed in, and shows the page that the address names.

import * as api from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { current, href } from "./lib/route.js";
import { approvalsPage } from "./pages/approvals.js";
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
  approvals: approvalsPage,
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

/** Tells the console's other tabs, which share the cookie, that somebody has signed in or out. */
const otherTabs = new BroadcastChannel(location.pathname);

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

function leaveSession() {
  signedIn?.shell.close();
  signedIn = undefined;
  api.expectUser("");
  leavePage();
}

async function enter() {
  enterAs(await api.session());
  otherTabs.postMessage({});
}

/** @param {import("./lib/types.js").Session} session */
function enterAs(session) {
  leaveSession();
  api.expectUser(session.user);
  signedIn = { session, shell: new Shell(session, offeredTo(session), signOut) };
  showPage();
}

/** @param {string} notice */
async function askForLogin(notice) {
  leaveSession();
  api.useToken("");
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
  const user = signedIn?.session.user;
  api.logout().then(
    () => {
      otherTabs.postMessage({ signedOut: user });
      askForLogin("");
    },
    (error) => signedIn && notify("bad", explain(error)),
  );
}

/** Finds out who is signed in now, and follows that. If the master does not answer, the next request that it refuses leads here. */
async function followLogin() {
  const before = signedIn;
  // This request alone is for whoever is signed in.
  api.expectUser("");
  const asked = api.session();
  api.expectUser(before?.session.user ?? "");
  const session = await asked.catch((error) => (error instanceof api.Refusal && error.status === 401 ? null : undefined));
  if (session === undefined || signedIn !== before || session?.user === before?.session.user) {
    return;
  }
  if (!session) {
    await askForLogin("Your login has ended. Sign in again to go on.");
    return;
  }
  enterAs(session);
  if (before) {
    notify("wait", `${session.user} has signed in in another tab, so this one is no longer ${before.session.user}'s.`);
  }
}

async function start() {
  const linked = takeToken();
  leaveSession();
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

api.link.addEventListener("signedout", () => signedIn && followLogin());
// An API token outlives its sign-out, so the master cannot be asked about that.
otherTabs.addEventListener("message", ({ data }) =>
  signedIn && signedIn.session.user === data.signedOut ? askForLogin("You have signed out in another tab.") : followLogin(),
);
addEventListener("hashchange", () => (location.hash.startsWith("#token=") ? start() : showPage()));
addEventListener("keydown", focusSearch);
setInterval(tick, 500);
start();
