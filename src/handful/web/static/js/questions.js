// Pages of questions from the server: the board that labelling, audits and checks all use.
import { answerTo, record } from "./answers.js";
import { Board, suggestionFor } from "./board.js";
import { shownName } from "./classes.js";
import { button, count, fill, h, kbd } from "./dom.js";
import { on } from "./events.js";
import { Hand } from "./hand.js";
import { isBroken } from "./pictures.js";
import { state } from "./server.js";

/**
 * `task` is "label", or one that is asked blind. `top(page)` fills the line above the grid, and
 * `empty(more)` is the notice for when there is no page. `onTurn(n)` follows a page of `n`.
 * Returns a function that repaints.
 */
export function askQuestions(parent, { task, top, empty, onTurn, signal }) {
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
        board.select(hand.page.filter((card) => !answerTo(card)).slice(0, 1).map(({ id }) => id));
      } else board.paint();
    },
    signal,
  });

  const unanswered = () => board.grid.cards.filter((card) => !answerTo(card));

  /** What Enter would do: its words, and whether it may. */
  function next() {
    const open = unanswered();
    const suggested = open.filter(suggestionFor).length;
    if (board.zoom.isOpen) {
      const [card] = board.grid.selected;
      return ["Accept this one", open.includes(card) && Boolean(suggestionFor(card))];
    }
    if (!open.length) return ["Next page", board.grid.cards.length > 0];
    if (suggested) return [`Accept ${count(suggested, "suggestion")}`, true];
    if (blind || open.length === board.grid.cards.length) return [`${open.length} to label`, false];
    return [`Skip ${open.length} and go on`, true];
  }

  function goOn() {
    if (!next()[1]) return;
    if (board.zoom.isOpen) return board.give(suggestionFor(board.grid.selected[0]));
    // Nobody can have judged a picture that has not appeared.
    const pictureOf = (card) => board.grid.pictureOf(card);
    if (!unanswered().every((card) => pictureOf(card).complete)) return;
    const answer = (card) => {
      const label = isBroken(pictureOf(card)) ? undefined : suggestionFor(card);
      return { card, label, how: label ? "accepted" : "skipped" };
    };
    record(unanswered().map(answer));
    const done = board.grid.cards.length;
    hand.turn();
    onTurn?.(done);
  }

  function paint() {
    if (!hand.page || !hand.isReady) board.say(hand.page ? h("div") : empty(hand.more));
    const [words, allowed] = next();
    [label.textContent, primary.disabled] = [words, !allowed];
    const line = h("div.line", {}, top(board.grid.cards));
    if (!line.isEqualNode(board.top.firstChild)) fill(board.top, line);
  }

  let seen;
  const follow = () => {
    const now = JSON.stringify([state.fit, state.revision]);
    if (now !== seen || !state.holds || !hand.more) hand.refresh();
    seen = now;
  };
  on("state", follow, signal);
  on("undone", (ids) => (hand.returnTo(ids), board.select(ids)), signal);
  follow();
  board.paint();
  return () => board.paint();
}

/** The largest groups first, and in each the surest first, so that the doubtful come last. */
function bySuggestion(cards) {
  const groups = Map.groupBy(cards, (card) => suggestionFor(card)?.id);
  return [...groups.values()]
    .sort((a, b) => b.length - a.length)
    .flatMap((group) => group.sort((a, b) => b.confidence - a.confidence));
}
