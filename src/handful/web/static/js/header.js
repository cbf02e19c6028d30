// The bar at the top, and the alert below it.
import { askName, showHelp } from "./dialogs.js";
import { button, count, h, update } from "./dom.js";
import { on } from "./events.js";
import { obstacle, unsaved } from "./outbox.js";
import { scanAgain, scanText } from "./scan.js";
import { me, state, trouble } from "./server.js";

const [folder, scan, saving, person, help, alert] = "folder scan saving person help alert"
  .split(" ")
  .map((id) => document.getElementById(id));

export function setName(who) {
  me.who = who;
  localStorage.setItem("who", who);
  paint();
}

export function startHeader() {
  person.onclick = () => askName(setName);
  help.onclick = showHelp;
  for (const name of ["state", "answers", "connection"]) on(name, paint);
  addEventListener("beforeunload", (event) => obstacle && event.preventDefault());
}

function paint() {
  if (state.folder) {
    folder.textContent = state.folder;
    document.title = `${state.folder} · handful`;
  }
  scan.hidden = !state.scan;
  if (state.scan) {
    scan.lastChild.textContent = scan.title = scanText();
    if (state.scan.total) scan.firstChild.value = state.scan.done / state.scan.total;
    else scan.firstChild.removeAttribute("value");
  }
  const others = state.others?.filter((name) => name !== me.who) ?? [];
  person.hidden = !me.who;
  person.textContent = me.who + (others.length ? ` + ${others.length}` : "");
  person.title = others.length ? `Also here: ${others.join(", ")}` : "Change your name";

  const cutOff = obstacle ?? trouble;
  const waiting = cutOff ? `${unsaved()} unsaved` : "Saving";
  const text = unsaved() ? waiting : cutOff ? "Offline" : "Saved";
  if (saving.textContent !== text) saving.textContent = text;
  saving.className = cutOff ? "cut-off" : unsaved() ? "waiting" : "saved";

  const message = alertMessage(cutOff);
  alert.hidden = !message;
  update(alert, message);
}

function alertMessage(cutOff) {
  if (cutOff) {
    const held = unsaved() ? count(unsaved(), "change") : "whatever you do";
    return h("p", {}, h("b", {}, cutOff), ` This browser keeps ${held}, to save later.`);
  }
  if (state.model_error)
    return h("p", {}, h("b", {}, "The model cannot be fitted. "), state.model_error);
  if (state.scan_error && state.fit && !state.scan) {
    const retry = button("", scanAgain, "Try again");
    return h("p", {}, h("b", {}, "The scan stopped. "), state.scan_error, retry);
  }
  return null;
}
