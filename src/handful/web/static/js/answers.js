// What has been said about each image: the server's word, overlaid with what is not saved yet.
import { classWithId } from "./classes.js";
import { count } from "./dom.js";
import { emit, on } from "./events.js";
import { pending, send } from "./outbox.js";
import { toast } from "./toast.js";

const stored = new Map();

export function takeAnswers({ revision, answers }) {
  for (const answer of answers) {
    if (revision >= (stored.get(answer.image)?.revision ?? 0)) {
      stored.set(answer.image, { ...answer, revision });
    }
  }
}

/**
 * A card's answer as {label, how, saved}, or null. A skip has no label.
 * A question that is asked afresh has `since`, and whatever was said up to then is hidden.
 */
export function answerTo({ id, since }) {
  const known = stored.get(id);
  const isFresh = (action) => action > (since ?? 0);
  let answer = null;
  if (known?.class_id != null && isFresh(known.action)) {
    answer = { label: classWithId(known.class_id), how: known.how, saved: true };
  } else if (known?.how && isFresh(known.skipped_by)) {
    answer = { how: "skipped", saved: true };
  }
  for (const { image, class_id, name, how } of unsavedAnswers()) {
    if (image !== id || (how === "skipped" && answer?.label)) continue;
    const label = name && (classWithId(class_id) ?? { id: null, name });
    answer = how === "cleared" ? null : { label, how, saved: false };
  }
  return answer;
}

export const unsavedAnswers = () => pending().flatMap(({ body }) => body.answers ?? []);

/** Store [{card, label, how}] as one action. */
export function record(given) {
  const answers = given.map(({ card, label, how }) => ({
    image: card.id,
    class_id: label?.id ?? null,
    name: label?.name ?? null,
    how,
  }));
  if (answers.length) send("answers", { answers });
}

export function undo() {
  const unsaved = pending().at(-1)?.body.answers;
  send("undo", {}, { announced: Boolean(unsaved) });
  if (unsaved) announce({ kind: "label", images: unsaved.map((answer) => answer.image) });
}

function announce({ kind, images, total = images.length }) {
  toast(`Undone: ${total ? count(total, "answer") : kind}`);
  emit("undone", images);
}

on("saved", ({ action, reply }) => {
  takeAnswers(reply);
  if (action.path !== "undo" || action.announced) return;
  if (reply.undone) announce(reply.undone);
  else toast("Nothing to undo");
});
