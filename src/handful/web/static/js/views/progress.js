// Where the project stands, and the random check that measures its accuracy.
import { learningCurve } from "../chart.js";
import { JUNK, colour, shownName } from "../classes.js";
import { button, count, fill, h, link, notice, number, percent, update } from "../dom.js";
import { follow } from "../follow.js";
import { askQuestions } from "../questions.js";
import { scanAgain, scanNotice } from "../scan.js";
import { state } from "../server.js";

const ANSWERS_IN_A_CHECK = 50;
const SOURCES = { human: "By people", auto: "Automatic, audited", predicted: "The model's guess" };

export function progressView(parent, signal) {
  const page = h("div.report");
  fill(parent, h("div.scroller", {}, page));
  fill(page, notice("Measuring", "This refits the model a few times.", h("progress")));
  const show = (status, error) => {
    if (status) update(page, report(status));
    else update(page, state.fit ? notice("Progress cannot be shown", error) : scanNotice());
  };
  follow("status", show, signal);
}

const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), ...children);

function report(status) {
  const next = { open: ["audit", "Go on with the audit"], promised: ["export", "Export"] };
  const [view, words] = next[status.audit?.state] ?? ["audit", "Audit"];
  const steps = [
    link("button", "label", "Label more"),
    status.curve.length > 0 &&
      link(status.audit?.state in next ? "button.primary" : "button", view, words),
  ];
  const curve = status.curve.length > 1;
  return [
    h("section.advice", {}, h("p", {}, status.advice), h("div.actions", {}, steps)),
    h("div.figures", {}, figures(status)),
    h(
      "div.pair",
      {},
      card(
        "Learning curve, by number of labels",
        curve ? learningCurve(status.curve) : h("p.muted", {}, "It begins with two classes."),
      ),
      card("Accuracy", accuracy(status)),
    ),
    status.classes.length > 0 && card("Classes", classCounts(status.classes)),
    card("Files", files(status)),
  ];
}

function figures(status) {
  const titles = { ...SOURCES, doubtful: "Worth a second look", skipped: "Skipped" };
  return Object.entries(titles).map(([show, title]) =>
    link("card", `browse?show=${show}`, h("strong", {}, number(status[show])), title),
  );
}

function accuracy({ accuracy: found, curve }) {
  const check = (words) => {
    if (state.scan) return h("p.muted", {}, "A check can begin when the scan has ended.");
    return curve.length > 0 && link("button", "progress/check", words);
  };
  if (!found) {
    const why =
      "Not measured yet. The images you are asked to label are the hard ones, so they would " +
      "understate it. A check asks about random images, with no suggestions.";
    return [h("p.muted", {}, why), check("Measure it")];
  }
  const span = { "--from": found.low, "--to": found.high, "--at": found.estimate };
  return [
    h("strong.large", {}, percent(found.estimate)),
    h("div.interval", span),
    h(
      "p.muted",
      {},
      `Between ${percent(found.low)} and ${percent(found.high)}, with 95% confidence. Measured ` +
        `on ${count(found.sample, "random image")}, answered with no suggestion shown.`,
    ),
    check("Narrow it down"),
  ];
}

function classCounts(counts) {
  const sources = Object.keys(SOURCES);
  const total = (one) => one.human + one.auto + one.predicted;
  const largest = Math.max(...counts.map(total), 1);
  const row = (one) => {
    const found = state.classes.find(({ name }) => name === one.name) ?? JUNK;
    const parts = sources.map((source) => h(`i.${source}`, { "--share": one[source] / largest }));
    return h(
      "tr",
      {},
      h("th.name", {}, link("", `browse?class=${found.id}`, shownName({ ...found, ...one }))),
      h("td", {}, h("div.bar", colour(found), parts)),
      sources.map((source) => h("td", {}, number(one[source]))),
    );
  };
  const titles = ["People", "Automatic", "Guessed"].map((title) => h("td", {}, title));
  const head = h("thead", {}, h("tr", {}, h("th"), h("td"), titles));
  return h("table.counts", {}, head, h("tbody", {}, counts.map(row)));
}

function files({ files: total, not_embedded, problems, problem_count }) {
  const waiting = not_embedded ? `, of which ${number(not_embedded)} are not scanned yet` : "";
  const rescan = button("", scanAgain, "Look for new images");
  rescan.disabled = Boolean(state.scan);
  const item = ([path, why]) => h("li", {}, h("b", {}, path), `: ${why}`);
  const unlisted = problem_count - problems.length;
  return [
    h("div.spread", {}, h("p.muted", {}, `${count(total, "image file")}${waiting}.`), rescan),
    problem_count > 0 &&
      h(
        "details",
        {},
        h("summary", {}, `${count(problem_count, "file needs", "files need")} attention`),
        h(
          "ul",
          {},
          problems.map(item),
          unlisted > 0 && h("li", {}, `and ${number(unlisted)} more`),
        ),
      ),
  ];
}

export function checkView(parent, signal) {
  let answered = 0;
  askQuestions(parent, {
    task: "check",
    top: () => [
      h(
        "p",
        {},
        h("b", {}, "Random check. "),
        "Label each image yourself. A skip counts as an error.",
      ),
      h("progress", { value: answered, max: ANSWERS_IN_A_CHECK }),
      link("", "progress", "Stop here"),
    ],
    empty: (more) =>
      more
        ? notice("Drawing random images", "This takes a moment.")
        : notice(
            "Nothing is left to ask",
            "Every image has an answer.",
            link("button", "progress", "Back"),
          ),
    onTurn: (n) => {
      answered += n;
      if (answered >= ANSWERS_IN_A_CHECK) location.hash = "progress";
    },
    signal,
  });
}
