// Pages of questions from the server: the board that labelling, audits and checks all use.
import { answerTo, record } from "./answers.js";
import { Board, suggestionFor } from "./board.js";
import { shownName } from "./classes.js";
import { button, count, fill, h, kbd, notice, update } from "./dom.js";
import { on } from "./events.js";
import { Hand } from "./hand.js";
import { isBroken } from "./pictures.js";
import { me, state, trouble } from "./server.js";

/** A page left unused for this long gives up its images, or it could hold up an audit for ever. */
const IDLE_MS = 5 * 60_000;

/**
 * `task` is "label", or one that is asked blind. `top(page)` fills the line above the grid, and
 * `empty(more)` is the notice for when there is no page. `onTurn(n)` follows a page of `n`.
 * While `isOver()`, the page needs no more answers. Returns its board.
 */
export function askQuestions(parent, { task, top, empty, onTurn, isOver, signal }) {
  const blind = task !== "label";
  const label = h("span");
  const primary = button("primary", goOn, label, kbd("Enter"));
  const board = new Board({
    heading: (card) => {
      const suggestion = suggestionFor(card);
      return suggestion && { label: suggestion, text: shownName(suggestion) };
    },
    keys: { Enter: goOn },
    onPaint: paint,
    onResize: () => hand.recut(),
    blind,
    signal,
  });
  board.actions.append(primary);
  fill(parent, board.element);

  const hand = new Hand({
    task,
    capacity: () => board.grid.capacity,
    order: bySuggestion,
    onChange: () => {
      if (hand.page && hand.page !== board.grid.cards) {
        board.show(hand.page);
        board.select([unanswered()[0]?.id]);
      } else board.paint();
    },
    signal,
  });

  const unanswered = () => board.grid.cards.filter((card) => !answerTo(card));
  // A picture that failed is left unanswered, since the fault may be the connection's.
  const acceptable = () =>
    unanswered().filter((card) => suggestionFor(card) && !isBroken(board.grid.pictureOf(card)));

  /** What Enter would do: its words, and whether it may. */
  function next() {
    const open = unanswered();
    const suggested = acceptable().length;
    if (board.zoom.isOpen) {
      const [card] = board.grid.selected;
      return ["Accept this one", acceptable().includes(card)];
    }
    if (isOver?.()) return ["See the outcome", true];
    if (!open.length) return ["Next page", board.grid.cards.length > 0];
    // Nobody can have judged a picture that has not appeared.
    const shown = open.every((card) => board.grid.pictureOf(card).complete);
    if (suggested) return [`Accept ${count(suggested, "suggestion")}`, shown];
    if (blind || open.length === board.grid.cards.length) return [`${open.length} to label`, false];
    return [`Leave ${open.length} for later`, true];
  }

  function goOn() {
    if (!next()[1]) return;
    if (board.zoom.isOpen) return board.give(suggestionFor(board.grid.selected[0]));
    record(acceptable().map((card) => ({ card, label: suggestionFor(card), how: "accepted" })));
    const done = board.grid.cards.length;
    hand.turn();
    onTurn?.(done);
  }

  function paint() {
    if (!hand.page || !hand.isReady) {
      const waiting = notice("No more pages for now", "They go on when the connection is back.");
      board.say(trouble ? waiting : hand.page ? h("div") : empty(hand.more));
    }
    const [words, allowed] = next();
    [label.textContent, primary.disabled] = [words, !allowed];
    update(board.top, h("div.line", {}, top(board.grid.cards)));
  }

  let followed;
  let lastUsed = performance.now();
  for (const name of ["keydown", "pointermove", "pointerdown"]) {
    addEventListener(name, () => (lastUsed = performance.now()), { signal });
  }
  signal.onabort = () => (me.asking = false);
  const follow = () => {
    const now = JSON.stringify([state.fit, state.revision]);
    me.asking = performance.now() - lastUsed < IDLE_MS;
    if (!me.asking) return;
    if (now !== followed || !state.holds || !hand.more) hand.refresh();
    followed = now;
  };
  on("state", follow, signal);
  on("connection", paint, signal);
  on("undone", (ids) => hand.returnTo(ids), signal);
  follow();
  board.paint();
  return board;
}

/** The largest groups first, and in each the surest first, so that the doubtful come last. */
function bySuggestion(cards) {
  const groups = Map.groupBy(cards, (card) => suggestionFor(card)?.id);
  return [...groups.values()]
    .sort((a, b) => b.length - a.length)
    .flatMap((group) => group.sort((a, b) => b.confidence - a.confidence));
}
