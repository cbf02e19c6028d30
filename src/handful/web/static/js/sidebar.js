// The list of classes. A click on one gives it to the selected images.
import { JUNK, allClasses, colour } from "./classes.js";
import { addClasses, editClass } from "./dialogs.js";
import { button, fill, h, kbd, number } from "./dom.js";
import { state } from "./server.js";

export class Sidebar {
  #shown = "";
  #counts = [];

  constructor(onPick) {
    this.onPick = onPick;
    this.list = h("ul");
    this.total = h("p.total");
    const add = button("add", addClasses, kbd("+"), "New class");
    this.element = h("aside", { "aria-label": "Classes" }, h("h2", {}, "Classes"));
    this.element.append(this.list, add, this.total);
  }

  paint() {
    const classes = allClasses();
    // Rows are rebuilt only when they must be, or a click could land on one that has gone.
    const shown = JSON.stringify(classes.map(({ id, name, key }) => [id, name, key]));
    if (shown !== this.#shown) {
      this.#shown = shown;
      this.#counts = classes.map(() => h("span.count"));
      const none = h("li.none", {}, "None yet. They appear here as you name them.");
      fill(this.list, classes.length ? classes.map((one, i) => this.#row(one, i)) : none);
    }
    classes.forEach((one, i) => setText(this.#counts[i], number(one.count)));
    const ofAll = state.scan ? "" : ` of ${number(state.images)}`;
    setText(this.total, state.images ? `${number(state.labelled)}${ofAll} labelled` : "");
  }

  #row(found, place) {
    const pick = button(
      "class",
      () => this.onPick(found),
      h(found.key ? "kbd.key" : "i.key", colour(found), found.key),
      h("span.name", { title: found.name }, found.name),
      this.#counts[place],
    );
    const edit = found.id > JUNK.id && button("edit", () => editClass(found), "⋯");
    if (edit) edit.title = edit.ariaLabel = `Rename or merge ${found.name}`;
    return h("li", {}, pick, edit);
  }
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
