// A class is {id, name}. One that has been typed but not saved yet has no id.
import { pending } from "./outbox.js";
import { state } from "./server.js";

export const JUNK = { id: 0, name: "(junk)" };
const DIGITS = [..."1234567890"];

/** The classes in use, oldest first, each with its count and maybe a digit key. */
export function allClasses() {
  const byName = new Map(state.classes.map((known) => [known.name, { ...known }]));
  for (const { body } of pending()) {
    const typed = body.answers?.filter((a) => a.name && a.class_id === null).map((a) => a.name);
    for (const name of body.names ?? typed ?? []) {
      if (!byName.has(name)) byName.set(name, { id: null, name, count: 0 });
    }
  }
  // A class named "7" gets the key 7, however late it comes.
  const free = DIGITS.filter((digit) => !byName.has(digit));
  for (const found of byName.values()) {
    found.key = DIGITS.includes(found.name) ? found.name : free.shift();
  }
  const found = [...byName.values()];
  const place = ({ key }) => (key ? DIGITS.indexOf(key) : DIGITS.length);
  return found.sort((a, b) => place(a) - place(b));
}

/** The class that an id stands for today, or undefined if there is none. */
export function classWithId(id) {
  const today = state.merged[id] ?? id;
  return today === JUNK.id ? JUNK : state.classes.find((known) => known.id === today);
}

export const shownName = (found) => (found.id === JUNK.id ? "Junk" : found.name);

/** Properties that colour an element. Steps of the golden angle keep any number of hues apart. */
export const colour = (found) => ({
  "--hue": (found?.id ?? 0) * 137.5 + 115,
  "--chroma": found?.id ? 1 : 0,
});

export const cleanName = (typed) => typed.normalize("NFC").trim();

/** For matching what is typed: no case, no accents. */
export const folded = (name) => name.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
