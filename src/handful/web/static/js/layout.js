// How many tiles make a page, and where they go. A page always fits, with no scrolling,
// so that nobody accepts what they have not seen.
export const GAP = 8;
export const BAND = 26;
export const SIZES = { Small: 110, Medium: 160, Large: 250 };
const MOST_TILES = 100;

export const tileSize = {
  get: () => localStorage.getItem("tile size") ?? "Medium",
  set: (name) => localStorage.setItem("tile size", name),
};

export function pageSize(width, height) {
  const fitting = (room, each) => Math.max(Math.round((room + GAP) / (each + GAP)), 1);
  // On a very large screen the tiles grow, and not the page.
  const side = Math.max(SIZES[tileSize.get()], Math.sqrt((width * height) / MOST_TILES));
  const rows = fitting(height, side + BAND);
  const columns = fitting(width, Math.max((height + GAP) / rows - GAP - BAND, side / 2));
  return rows * columns;
}

/** The columns that give `n` tiles their largest side, in the fewest and fullest rows. */
export function arrange(n, width, height) {
  let best = { columns: 1, side: 0 };
  for (let rows = 1; rows <= n; rows++) {
    const columns = Math.ceil(n / rows);
    const across = (width + GAP) / columns - GAP;
    const down = (height + GAP) / rows - GAP - BAND;
    const side = Math.floor(Math.min(across, down, 2 * SIZES[tileSize.get()]));
    if (side > best.side) best = { columns, side };
  }
  return best;
}
