// The image under the cursor, as large as the page allows.
import { colour, shownName } from "./classes.js";
import { count, fill, h } from "./dom.js";
import { imageUrl } from "./server.js";

export class Zoom {
  #id = null;

  constructor(onClose) {
    this.frame = h("div.frame");
    this.caption = h("figcaption");
    this.element = h("figure.zoom", { hidden: true, onclick: onClose }, this.frame, this.caption);
  }

  get isOpen() {
    return !this.element.hidden;
  }

  paint(card, heading, mark) {
    if (card.id !== this.#id) {
      this.#id = card.id;
      // The thumbnail is here already, and stands in until the large one covers it.
      const onerror = ({ target }) => target.remove();
      const layer = (size) => h("img", { alt: "", onerror, src: imageUrl(card.id, size) });
      fill(this.frame, layer("thumbnail"), layer("large"));
    }
    const answer = mark && (mark.label ? shownName(mark.label) : "Skipped");
    fill(
      this.caption,
      answer
        ? h("span.chip", colour(mark.label), answer)
        : heading && h("span.guess", colour(heading.label), heading.text),
      h("span.name", {}, card.path),
      card.copies > 1 && h("span", {}, count(card.copies, "identical file")),
    );
  }
}
