import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from web.driver import PATIENCE_S, Person, paint_folder, running, serving

_CHROMIUMS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, _CHROMIUMS)), None)
    if found is None:
        pytest.skip(f"no Chromium on PATH: looked for {', '.join(_CHROMIUMS)}")
    expect.set_options(timeout=1000 * PATIENCE_S)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Opens an address in a browser profile of its own. A script error fails the test."""
    contexts, errors = [], []

    def open_page(address):
        contexts.append(browser.new_context(viewport={"width": 1100, "height": 720}))
        contexts[-1].set_default_timeout(1000 * PATIENCE_S)
        contexts[-1].on("weberror", lambda error: errors.append(error.error))
        page = contexts[-1].new_page()
        page.goto(address)
        return Person(page)

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def session(tmp_path):
    with running(paint_folder(tmp_path / "photos", 120)) as session:
        yield session


@pytest.fixture
def address(session):
    with serving(session) as address:
        yield address


@pytest.fixture
def ada(address, visit):
    """Someone on the first page."""
    person = visit(address)
    person.paths()
    return person
