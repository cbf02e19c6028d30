// A grid with the classes beside it and the keys that label it. Every view of images is one.
import { answerTo, record, undo } from "./answers.js";
import { JUNK, allClasses, classWithId } from "./classes.js";
import { addClasses } from "./dialogs.js";
import { COMMAND, button, count, h, isSpokenFor, kbd, update } from "./dom.js";
import { on } from "./events.js";
import { Grid } from "./grid.js";
import { SIZES, tileSize } from "./layout.js";
import { pickClass } from "./picker.js";
import { trouble } from "./server.js";
import { Sidebar } from "./sidebar.js";
import { Zoom } from "./zoom.js";

export const suggestionFor = (card) => classWithId(card.likely[0]);

export class Board {
  /**
   * `heading` is the grid's. `keys` are the view's own, by name. `onPaint` follows every repaint,
   * and `onResize` a change of tile size. A `blind` board gives no way to see the model's guess.
   */
  constructor({ heading, keys, onPaint = () => {}, onResize, blind = false, signal }) {
    Object.assign(this, { heading, onPaint, blind });
    this.zoom = new Zoom(() => this.#setZoom(false));
    this.grid = new Grid({
      heading,
      mark: answerTo,
      onSelect: () => this.#paintZoom(),
      onOpen: () => this.#setZoom(true),
      onLoad: onPaint,
    });
    this.sidebar = new Sidebar((label) => this.give(label));
    this.top = h("div.top");
    this.cover = h("div.cover", { hidden: true });
    this.actions = h("div.actions");
    this.keys = {
      "-": () => this.give(JUNK),
      ".": () => this.#answer("skipped"),
      " ": () => this.#setZoom(!this.zoom.isOpen),
      "/": () => this.#pick(),
      "*": () => this.#moreLikeThis(),
      "+": addClasses,
      Backspace: () => this.#answer("cleared"),
      Delete: () => this.#answer("cleared"),
      Escape: () => (this.zoom.isOpen ? this.#setZoom(false) : this.#move(0)),
      ...keys,
    };
    const stage = h("div.stage", {}, this.grid.element, this.zoom.element, this.cover);
    const footer = h("footer", {}, this.#tools(onResize), this.actions);
    this.element = h("div.board", {}, this.sidebar.element, this.top, stage, footer);

    addEventListener("keydown", (event) => this.#onKey(event), { signal });
    on("answers", () => this.paint(), signal);
    on("state", () => this.paint(), signal);
    // After the view has turned back to the page that holds them.
    on("undone", (ids) => queueMicrotask(() => this.select(ids)), signal);
    on("connection", () => trouble || this.grid.retryPictures(), signal);
  }

  show(cards) {
    this.cover.hidden = true;
    this.grid.show(cards);
    if (!document.activeElement.matches("select, dialog *")) this.grid.list.focus();
    this.paint();
  }

  /** In place of any images. */
  say(notice) {
    if (this.grid.cards.length) this.grid.show([]);
    update(this.cover, notice);
    this.cover.hidden = false;
  }

  paint() {
    this.grid.paint();
    this.sidebar.paint();
    this.#paintZoom();
    this.onPaint();
  }

  /** Select these images, if any is on the page. */
  select(ids) {
    const places = this.grid.cards.flatMap((card, place) => (ids.includes(card.id) ? [place] : []));
    if (places.length) this.grid.selection.set(places);
  }

  give(label) {
    const agrees = (card) => !answerTo(card) && suggestionFor(card)?.name === label.name;
    const how = (card) => (agrees(card) ? "accepted" : "human");
    record(this.grid.selected.map((card) => ({ card, label, how: how(card) })));
    this.#advance();
  }

  #answer(how) {
    const applies = (card) => (how === "cleared" ? answerTo(card) : !answerTo(card));
    record(this.grid.selected.filter(applies).map((card) => ({ card, how })));
    if (how === "skipped") this.#advance();
  }

  /** To the next image that has no answer, or else simply the next. */
  #advance() {
    const { cards, selection } = this.grid;
    if (!selection.places.size) return;
    const last = Math.max(...selection.places);
    const onward = cards.map((_, step) => (last + 1 + step) % cards.length);
    const open = onward.find((place) => !answerTo(cards[place]));
    selection.set([open ?? Math.min(last + 1, cards.length - 1)]);
  }

  #move(step, extend = false) {
    const { cards, selection, columns } = this.grid;
    const lastRowEnds = Math.ceil(cards.length / columns) * columns;
    const wanted = selection.cursor + step;
    if (wanted < 0 || wanted >= lastRowEnds) return;
    const place = Math.min(wanted, cards.length - 1);
    if (extend && !this.zoom.isOpen) selection.extendTo(place);
    else selection.set([place]);
  }

  #pick() {
    const { selected, cursorTile } = this.grid;
    if (!selected.length) return;
    pickClass({
      anchor: this.zoom.isOpen ? this.sidebar.list : cursorTile,
      title: `Class of ${selected.length > 1 ? count(selected.length, "image") : "this image"}`,
      likely: selected[0].likely,
      onPick: (label) => this.give(label),
    });
  }

  #moreLikeThis() {
    const ids = this.grid.selected.map((card) => card.id);
    if (ids.length && !this.blind) location.hash = `browse?like=${ids}`;
  }

  #setZoom(open) {
    const { cards, selection } = this.grid;
    this.zoom.element.hidden = !open || !cards.length;
    if (this.zoom.isOpen) selection.set([selection.cursor]);
    this.onPaint();
  }

  #paintZoom() {
    const card = this.grid.cards[this.grid.selection.cursor];
    if (!card) this.zoom.element.hidden = true;
    if (this.zoom.isOpen) this.zoom.paint(card, this.heading(card), answerTo(card));
  }

  #onKey(event) {
    const { key, target } = event;
    const pressesControl = target.matches("button, a") && (key === "Enter" || key === " ");
    if (pressesControl || isSpokenFor(event)) return;
    const { columns, cards, selection } = this.grid;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (!event.getModifierState("AltGraph") && (event.ctrlKey || event.metaKey || event.altKey)) {
      if (key.toLowerCase() !== "a" || event.altKey || this.zoom.isOpen) return;
      selection.set([...cards.keys()]);
    } else if (step) {
      this.#move(step, event.shiftKey);
    } else {
      const label = allClasses().find((one) => one.key === key);
      const action = label ? () => this.give(label) : this.keys[key];
      if (!action) {
        // The key is left alone, so it lands in the picker as the name's first letter.
        if (/^(\p{L}|\p{N}|Dead|Process)$/u.test(key)) this.#pick();
        return;
      }
      if (!event.repeat) action(); // a key held down must not accept page after page
    }
    event.preventDefault();
  }

  #tools(onResize) {
    const tool = (key, text) =>
      button("quiet", () => this.keys[key](), kbd(key.trim() || "Space"), text);
    const options = Object.keys(SIZES).map((name) => h("option", { value: name }, `${name} tiles`));
    const size = h("select.quiet", { "aria-label": "Tile size", title: "Tile size" }, options);
    size.value = tileSize.get();
    size.onchange = () => {
      tileSize.set(size.value);
      this.grid.list.focus();
      onResize();
    };
    return h(
      "div.tools",
      {},
      tool("/", "Class"),
      tool("-", "Junk"),
      tool(".", "Skip"),
      tool(" ", "Zoom"),
      !this.blind && tool("*", "More like this"),
      button("quiet", undo, kbd(`${COMMAND} Z`), "Undo"),
      size,
    );
  }
}
