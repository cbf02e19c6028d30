// Any of the project's images, by source, class and confidence. The address holds the search.
import { answerTo, record, takeAnswers } from "../answers.js";
import { Board, suggestionFor } from "../board.js";
import { JUNK, byName, shownName } from "../classes.js";
import { button, count, fill, h, kbd, link, notice, number, percent } from "../dom.js";
import { on } from "../events.js";
import { fetchAhead } from "../pictures.js";
import { scanNotice } from "../scan.js";
import { call, state } from "../server.js";
import { toast } from "../toast.js";

const SHOW = {
  all: "All images",
  human: "Labelled by people",
  accepted: "Accepted suggestions",
  auto: "Automatic, audited",
  predicted: "The model's guesses",
  doubtful: "Doubtful labels",
  skipped: "Skipped",
};
const CONFIDENCES = {
  "0,1": "Any confidence",
  "0,0.5": "Under 50%",
  "0.5,0.8": "50 to 80%",
  "0.8,0.95": "80 to 95%",
  "0.95,1": "Over 95%",
};
const ORDERS = { doubt: "Least sure first", sure: "Surest first" };

export function browseView(parent, signal, query) {
  const show = query.get("show") ?? "all";
  let [found, total, first] = [null, 0, 0];
  let coming = null;

  const where = h("span.muted");
  const back = button("", () => turn(-1), "Back");
  const forward = button("", () => turn(1), "Next", kbd("Enter"));
  const confirm = button("", confirmPage, "Confirm this page");
  const board = new Board({
    heading: (card) => {
      const label = suggestionFor(card);
      if (!label || (card.source === "human" && show !== "doubtful")) return null;
      return { label, text: shownName(label) + (show === "doubtful" ? "?" : "") };
    },
    keys: { Enter: () => turn(1), PageDown: () => turn(1), PageUp: () => turn(-1) },
    onResize: () => found?.length && open(first),
    signal,
  });
  board.actions.append(where, back, forward);
  fill(board.top, filters(query, show, confirm));
  fill(parent, board.element);

  async function fetchPage(start) {
    const rows = found.slice(start, start + board.grid.capacity);
    const reply = await call("cards", { images: rows.map(([id]) => id) }, { signal });
    takeAnswers(reply);
    const cards = new Map(reply.cards.map((card) => [card.id, card]));
    fetchAhead(cards.keys());
    return rows.filter(([id]) => cards.has(id)).map((row) => describe(cards.get(row[0]), row));
  }

  async function open(start) {
    const size = board.grid.capacity;
    const ready = coming?.start === start && coming.size === size && coming.page;
    first = start;
    const page = (await ready) || (await fetchPage(start).catch(fail));
    if (!page || first !== start) return;
    board.show(page);
    confirm.disabled = false;
    const end = Math.min(start + size, found.length);
    where.textContent = `${number(start + 1)}–${number(end)} of ${number(total)}`;
    [back.disabled, forward.disabled] = [start === 0, end === found.length];
    coming = end < found.length && { start: end, size, page: fetchPage(end).catch(() => null) };
  }

  function turn(step) {
    if ((step > 0 ? forward : back).disabled) return;
    const next = step > 0 ? first + board.grid.cards.length : first - board.grid.capacity;
    open(Math.min(Math.max(next, 0), found.length - 1));
  }

  /** A label that is given again is no longer doubted. */
  function confirmPage() {
    const given = board.grid.cards
      .map((card) => ({ card, label: answerTo(card)?.label, how: "human" }))
      .filter(({ label }) => label);
    record(given);
    toast(`Confirmed: ${count(given.length, "label")}`);
    turn(1);
  }

  function fail(error) {
    if (!signal.aborted) board.say(notice("These cannot be shown", error.message));
  }

  // The list is fixed when it is made, so that labelling a page does not shift the next.
  async function search() {
    back.disabled = forward.disabled = confirm.disabled = true;
    if (!state.fit) return board.say(scanNotice());
    waiting.abort();
    board.say(h("div.notice", {}, h("progress")));
    ({ found, total } = await call("browse", { filter: filterOf(query, show) }, { signal }));
    if (found.length) await open(0);
    else board.say(nothing(show));
  }

  const waiting = new AbortController();
  on("state", () => search().catch(fail), AbortSignal.any([signal, waiting.signal]));
  search().catch(fail);
  board.paint();
}

/** An audited label may differ from today's guess, and it is the one that counts. */
function describe(card, [, classId, source, confidence]) {
  const likely = classId === null ? [] : [...new Set([classId, ...card.likely])];
  const note = { auto: `auto ${percent(confidence)}`, predicted: percent(confidence) }[source];
  return { ...card, likely, source, note };
}

const numbers = (text) => text.split(",").filter(Boolean).map(Number);

const filterOf = (query, show) => ({
  show,
  class_id: query.has("class") ? Number(query.get("class")) : null,
  confidence: numbers(query.get("confidence") ?? "0,1"),
  surest_first: query.get("order") === "sure",
  like: numbers(query.get("like") ?? ""),
});

function filters(query, show, confirm) {
  const address = (name, value) => {
    const changed = new URLSearchParams(query);
    if (value) changed.set(name, value);
    else changed.delete(name);
    return `browse?${changed}`;
  };
  const choice = (name, title, entries) => {
    const option = ([value, text]) =>
      h("option", { value, selected: value === query.get(name) }, text);
    const onchange = ({ target }) => (location.hash = address(name, target.value));
    return h("select", { "aria-label": title, onchange }, entries.map(option));
  };
  const classes = [...state.classes.toSorted(byName), JUNK];
  const graded = !["human", "accepted", "doubtful"].includes(show);
  return h(
    "div.line",
    {},
    choice("show", "Source", Object.entries(SHOW)),
    choice("class", "Class", [["", "Any class"], ...classes.map((c) => [`${c.id}`, shownName(c)])]),
    graded && choice("confidence", "Confidence", Object.entries(CONFIDENCES)),
    graded && !query.has("like") && choice("order", "Order", Object.entries(ORDERS)),
    query.has("like") && link("button", address("like", ""), "Most alike first  ✕"),
    show === "doubtful" && [h("p", {}, "The model's class is above each."), confirm],
  );
}

function nothing(show) {
  const why = {
    auto: "Images get automatic labels when an audit passes.",
    doubtful: "No label here is at odds with the others.",
    predicted: "The model guesses once two classes have labels.",
  };
  return notice("No such images", why[show] ?? "Try another source, class or confidence.");
}
