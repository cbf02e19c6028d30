// Type-ahead over the classes. A name that is not there yet makes a new class.
import { JUNK, allClasses, classWithId, cleanName, colour, folded, shownName } from "./classes.js";
import { fill, h, kbd } from "./dom.js";

const SHOWN = 7;
const MARGIN_PX = 8;

/** Open beside `anchor`. `likely` are the model's best class ids, which come first among equals. */
export function pickClass({ anchor, title, likely, onPick }) {
  let choices = [];
  let active = 0;
  const input = h("input", {
    role: "combobox",
    placeholder: "Type a class name",
    maxLength: 200,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: false,
    "aria-label": title,
    "aria-controls": "choices",
    "aria-expanded": true,
  });
  const list = h("ul", { role: "listbox", id: "choices" });
  const dialog = h("dialog.picker", {}, h("small", {}, title), input, list);

  const close = () => {
    dialog.close();
    dialog.remove();
  };
  const pick = (choice) => {
    close();
    onPick(choice);
  };
  const paint = () => {
    const row = (choice, place) =>
      h(
        "li",
        { role: "option", id: `choice-${place}`, ariaSelected: place === active },
        choice.isNew ? h("span.plus", {}, "New class") : h("i.dot", colour(choice)),
        h("span.name", {}, shownName(choice)),
        choice.key && kbd(choice.key),
      );
    fill(list, choices.map(row));
    input.setAttribute("aria-activedescendant", `choice-${active}`);
  };
  input.oninput = () => {
    [choices, active] = [matches(cleanName(input.value), likely), 0];
    paint();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (event.key === "Escape") close();
    else if (step) {
      active = (active + step + choices.length) % choices.length;
      paint();
    } else if (choices.length) pick(choices[active]);
  };
  dialog.onclick = ({ target }) => {
    const place = [...list.children].indexOf(target.closest("li"));
    if (place >= 0) pick(choices[place]);
    else if (target === dialog) close();
  };
  dialog.onclose = () => dialog.remove();

  document.body.append(dialog);
  input.oninput();
  dialog.showModal();
  placeBeside(dialog, anchor.getBoundingClientRect());
}

function matches(typed, likely) {
  const wanted = folded(typed);
  const likelyNames = likely.map((id) => classWithId(id)?.name);
  const closeness = (found) => {
    const name = folded(shownName(found));
    if (found.name === typed) return 5;
    if (name === wanted) return 4;
    if (name.startsWith(wanted)) return 3;
    const words = folded(found.name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")).split(/[\s_/-]+/);
    return words.some((word) => word.startsWith(wanted)) ? 2 : Number(name.includes(wanted));
  };
  const rank = ({ name }) => (likelyNames.includes(name) ? likelyNames.indexOf(name) : SHOWN);
  const found = [...allClasses(), ...(typed ? [JUNK] : [])]
    .map((one) => ({ ...one, closeness: closeness(one) }))
    .filter((one) => one.closeness)
    .sort((a, b) => b.closeness - a.closeness || rank(a) - rank(b))
    .slice(0, SHOWN);
  if (typed && !(found[0]?.closeness >= 4)) {
    // "ant" is a new class sooner than it is the middle of "plant".
    const place = found.filter((one) => one.closeness > 1).length;
    found.splice(place, 0, { id: null, name: typed, isNew: true });
  }
  return found;
}

/** So that the image being named stays in view. */
function placeBeside(dialog, box) {
  const width = dialog.offsetWidth + MARGIN_PX;
  const tallest = parseFloat(getComputedStyle(dialog).maxHeight) + MARGIN_PX;
  const left =
    box.right + MARGIN_PX + width < innerWidth ? box.right + MARGIN_PX : box.left - width;
  dialog.style.left = `${Math.max(left, MARGIN_PX)}px`;
  dialog.style.top = `${Math.max(Math.min(box.top, innerHeight - tallest), MARGIN_PX)}px`;
}
