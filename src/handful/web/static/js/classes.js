// A class is {id, name}. One that has been typed but not saved yet has no id.
import { pending } from "./outbox.js";
import { state } from "./server.js";

export const JUNK = { id: 0, name: "(junk)" };
const DIGITS = [..."1234567890"];
const { compare } = new Intl.Collator(undefined, { numeric: true });

export const byName = (a, b) => compare(a.name, b.name);

/** The classes in use, each with its count: those with a digit key, then the rest by name. */
export function allClasses() {
  const named = new Map(state.classes.map((known) => [known.name, { ...known }]));
  for (const { body } of pending()) {
    const typed = body.answers?.filter((a) => a.name && a.class_id === null).map((a) => a.name);
    for (const name of body.names ?? typed ?? []) {
      if (!named.has(name)) named.set(name, { id: null, name, count: 0 });
    }
  }
  const found = [...named.values()];
  giveKeys(found);
  const place = ({ key }) => (key ? DIGITS.indexOf(key) : DIGITS.length);
  return found.sort((a, b) => place(a) - place(b) || byName(a, b));
}

/** A class keeps its key when others come and go, except that one named "7" always has the 7. */
function giveKeys(classes) {
  const storedAs = `keys ${state.project}`;
  const stored = localStorage.getItem(storedAs) ?? "{}";
  const before = JSON.parse(stored);
  const free = new Set(DIGITS);
  for (const wish of [({ name }) => name, ({ id }) => before[id], () => [...free][0]]) {
    for (const one of classes.filter(({ key }) => !key)) {
      const key = wish(one);
      if (free.delete(key)) one.key = key;
    }
  }
  const keyed = classes.filter(({ id, key }) => id && key);
  const now = JSON.stringify(Object.fromEntries(keyed.map(({ id, key }) => [id, key])));
  if (now !== stored) localStorage.setItem(storedAs, now);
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
