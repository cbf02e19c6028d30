// Thumbnails, fetched and decoded before their page is shown.
import { h } from "./dom.js";
import { imageUrl } from "./server.js";

const KEPT = 400;
// A browser opens six connections to a server, and answers must not queue behind pictures.
const AT_ONCE = 4;

const pictures = new Map();
let waiting = [];
let fetching = 0;

export function picture(id) {
  let image = pictures.get(id);
  if (!image || isBroken(image)) {
    image = h("img", { alt: "", draggable: false, src: imageUrl(id, "thumbnail") });
  }
  pictures.delete(id);
  pictures.set(id, image);
  if (pictures.size > KEPT) pictures.delete(pictures.keys().next().value);
  return image;
}

/** Fetch these next, in place of any still waiting. */
export function fetchAhead(ids) {
  waiting = [...ids];
  while (fetching < AT_ONCE && waiting.length) fetchInTurn();
}

async function fetchInTurn() {
  fetching++;
  // A failure is left for the tile to show.
  while (waiting.length)
    await picture(waiting.shift())
      .decode()
      .catch(() => {});
  fetching--;
}

export const isBroken = (image) => image.complete && image.naturalWidth === 0;
