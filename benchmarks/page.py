"""How quickly the labelling page answers, in Chromium, against the real command.

    python benchmarks/page.py

Two synthetic projects are labelled: many small images, and fewer 12-megapixel JPEGs. On each page
the simulated person corrects some tiles by digit and by type-ahead, and presses Enter. No
thumbnail is cached at the start. Times run from the browser's own stamp on the key event to just
after the frame that shows the result.
"""

import argparse
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright
from processes import served

from handful import Project

CLASSES = 10
FIRST_LABELS = 20
TARGETS_MS = {"key to repaint": 50, "next page visible": 200, "key to saved": None}
PHOTO_SIZE = 4000, 3000

# A message posted from an animation frame arrives once that frame has been painted.
STOPWATCH = """
window.times = { "key to repaint": [], "next page visible": [], "key to saved": [] };
const frameWhen = (isDone) => new Promise((resolve) => {
  const look = () => {
    if (!isDone()) return requestAnimationFrame(look);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(performance.now());
    port2.postMessage(null);
  };
  requestAnimationFrame(look);
});
addEventListener("keydown", ({ key, timeStamp }) => {
  const time = (name, isDone) => frameWhen(isDone).then((at) => times[name].push(at - timeStamp));
  const pictures = () => [...document.querySelectorAll(".tile img")];
  const typing = document.querySelector("dialog");
  const tile = document.querySelector(".tile[aria-selected=true]");
  if (key === "Enter" && !typing) {
    time("next page visible", () =>
      !tile.isConnected && pictures().length && pictures().every((i) => i.naturalWidth));
  } else if (typing ? key === "Enter" : /\\d/.test(key)) {
    time("key to repaint", () => tile.lastChild.textContent);
    time("key to saved", () => tile.classList.contains("saved"));
  } else {
    time("key to repaint", () => true);
  }
}, true);
"""


def small_pictures(n: int) -> Iterator[tuple[int, Image.Image]]:
    """Each class is a pattern, under enough noise to keep the model unsure."""
    rng = np.random.default_rng(0)
    patterns = rng.normal(128, 16, (CLASSES, 12, 12, 3))
    for number in range(n):
        pixels = rng.normal(patterns[number % CLASSES], 40).clip(0, 255).astype(np.uint8)
        yield number % CLASSES, Image.fromarray(pixels)


def photographs(n: int) -> Iterator[tuple[int, Image.Image]]:
    """With grain, since a JPEG takes the longer to decode the more detail it holds."""
    width, height = PHOTO_SIZE
    grain = np.random.default_rng(0).integers(0, 24, (height, width, 1), dtype=np.uint8)
    for label, small in small_pictures(n):
        smooth = np.asarray(small.point(lambda v: v * 0.9).resize(PHOTO_SIZE, Image.NEAREST))
        yield label, Image.fromarray(smooth + grain)


def prepare(folder: Path, pictures: Iterator[tuple[int, Image.Image]], state: Path) -> None:
    """Write the images unless an earlier run did, and scan them into a new project."""
    if not folder.exists():
        folder.mkdir(parents=True)
        for number, (label, picture) in enumerate(pictures):
            picture.save(folder / f"{label}-{number}.jpg", quality=88)
    project = Project(folder, state)
    project.scan([f"kind {digit}" for digit in "1234567890"], "pixels", size=12)
    paths = list(project.space.catalogue.files())
    first = paths[:: len(paths) // FIRST_LABELS][:FIRST_LABELS]
    project.label({path: f"kind {path[0]}" for path in first})


def wait_for_tiles(page: Page) -> None:
    page.wait_for_selector("footer .primary:enabled", timeout=300_000)


def label_page(page: Page, seconds: float) -> None:
    """Six corrections by digit and one by name, spread over `seconds`, and then Enter."""
    labels = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.title[0])")
    keys = [key for place in range(0, 12, 2) for key in (labels[place], "ArrowRight")]
    keys += ["k", "Backspace", labels[12], "Enter"]
    start = time.monotonic()
    for pressed, key in enumerate(keys, 1):
        page.keyboard.press(key)
        time.sleep(max(start + seconds * pressed / len(keys) - time.monotonic(), 0))
    page.keyboard.press("Enter")
    wait_for_tiles(page)


def measure(n: int, kind: str, folder: Path, state: Path, pages: int, seconds: float) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script(STOPWATCH)
        start = time.monotonic()
        with served(folder, "--project", state) as address:
            page.goto(address)
            page.wait_for_selector("aside")
            opened = time.monotonic() - start
            wait_for_tiles(page)
            ready, tiles = time.monotonic() - start, page.locator(".tile").count()
            pages = min(pages, (n - FIRST_LABELS) // tiles - 1)
            for _ in range(pages):
                label_page(page, seconds)
            times = page.evaluate("new Promise(done => setTimeout(() => done(times), 200))")
    print(f"\n{n:,} {kind}: {pages} pages of {tiles} tiles, {seconds:g} s a page.")
    print(f"From the command's start: the page at {opened:.1f} s, its tiles at {ready:.1f} s.\n")
    print("| ms | samples | median | 95th percentile | most | target |\n" + "| --- " * 6 + "|")
    for name, target in TARGETS_MS.items():
        median, high, most = np.percentile(times[name], [50, 95, 100])
        verdict = f"{target}: {'met' if high < target else 'MISSED'}" if target else ""
        print(
            f"| {name} | {len(times[name])} | {median:.0f} | {high:.0f} | {most:.0f} | {verdict} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=50_000, help="0 leaves this project out")
    parser.add_argument("--photographs", type=int, default=300, help="0 leaves this project out")
    parser.add_argument("--pages", type=int, default=20, help="fewer if the images run out")
    parser.add_argument("--seconds", type=float, default=3, help="spent on each page")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the images between runs")
    options = parser.parse_args()
    projects = [
        (options.images, "small images", small_pictures),
        (options.photographs, "12-megapixel JPEGs", photographs),
    ]
    for n, kind, make in (project for project in projects if project[0]):
        with TemporaryDirectory() as scratch:
            folder, state = (options.keep or Path(scratch)) / f"{n} {kind}", Path(scratch, "state")
            prepare(folder, make(n), state)
            measure(n, kind, folder, state, options.pages, options.seconds)


if __name__ == "__main__":
    main()
