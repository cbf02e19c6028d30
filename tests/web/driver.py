"""Folders to label, servers for them, and a person at the page."""

import re
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import uvicorn
from PIL import Image
from playwright.sync_api import expect

from handful import Project
from handful.project.session import Session
from handful.web.app import create_app

COLOURS = ("red", "green", "blue")
PATIENCE_S = 120
"""Only a failing test waits this long."""


def paint_folder(folder, n, seed=0):
    """Noisy images in three colours. Each file's name starts with its class."""
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    for number in range(n):
        pixels = rng.integers(0, 100, (8, 8, 3), dtype=np.uint8)
        pixels[..., number % 3] += 150
        Image.fromarray(pixels).save(folder / f"{COLOURS[number % 3]}-{seed}-{number}.png")
    return folder


def truth(path):
    return path.partition("-")[0]


def is_right(tile):
    path, _, suggestion = tile.get_attribute("aria-label").partition(", ")
    return suggestion == truth(path)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def running(folder, classes=()):
    """A session whose scan has ended."""
    project = Project(folder, who="ada")
    with Session(project, lambda: project.scan(classes, "pixels")) as session:
        wait_until(lambda: session.step is None and session.refitter.queue.images)
        yield session


@contextmanager
def serving(session):
    """The address of a server in this process."""
    # Without a limit, a page that connects just as the server stops would keep it running.
    config = uvicorn.Config(create_app(session), log_level="warning", timeout_graceful_shutdown=3)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def command(folder, port=0):
    """`handful label` as its own process, with the salt of this one: the process and its link."""
    program = f"import secrets; secrets.randbits = lambda bits: {secrets.randbits(62)}\n"
    program += "from handful.cli import main; main()"
    arguments = ["label", folder, "--backbone", "pixels", "--no-browser", "--port", str(port)]
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        cwd=folder.parent,
    ) as process:
        try:
            links = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in process.stderr)
            yield process, next(filter(None, links))[0]
        finally:
            process.kill()


class Person:
    def __init__(self, page):
        self.page = page
        self.tiles = page.locator(".tile")

    def paths(self):
        """Of the page in view, once its pictures have appeared."""
        return self.page.wait_for_function(
            """() => {
              const tiles = [...document.querySelectorAll(".tile")];
              const shown = tiles.length && tiles.every((tile) => tile.firstChild.complete);
              return shown && tiles.map((tile) => tile.title);
            }"""
        ).json_value()

    def view(self):
        return self.page.evaluate("location.hash")

    def key_of(self, name):
        return self.page.locator("aside .class").filter(has_text=name).locator("kbd").text_content()

    def chips(self):
        return self.page.locator(".tile .chip").all_text_contents()

    def selected(self):
        return self.tiles.evaluate_all(
            "tiles => tiles.flatMap((tile, place) => tile.ariaSelected == 'true' ? [place] : [])"
        )

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def name(self, text):
        self.page.keyboard.type(text)
        self.press("Enter")

    def label_page(self):
        """Give every tile its true class: by digit, or by typing where the class is new."""
        keys = {}
        for path in self.paths():
            if truth(path) not in keys:
                self.name(truth(path))
                keys[truth(path)] = self.key_of(truth(path))
            else:
                self.press(keys[truth(path)])

    def correct_page(self):
        """Type over the wrong suggestions, and return how many there were."""
        wrong = [tile for tile in self.tiles.all() if not is_right(tile)]
        for tile in wrong:
            tile.click()
            self.name(truth(tile.get_attribute("title")))
        return len(wrong)

    def turn(self):
        """Press Enter, and wait for the page to go."""
        first = self.paths()[0]
        self.press("Enter")
        expect(self.page.get_by_title(first, exact=True)).to_have_count(0)

    def wait_until_saved(self):
        expect(self.page.locator("#saving")).to_have_text("Saved")

    def go_to(self, view):
        self.page.locator("nav").get_by_role("link", name=view).click()
