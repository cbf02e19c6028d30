import { undo } from "./answers.js";
import { askName, showHelp } from "./dialogs.js";
import { isSpokenFor, update } from "./dom.js";
import { on } from "./events.js";
import { setName, startHeader } from "./header.js";
import { resume } from "./outbox.js";
import { scanNotice } from "./scan.js";
import { keepInSync, me, state } from "./server.js";
import { auditView } from "./views/audit.js";
import { browseView } from "./views/browse.js";
import { exportView } from "./views/export.js";
import { labelView } from "./views/label.js";
import { checkView, progressView } from "./views/progress.js";

const VIEWS = new Map([
  ["label", labelView],
  ["browse", browseView],
  ["progress", progressView],
  ["progress/check", checkView],
  ["audit", auditView],
  ["export", exportView],
]);

const main = document.querySelector("main");
let visit;

/** A view draws itself in `main`, and listens until its signal aborts. */
function route() {
  const [asked, query] = location.hash.slice(1).split("?");
  const name = VIEWS.has(asked) ? asked : "label";
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = `#${name}`.startsWith(tab.hash) ? "page" : null;
    tab.blur();
  }
  visit?.abort();
  visit = new AbortController();
  VIEWS.get(name)(main, visit.signal, new URLSearchParams(query));
}

function onKey(event) {
  if (isSpokenFor(event)) return;
  const command = event.ctrlKey || event.metaKey;
  if (event.key === "?") showHelp();
  else if (command && !event.shiftKey && event.key.toLowerCase() === "z") event.repeat || undo();
  else return;
  event.preventDefault();
}

function begin() {
  resume();
  addEventListener("hashchange", route);
  addEventListener("keydown", onKey);
  route();
}

function beginAs(who) {
  setName(who);
  begin();
}

const waiting = new AbortController();
on(
  "state",
  () => {
    if (!state.project) return update(main, scanNotice());
    waiting.abort();
    // The login name will do for someone alone at the machine that serves the page.
    if (!me.who && state.login && !state.others.length) setName(state.login);
    if (me.who) begin();
    else askName(beginAs);
  },
  waiting.signal,
);
// A button keeps no focus from a click, or the next Enter would press it again.
addEventListener("mousedown", (event) => {
  if (event.target.closest(":is(header, .board) button")) event.preventDefault();
});
startHeader();
keepInSync();
