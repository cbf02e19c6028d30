// Which tiles are selected, by their places on the page.
const DRAG_STARTS_PX = 6;

export class Selection {
  places = new Set();
  cursor = 0;
  #anchor = 0;

  constructor(onChange) {
    this.onChange = onChange;
  }

  set(places, cursor = places[0]) {
    this.places = new Set(places);
    this.cursor = this.#anchor = cursor ?? this.cursor;
    this.onChange();
  }

  extendTo(place) {
    const first = Math.min(this.#anchor, place);
    const length = Math.abs(place - this.#anchor) + 1;
    this.places = new Set(Array.from({ length }, (_, i) => first + i));
    this.cursor = place;
    this.onChange();
  }

  toggle(place) {
    if (!this.places.delete(place)) this.places.add(place);
    this.set([...this.places], place);
  }

  /** Follow a press on `area` through its click or drag. `tiles` are the elements, by place. */
  follow(press, area, tiles, band) {
    const adding = press.ctrlKey || press.metaKey;
    const kept = adding || press.shiftKey ? [...this.places] : [];
    const pressed = tiles.findIndex((tile) => tile.contains(press.target));
    if (pressed >= 0) {
      if (press.shiftKey) this.extendTo(pressed);
      else if (adding) this.toggle(pressed);
      else this.set([pressed]);
    }
    const boxes = tiles.map((tile) => tile.getBoundingClientRect());
    const drag = new AbortController();
    const move = ({ clientX, clientY }) => {
      const [left, right] = [press.clientX, clientX].sort((a, b) => a - b);
      const [top, bottom] = [press.clientY, clientY].sort((a, b) => a - b);
      if (band.hidden && right - left + bottom - top < DRAG_STARTS_PX) return;
      area.setPointerCapture(press.pointerId);
      band.hidden = false;
      band.style.inset = `${top}px ${innerWidth - right}px ${innerHeight - bottom}px ${left}px`;
      const touches = (b) => b.left < right && b.right > left && b.top < bottom && b.bottom > top;
      this.set([...kept, ...boxes.flatMap((box, place) => (touches(box) ? [place] : []))]);
    };
    const end = () => {
      band.hidden = true;
      drag.abort();
    };
    addEventListener("pointermove", move, { signal: drag.signal });
    addEventListener("pointerup", end, { signal: drag.signal });
    addEventListener("pointercancel", end, { signal: drag.signal });
  }
}
