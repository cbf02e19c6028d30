// The audit: its terms and cost, its questions, and its outcome.
import { answerTo } from "../answers.js";
import { button, fill, h, link, notice, number, percent } from "../dom.js";
import { on } from "../events.js";
import { follow } from "../follow.js";
import { forgetPages } from "../hand.js";
import { askQuestions } from "../questions.js";
import { call, state } from "../server.js";
import { toast } from "../toast.js";

const BOUNDS = [0.01, 0.02, 0.05, 0.1, 0.2];
const USUAL_BOUND = 0.05;

export function auditView(parent, signal) {
  let report;
  let part;
  let board;
  let paused = false;

  /** Replace the part on show, unless it is this one already. */
  function enter(name, draw) {
    if (part?.name === name) return;
    part?.visit.abort();
    part = { name, visit: new AbortController() };
    board = draw(AbortSignal.any([signal, part.visit.signal]));
  }

  function show(latest = report) {
    report = latest;
    // A page stays until Enter, even if its last answer ended the audit, so that a slip can be seen.
    const midPage = board?.grid.cards.some(answerTo);
    if (!paused && (report?.state === "open" || midPage)) enter("questions", questions);
    else enter(JSON.stringify([report, !state.fit, !state.scan]), summary);
    board?.paint();
  }

  function setPaused(value) {
    paused = value;
    show();
  }

  const questions = (partSignal) =>
    askQuestions(parent, {
      task: "audit",
      top: () => (report.state === "open" ? countdown(report, () => setPaused(true)) : ended()),
      empty: (more) =>
        more || !state.others.length
          ? notice("One moment", "The audit is weighing the answers.")
          : notice("Waiting for the others", "The audit's last questions are with someone else."),
      onTurn: () => show(),
      isOver: () => report.state !== "open",
      signal: partSignal,
    });

  function summary(partSignal) {
    const started = () => {
      forgetPages("audit");
      paused = false;
      askAgain();
    };
    const page = h("div.report.narrow", {}, report && outcome(report, () => setPaused(false)));
    page.append(terms(report, started, partSignal));
    fill(parent, h("div.scroller", {}, page));
  }

  fill(parent);
  const take = (reply, error) => {
    if (reply) show(reply.report);
    else if (!part) fill(parent, notice("The audit cannot be shown", error));
  };
  const askAgain = follow("audit", take, signal);
  on("state", () => part && show(), signal);
}

const countdown = ({ answered, to_ask }, pause) => [
  h("p", {}, h("b", {}, "Audit. "), "Label each image yourself. A skip counts as an error."),
  h("span", {}, `About ${number(to_ask)} to go`),
  h("progress", { value: answered, max: answered + to_ask }),
  button("quiet", pause, "Pause"),
];

const ended = () =>
  h(
    "p",
    {},
    h("b", {}, "The audit has ended. "),
    "If a slip of the hand ended it, undo reopens it.",
  );

function outcome({ state: ending, message, auto }, resume) {
  const [first, ...rest] = message.split("\n");
  const actions = {
    open: [button("primary", resume, "Go on")],
    promised: [link("button.primary", "export", "Export")],
    failed: [link("button.primary", "label", "Label more")],
  }[ending];
  const title = { open: "Paused", promised: "Audit passed", failed: "No promise" }[ending];
  return h(
    `section.card.outcome.${ending}`,
    {},
    h("h2", {}, title),
    h("p.lead", {}, first),
    rest.map((line) => h("p.muted", {}, line)),
    h("div.actions", {}, actions, auto > 0 && link("button", "browse?show=auto", "Look at them")),
  );
}

function terms(report, onStart, signal) {
  const cost = h("p.cost");
  const start = h(report ? "button" : "button.primary", {}, "Start the audit");
  const option = (value) => {
    const checked = value === (report?.max_error ?? USUAL_BOUND);
    return h(
      "label",
      {},
      h("input", { type: "radio", name: "bound", value, checked }),
      percent(value),
    );
  };
  const bounds = [...new Set([...BOUNDS, report?.max_error ?? USUAL_BOUND])].sort((a, b) => a - b);
  const form = h(
    "form.card",
    {},
    h(report ? "h2" : "h1", {}, report ? "Another audit" : "Let the model label the rest"),
    h(
      "p.muted",
      {},
      report
        ? "After more labels, or with a looser bound, it may cover more. Each try lowers the confidence a little."
        : "You label a random sample of the model's surest images, without seeing its guesses. " +
            "If you agree often enough, the rest get the model's labels, with a bound on how many are wrong.",
    ),
    h(
      "fieldset.segments",
      {},
      h("legend", {}, "At most this share may be wrong"),
      bounds.map(option),
    ),
    cost,
    h("div.actions", {}, start),
  );
  const chosen = () => ({ max_error: Number(form.elements.bound.value) });

  let estimate;
  form.onchange = async () => {
    estimate?.abort();
    const mine = (estimate = new AbortController());
    [cost.textContent, start.disabled] = ["Working out the cost…", true];
    const options = { signal: AbortSignal.any([signal, mine.signal]) };
    const reply = await call("audit/cost", chosen(), options).catch((e) => ({ text: e.message }));
    if (mine !== estimate) return;
    cost.textContent = reply.text;
    start.disabled = !reply.possible;
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    start.disabled = true;
    try {
      await call("audit/start", chosen());
      onStart();
    } catch (error) {
      toast(error.message, "error");
      start.disabled = false;
    }
  };
  form.onchange();
  return form;
}
