// The small forms, and the help.
import { allClasses, byName, cleanName } from "./classes.js";
import { COMMAND, button, count, h, kbd } from "./dom.js";
import { send } from "./outbox.js";
import { me } from "./server.js";

/** A modal form. `onSubmit` runs when its submit button is pressed. */
function open(title, children, submit, onSubmit, { required = false } = {}) {
  const cancel = !required && onSubmit && button("quiet", () => dialog.close(), "Cancel");
  const form = h(
    "form",
    { method: "dialog", onsubmit: () => void onSubmit?.() },
    h("h2", {}, title),
    children,
    h("div.actions", {}, cancel, submit),
  );
  const dialog = h("dialog.sheet", { "aria-label": title }, form);
  if (required) dialog.oncancel = (event) => event.preventDefault();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
const nameInput = (value, maxLength) =>
  h("input", { value, maxLength, required: true, pattern: ".*\\S.*", autocomplete: "off" });

export function askName(onNamed) {
  const input = nameInput(me.who, 80);
  const text = "The history records who gave each answer, and undo reverses only your own.";
  const save = () => onNamed(cleanName(input.value));
  const body = [h("p", {}, text), field("Your name", input)];
  open("Who is labelling?", body, h("button.primary", {}, "Continue"), save, { required: !me.who });
  input.select();
}

export function addClasses() {
  const input = h("textarea", { rows: 4, required: true, placeholder: "cat, dog, rabbit" });
  const submit = h("button.primary", {}, "Add");
  const names = () => {
    const text = input.value.trim();
    return [...new Set(text.split(text.includes("\n") ? "\n" : ",").map(cleanName))].filter(
      Boolean,
    );
  };
  input.oninput = () => (submit.textContent = `Add ${count(names().length, "class", "classes")}`);
  input.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      submit.click();
    }
  };
  const label = "Names, with commas between them, or pasted one to a line";
  open("New classes", field(label, input), submit, () => {
    const known = new Set(allClasses().map(({ name }) => name));
    const fresh = names().filter((name) => !known.has(name));
    if (fresh.length) send("classes/add", { names: fresh });
  });
}

export function editClass({ id, name }) {
  const others = allClasses().filter((other) => other.id && other.id !== id);
  others.sort(byName);
  const input = nameInput(name, 200);
  const options = others.map((other) => h("option", { value: other.id }, other.name));
  const into = h("select", {}, h("option", { value: "" }, "Keep it separate"), options);
  const submit = h("button.primary", {}, "Rename");
  const target = () =>
    others.find((o) =>
      into.value ? o.id === Number(into.value) : o.name === cleanName(input.value),
    );
  input.oninput = into.onchange = () => {
    input.disabled = Boolean(into.value);
    submit.textContent = target() ? `Merge into ${target().name}` : "Rename";
  };
  const body = [field("Name", input), others.length > 0 && field("Or merge it into", into)];
  open("Edit class", body, submit, () => {
    const renamed = cleanName(input.value);
    if (target()) send("classes/merge", { class_id: id, into: target().id });
    else if (renamed !== name) send("classes/rename", { class_id: id, name: renamed });
  });
  input.select();
}

const KEYS = {
  Answer: [
    [["1", "…", "0"], "Give a class by its digit"],
    [["a", "…", "z"], "Type a class, old or new"],
    [["/"], "List the likeliest classes"],
    [["Enter"], "Accept the page, and go on"],
    [["-"], "Junk: none of my classes"],
    [["."], "Skip: I cannot tell"],
    [["Backspace"], "Take an answer back"],
    [[COMMAND, "Z"], "Undo"],
  ],
  "Select and look": [
    [["←", "↑", "↓", "→"], "Move"],
    [["Shift"], "With arrows or a click: a range"],
    [[COMMAND], "With a click: one more"],
    [[COMMAND, "A"], "The whole page"],
    [["Space"], "Zoom; the keys still work"],
    [["*"], "More like this"],
    [["+"], "New classes"],
    [["?"], "This help"],
  ],
};

export function showHelp() {
  const row = ([keys, meaning]) => [
    h(
      "dt",
      {},
      keys.map((key) => (key === "…" ? key : kbd(key))),
    ),
    h("dd", {}, meaning),
  ];
  const columns = Object.entries(KEYS).map(([title, rows]) =>
    h("section", {}, h("h3", {}, title), h("dl", {}, rows.map(row))),
  );
  const steps = h(
    "ol.steps",
    {},
    h("li", {}, h("b", {}, "Label"), " a few pages. The model learns, and starts to suggest."),
    h("li", {}, h("b", {}, "Audit"), " its labels, to get the rest with a bound on the errors."),
    h("li", {}, h("b", {}, "Export"), " a sheet, class folders or another tool's format."),
  );
  const tip = h("p", {}, "Drag across images to select them, or click a group's name.");
  open("How it works", [steps, h("div.keys", {}, columns), tip], h("button.primary", {}, "Close"));
}
