// How many tiles make a page, and where they go. A page always fits, with no scrolling,
// so that nobody accepts what they have not seen.
export const GAP = 8;
export const BAND = 26;
export const SIZES = { Small: 96, Medium: 136, Large: 220 };
const MOST_TILES = 100;

export const tileSize = {
  get: () => localStorage.getItem("tile size") ?? "Medium",
  set: (name) => localStorage.setItem("tile size", name),
};

export function pageSize(width, height) {
  const side = SIZES[tileSize.get()];
  const columns = Math.max(Math.floor((width + GAP) / (side + GAP)), 1);
  const rows = Math.max(Math.round((height + GAP) / (side + BAND + GAP)), 1);
  return columns * Math.min(rows, Math.floor(MOST_TILES / columns));
}

/** The columns that give `n` tiles their largest side. */
export function arrange(n, width, height) {
  let best = { columns: 1, side: 0 };
  for (let columns = 1; columns <= n; columns++) {
    const rows = Math.ceil(n / columns);
    const across = (width + GAP) / columns - GAP;
    const down = (height + GAP) / rows - GAP - BAND;
    const side = Math.floor(Math.min(across, down, 2 * SIZES[tileSize.get()]));
    if (side >= best.side) best = { columns, side };
  }
  return best;
}
