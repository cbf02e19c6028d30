// Thumbnails, fetched and decoded before their page is shown.
import { h } from "./dom.js";
import { imageUrl } from "./server.js";

const KEPT = 400;
const pictures = new Map();

export function picture(id) {
  let image = pictures.get(id);
  if (!image || isBroken(image)) {
    image = h("img", { alt: "", draggable: false, fetchPriority: "low" });
    image.src = imageUrl(id, "thumbnail");
    image.decode().catch(() => {}); // its tile shows the failure
  }
  pictures.delete(id);
  pictures.set(id, image);
  if (pictures.size > KEPT) pictures.delete(pictures.keys().next().value);
  return image;
}

export const isBroken = (image) => image.complete && image.naturalWidth === 0;
