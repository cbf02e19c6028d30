// The images that this page has been dealt: the page in view, the next one, and those just done.
import { answerTo, takeAnswers, unsavedAnswers } from "./answers.js";
import { fetchAhead } from "./pictures.js";
import { callBriefly, pause, state } from "./server.js";

const PAGES_REMEMBERED = 12;
const ASK_AGAIN_MS = 100;

const storageKey = (task) => `hand ${state.project} ${task}`;

export const forgetPages = (task) => sessionStorage.removeItem(storageKey(task));

export class Hand {
  page = null;
  /** False once the server has nothing more to ask. */
  more = true;
  #ahead = [];
  #past = [];
  #checked = false;
  #asking = false;
  #stale = false;

  /** `capacity()` is the size of a page. `order(cards)` arranges one. */
  constructor({ task, capacity, order, onChange, signal }) {
    Object.assign(this, { task, capacity, order, onChange, signal });
    [this.page, this.#past] = JSON.parse(sessionStorage.getItem(storageKey(task))) ?? [null, []];
  }

  /** False until the server has said which of a remembered page's images are still ours. */
  get isReady() {
    return this.#checked;
  }

  turn() {
    this.#past = [...this.#past, this.page].slice(-PAGES_REMEMBERED);
    this.page = null;
    this.#settle();
    this.refresh();
  }

  /** Go back to the latest page that holds any of these images. */
  returnTo(ids) {
    const holds = (page) => page?.some((card) => ids.includes(card.id));
    const place = this.#past.findLastIndex(holds);
    if (holds(this.page) || place < 0) return;
    const [page, ...later] = this.#past.splice(place);
    this.#ahead = [...later.flat(), ...(this.page ?? []), ...this.#ahead];
    this.page = page;
    this.#settle();
    this.refresh();
  }

  /** Cut the page again, to a new size. */
  recut() {
    this.#ahead = [...(this.page ?? []), ...this.#ahead];
    this.page = null;
    this.#settle();
    this.refresh();
  }

  /** Renew the suggestions and fill the next page. Calls made meanwhile become one more round. */
  async refresh() {
    this.#stale = true;
    if (this.#asking) return;
    this.#asking = true;
    while (this.#stale && !this.signal.aborted) {
      this.#stale = false;
      const reply = await this.#ask().catch(() => null); // the header shows a lost connection
      if (!reply || this.signal.aborted) break;
      this.#take(reply);
      if (this.more && this.#ahead.length < this.capacity()) {
        this.#stale = true;
        if (!reply.dealt.length) await pause(state.fit ? ASK_AGAIN_MS : 3 * ASK_AGAIN_MS);
      }
    }
    this.#asking = false;
  }

  async #ask() {
    // What an audit needs next depends on the answers so far, so its next page is drawn anew.
    const ahead = this.task === "label" || !this.page ? this.#ahead : [];
    const keep = [...(this.page ?? []), ...ahead].map((card) => card.id);
    // Images whose answers are on their way must not go to someone else meanwhile.
    const unsaved = unsavedAnswers().map((answer) => answer.image);
    const size = this.capacity();
    const recall = this.#checked ? [] : this.#past.flat().map((card) => card.id);
    const body = { task: this.task, keep: [...keep, ...unsaved], recall, size };
    const reply = await callBriefly("deal", { ...body, n: Math.max(size - ahead.length, 0) });
    return { ...reply, asked: new Set(keep) };
  }

  #take(reply) {
    takeAnswers(reply);
    const kept = new Map(reply.kept.map((card) => [card.id, card]));
    if (!this.#checked) this.page &&= this.page.filter((c) => kept.has(c.id) || answerTo(c));
    if (this.page?.every((card) => !card.likely.length && !answerTo(card))) {
      // The first suggestions came too late for this page. They go where the tiles already are.
      for (const card of this.page) card.likely = kept.get(card.id)?.likely ?? [];
    }
    const renewed = this.#ahead.flatMap((card) => {
      if (reply.asked.has(card.id))
        return kept.has(card.id) ? [{ ...card, ...kept.get(card.id) }] : [];
      return this.task === "label" ? [card] : [];
    });
    const since = this.task === "label" ? 0 : reply.since;
    const known = new Set([...(this.page ?? []), ...renewed].map((card) => card.id));
    const dealt = reply.dealt.filter((card) => !known.has(card.id));
    this.#ahead = [...renewed, ...dealt.map((card) => ({ ...card, since }))];
    [this.more, this.#checked] = [reply.more, true];
    this.#settle();
  }

  #settle() {
    const size = this.capacity();
    this.#ahead = this.#ahead.filter((card) => !answerTo(card));
    if (!this.page?.length) {
      const canFill = this.#ahead.length >= (this.more ? size : 1);
      this.page = canFill ? this.order(this.#ahead.splice(0, size)) : null;
    }
    this.onChange();
    fetchAhead(this.#ahead.slice(0, size).map((card) => card.id));
    sessionStorage.setItem(storageKey(this.task), JSON.stringify([this.page, this.#past]));
  }
}
