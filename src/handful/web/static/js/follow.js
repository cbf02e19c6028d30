import { on } from "./events.js";
import { Refusal, call, state } from "./server.js";

/**
 * Call `path` now, and again whenever the project changes, one call at a time.
 * `onReply` is given the reply, or else null and the reason.
 * Returns a function to call after a change that the project's summary does not show.
 */
export function follow(path, onReply, signal) {
  let asked;
  let busy = false;
  let changes = 0;
  const moment = () => JSON.stringify([state.revision, state.fit, Boolean(state.scan), changes]);
  const ask = async () => {
    if (busy || signal.aborted || asked === moment()) return;
    [busy, asked] = [true, moment()];
    let outcome;
    try {
      outcome = [await call(path)];
    } catch (error) {
      if (!(error instanceof Refusal)) asked = undefined; // worth another try
      outcome = [null, error.message];
    }
    busy = false;
    if (!signal.aborted) onReply(...outcome);
    if (asked) ask();
  };
  on("state", ask, signal);
  ask();
  return () => {
    changes++;
    ask();
  };
}
