// How the scan is going, in words.
import { button, h, notice, number } from "./dom.js";
import { call, state, takeState } from "./server.js";
import { toast } from "./toast.js";

export function scanText() {
  const { stage, done, total } = state.scan;
  return total ? `${stage} ${number(done)} of ${number(total)}` : `${stage}…`;
}

export const scanAgain = () =>
  call("scan").then(takeState, (error) => toast(error.message, "error"));

/** For a view that has nothing to show until the first images have features. */
export function scanNotice() {
  if (state.scan_error && !state.scan) {
    const retry = h("div.actions", {}, button("primary", scanAgain, "Try again"));
    return notice("The scan stopped", state.scan_error, retry);
  }
  return notice(
    "Getting your images ready",
    "You can start as soon as the first few hundred are done. The rest follow while you label.",
    h("progress"),
    state.scan && h("small", {}, state.scan.stage),
  );
}
