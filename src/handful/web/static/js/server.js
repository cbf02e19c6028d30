// Calls to the server, and the summary of the project that it last sent.
import { emit } from "./events.js";

const SYNC_EVERY_MS = 1000;
const SOONER_MS = 200;
const PATIENCE_MS = 10_000;

// Not crypto.randomUUID, which plain HTTP from another machine does not have.
export const newToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// The seat is stored only across a reload, so that a duplicated tab gets one of its own.
export const me = {
  seat: sessionStorage.getItem("seat") ?? newToken(),
  who: localStorage.getItem("who") ?? "",
  asking: false, // whether this page wants to keep the images that it was dealt
};
sessionStorage.removeItem("seat");

export const state = { project: null, revision: -1, classes: [], merged: {} };

/** Why the server cannot be used now, or null. */
export let trouble = null;

/** The server has understood and said no, so trying again will not help. */
export class Refusal extends Error {}

export async function request(path, body = {}, options = {}) {
  const response = await fetch(`api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", "Handful-Project": state.project ?? "" },
    body: JSON.stringify({ ...me, ...body }),
    ...options,
  }).catch(() => {
    throw new Error("The connection is lost. Check that handful is still running.");
  });
  if (response.ok) return response;
  const Failure = response.status === 400 ? Refusal : Error;
  throw new Failure(await response.text());
}

export const call = async (...what) => (await request(...what)).json();

/** For calls that are quick when all is well. */
export const callBriefly = (path, body) =>
  call(path, body, { signal: AbortSignal.timeout(PATIENCE_MS) });

export function takeState(latest) {
  if (latest.revision < state.revision) return; // overtaken by a later reply
  Object.assign(state, latest);
  emit("state");
}

export async function keepInSync() {
  addEventListener("pagehide", () => {
    sessionStorage.setItem("seat", me.seat);
    request("leave", {}, { keepalive: true }).catch(() => {}); // else the seat lapses by itself
  });
  for (;;) {
    const before = trouble;
    try {
      takeState(await callBriefly("sync"));
      trouble = null;
    } catch (error) {
      trouble = error.message;
    }
    if (trouble !== before) emit("connection");
    // Sooner while a model is on its way, so that the next page has its suggestions in time.
    for (let waited = 0; waited < SYNC_EVERY_MS; waited += SOONER_MS) {
      await pause(SOONER_MS);
      if (document.hidden || (!trouble && (state.fitting || !state.fit))) break;
    }
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Ids repeat between projects, and the browser's cache must not mix them up.
export const imageUrl = (id, size) => `images/${id}/${size}?project=${state.project}`;
