// Take the labels away.
import { fill, h, link, number } from "../dom.js";
import { follow } from "../follow.js";
import { allSaved } from "../outbox.js";
import { call } from "../server.js";

const FORMATS = {
  csv: ["CSV sheet", "One row an image: path, label, source and confidence."],
  folders: [
    "Class folders",
    "Copies of the images, one folder a class, as torchvision reads them.",
  ],
  imagefolder: ["Hugging Face", "Copies of the images, with a metadata.csv."],
  "label-studio": ["Label Studio", "A JSON list of tasks, with the model's labels as predictions."],
  cvat: ["CVAT", "Copies of the images, with an annotations.xml."],
  fiftyone: ["FiftyOne", "Copies of the images, with a labels.json."],
};
const KINDS = {
  human: "by people",
  auto: "automatic",
  predicted: "guessed",
  unlabelled: "with no label",
};

export function exportView(parent, signal) {
  const promise = h("p.muted");
  const result = h("div");
  const option = ([value, [name, text]], place) =>
    h(
      "label",
      {},
      h("input", { type: "radio", name: "format", value, checked: place === 0 }),
      h("b", {}, name),
      h("span.muted", {}, text),
    );
  const guesses = h("input", { type: "checkbox" });
  const withGuesses = h(
    "label.check",
    { hidden: true },
    guesses,
    "Include the unaudited guesses too",
  );
  const submit = h("button.primary", {}, "Export");
  const form = h(
    "form.card",
    {},
    h("h1", {}, "Export"),
    promise,
    h("fieldset.formats", { "aria-label": "Format" }, Object.entries(FORMATS).map(option)),
    h("div.actions", {}, submit, withGuesses),
  );
  form.onchange = () => (withGuesses.hidden = form.elements.format.value !== "folders");
  form.onsubmit = async (event) => {
    event.preventDefault();
    [submit.disabled, submit.textContent] = [true, "Exporting…"];
    try {
      const wanted = { format: form.elements.format.value, include_predicted: guesses.checked };
      await allSaved();
      fill(result, exported(await call("export", wanted)));
    } catch (error) {
      fill(
        result,
        h(
          "section.card.outcome.failed",
          {},
          h("h2", {}, "Not exported"),
          h("p", {}, error.message),
        ),
      );
    }
    [submit.disabled, submit.textContent] = [false, "Export"];
    result.scrollIntoView({ block: "nearest" });
  };
  fill(parent, h("div.scroller", {}, h("div.report.narrow", {}, form, result)));

  const unaudited = ["What people have not labelled gets the model's guess, with no promise. "];
  const describe = (reply) => {
    if (reply?.report?.auto) fill(promise, reply.report.message);
    else if (reply)
      fill(promise, unaudited, link("", "audit", "An audit"), " puts a bound on the errors.");
  };
  follow("audit", describe, signal);
}

function exported({ name, text, path, counts, notes }) {
  if (name) {
    const href = URL.createObjectURL(new Blob([text]));
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  }
  const tally = Object.entries(counts).filter(([, n]) => n);
  return h(
    "section.card.outcome.promised",
    {},
    h("h2", {}, name ? `Downloaded ${name}` : "Written on the machine that runs handful"),
    path && h("code", {}, path),
    h("p", {}, `Images: ${tally.map(([kind, n]) => `${number(n)} ${KINDS[kind]}`).join(", ")}.`),
    notes.map((note) => {
      const [text, ...toCopy] = note.split("\n");
      return [h("p.muted", {}, text), toCopy.length > 0 && h("code", {}, toCopy.join("\n"))];
    }),
  );
}
