// The first view: the images most worth labelling, a page at a time.
import { suggestionFor } from "../board.js";
import { allClasses } from "../classes.js";
import { h, kbd, link, notice } from "../dom.js";
import { askQuestions } from "../questions.js";
import { scanNotice } from "../scan.js";
import { state } from "../server.js";

const LABELS_BEFORE_A_LOOK = 100;

export function labelView(parent, signal) {
  askQuestions(parent, { task: "label", top, empty, signal });
}

function top(page) {
  if (!page.length) return [];
  const enough = state.labelled >= Math.max(LABELS_BEFORE_A_LOOK, 3 * state.classes.length);
  return [h("p", {}, advice(page)), enough && link("", "progress", "Is it enough?")];
}

function advice(page) {
  const lead = (text) => h("b", {}, `${text} `);
  if (page.some(suggestionFor)) {
    return [lead("Correct any that are in the wrong group,"), "then accept the rest."];
  }
  const byTouch = matchMedia("(hover: none)").matches;
  if (!allClasses().length) {
    const how = byTouch
      ? ["Tap Class below to name it."]
      : ["Type a name for its class and press ", kbd("Enter")];
    return [lead("What is the selected image?"), ...how];
  }
  const how = byTouch
    ? "Select images, then tap their class."
    : "Press a class's digit, or type a new name.";
  return [lead(how), "Suggestions begin on a later page."];
}

function empty(more) {
  if (!state.fit) return scanNotice();
  if (more) return notice("Choosing the next images", "This takes a moment.");
  const others = state.others.length ? ", or is with someone else" : "";
  return notice(
    "Nothing is left to ask",
    `Every image is labelled or skipped${others}.`,
    h(
      "div.actions",
      {},
      link("button", "browse", "Look them over"),
      link("button.primary", "export", "Export"),
    ),
  );
}
