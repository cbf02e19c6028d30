// One page of tiles. Answers repaint a tile; only a new page or a new window size moves it.
import { colour, shownName } from "./classes.js";
import { fill, h } from "./dom.js";
import { BAND, GAP, arrange, pageSize } from "./layout.js";
import { isBroken, picture } from "./pictures.js";
import { Selection } from "./selection.js";

export class Grid {
  cards = [];
  columns = 1;
  #tiles = [];
  #headingsShown = "";

  /**
   * `heading(card)` is {label, text} for the band above a tile, which equal neighbours share.
   * `mark(card)` is the card's answer, or null.
   */
  constructor({ heading, mark, onSelect, onOpen, onLoad }) {
    Object.assign(this, { heading, mark, onLoad });
    this.selection = new Selection(() => {
      this.#paintSelection();
      onSelect();
    });
    this.bands = h("div.bands", { "aria-hidden": true });
    this.list = h("div.tiles", {
      role: "listbox",
      tabIndex: 0,
      "aria-label": "Images",
      "aria-multiselectable": true,
    });
    const dragged = h("div.dragged", { hidden: true });
    this.element = h("div.grid", { "--gap": `${GAP}px`, "--band": `${BAND}px` });
    this.element.append(this.bands, this.list, dragged);
    this.element.onpointerdown = (press) => {
      if (press.button === 0 && !press.target.closest(".band")) {
        this.selection.follow(press, this.element, this.#tiles, dragged);
      }
    };
    this.list.ondblclick = (event) => event.target.closest(".tile") && onOpen();
    new ResizeObserver(() => this.#arrange()).observe(this.element);
  }

  get capacity() {
    return pageSize(this.element.clientWidth, this.element.clientHeight);
  }

  get selected() {
    return this.cards.filter((_, place) => this.selection.places.has(place));
  }

  get cursorTile() {
    return this.#tiles[this.selection.cursor];
  }

  pictureOf(card) {
    return this.#tiles[this.cards.indexOf(card)].firstChild;
  }

  show(cards) {
    this.cards = cards;
    this.#tiles = cards.map(({ id, path, note }) =>
      h(
        "div.tile",
        { role: "option", id: `image-${id}`, title: path },
        picture(id),
        note && h("span.note", {}, note),
        h("span.chip"),
      ),
    );
    fill(this.list, this.#tiles);
    this.#watchPictures();
    this.#arrange();
    this.selection.set(cards.length ? [0] : [], 0);
  }

  paint() {
    this.cards.forEach((card, place) => {
      const tile = this.#tiles[place];
      const mark = this.mark(card);
      const text = mark ? (mark.label ? shownName(mark.label) : "Skipped") : "";
      const chip = tile.lastChild;
      if (chip.textContent !== text) chip.textContent = text;
      for (const [name, value] of Object.entries(colour(mark?.label))) {
        chip.style.setProperty(name, value);
      }
      tile.classList.toggle("set-aside", Boolean(mark && (!mark.label || mark.label.id === 0)));
      tile.classList.toggle("saved", Boolean(mark?.saved));
      tile.ariaLabel = [card.path, text || this.heading(card)?.text].filter(Boolean).join(", ");
    });
    this.#paintBands();
  }

  /** Fetch again the pictures that failed, as they do while the connection is lost. */
  retryPictures() {
    this.#tiles.forEach(({ firstChild }, place) => {
      if (isBroken(firstChild)) firstChild.replaceWith(picture(this.cards[place].id));
    });
    this.#watchPictures();
  }

  #watchPictures() {
    for (const tile of this.#tiles) {
      const image = tile.firstChild;
      const mark = () => tile.classList.toggle("broken", isBroken(image));
      mark();
      image.onload = image.onerror = () => {
        mark();
        this.onLoad();
      };
    }
  }

  #arrange() {
    const { clientWidth, clientHeight } = this.element;
    const { columns, side } = arrange(this.cards.length, clientWidth, clientHeight);
    this.columns = columns;
    this.element.style.setProperty("--columns", columns);
    this.element.style.setProperty("--side", `${side}px`);
    this.paint();
  }

  #paintBands() {
    const headings = this.cards.map(this.heading);
    const shown = JSON.stringify([
      this.columns,
      headings.map((one) => [one?.text, one?.label?.id]),
    ]);
    if (shown === this.#headingsShown) return;
    this.#headingsShown = shown;
    const runs = [];
    headings.forEach((heading, place) => {
      const last = runs.at(-1);
      if (place % this.columns && last.heading?.text === heading?.text) last.length++;
      else runs.push({ heading, length: 1 });
    });
    fill(
      this.bands,
      runs.map(({ heading, length }) => this.#band(heading, length, headings)),
    );
  }

  #band(heading, length, headings) {
    if (!heading) return h("div.no-band", { "--span": length });
    const group = headings.flatMap((other, place) => (other?.text === heading.text ? [place] : []));
    const name = h("span", { title: `Select all of ${heading.text}` }, heading.text);
    const onclick = () => this.selection.set(group);
    return h("div.band", { "--span": length, ...colour(heading.label), onclick }, name);
  }

  #paintSelection() {
    this.#tiles.forEach((tile, place) => (tile.ariaSelected = this.selection.places.has(place)));
    this.list.setAttribute("aria-activedescendant", this.cursorTile?.id ?? "");
  }
}
