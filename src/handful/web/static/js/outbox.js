// Actions on their way to the disk. Each waits in localStorage until the server has stored it,
// and carries a token, so that sending it twice is harmless.
import { emit } from "./events.js";
import { Refusal, callBriefly, me, newToken, pause, state, takeState } from "./server.js";
import { toast } from "./toast.js";

const RETRY_MS = 500;
const LOOK_AGAIN_MS = 50;

const queue = [];
let sending = false;
let lastTime = 0;

/** Why the oldest action is not saved yet, or null. */
export let obstacle = null;

export const unsaved = () => queue.length;

/** Resolves once every action is on disk, and rejects if one cannot get there for now. */
export async function allSaved() {
  while (queue.length) {
    if (obstacle) throw new Error("Some answers are not saved yet. Try again when they are.");
    await pause(LOOK_AGAIN_MS);
  }
}

const prefix = () => `outbox ${state.project} `;

/** Take up what an earlier visit left unsaved. */
export function resume() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(prefix()));
  queue.push(...keys.sort().map((key) => JSON.parse(localStorage.getItem(key))));
  flush();
}

export function send(path, body, notes = {}) {
  const token = newToken();
  lastTime = Math.max(Date.now(), lastTime + 1);
  const key = `${prefix()}${lastTime} ${token}`;
  const action = { key, path, body: { ...body, token, who: me.who }, ...notes };
  queue.push(action);
  flush();
  localStorage.setItem(key, JSON.stringify(action));
  emit("answers");
}

/** The unsaved actions that no unsaved undo reverses, oldest first. */
export function pending() {
  const standing = [];
  for (const action of queue) {
    if (action.path === "undo") standing.pop();
    else standing.push(action);
  }
  return standing;
}

async function flush() {
  if (sending) return;
  sending = true;
  while (queue.length) {
    const [action] = queue;
    try {
      const reply = await callBriefly(action.path, action.body);
      drop();
      emit("saved", { action, reply });
      takeState(reply.state);
    } catch (error) {
      if (error instanceof Refusal) {
        drop();
        // An undo meant for the refused action would reverse an earlier one in its place.
        if (action.path !== "undo" && queue[0]?.path === "undo") drop();
        toast(error.message, "error");
      } else {
        obstacle = error.message;
        emit("connection");
        await pause(RETRY_MS);
      }
    }
    emit("answers");
  }
  sending = false;
}

function drop() {
  localStorage.removeItem(queue.shift().key);
  obstacle = null;
}
