// "state": the project's summary has come.  "answers": labels or classes may look different.
// "connection": the trouble has changed.    "undone": an action on some images was reversed.
// "saved": the server has stored an action from the outbox.
const hub = new EventTarget();

export const emit = (name, detail) => hub.dispatchEvent(new CustomEvent(name, { detail }));

/** Listen until `signal`, if there is one, aborts. */
export const on = (name, listener, signal) =>
  hub.addEventListener(name, (event) => listener(event.detail), { signal });
