"""What a person does at the page, in Chromium."""

from playwright.sync_api import expect
from sample_images import human_labels, read_rows
from web.driver import COLOURS, paint_folder, running, serving, truth, wait_until

from handful import JUNK, Project
from handful.errors import WeightsError
from handful.project.session import Session


def hows(session):
    space = session.project.space
    current = space.history.current()
    return {path: current[i].how for path, i in space.catalogue.files().items() if i in current}


def boxes(person):
    return person.tiles.evaluate_all("ts => ts.map(t => t.getBoundingClientRect().toJSON())")


def test_arrows_clicks_and_drags_select(ada):
    places = boxes(ada)
    columns = sum(box["y"] == places[0]["y"] for box in places)
    ada.press("ArrowRight", "ArrowDown")
    assert ada.selected() == [columns + 1]
    ada.press("Shift+ArrowRight")
    assert ada.selected() == [columns + 1, columns + 2]
    ada.tiles.nth(1).click()
    ada.tiles.nth(3).click(modifiers=["Shift"])
    ada.tiles.nth(2).click(modifiers=["Control"])
    assert ada.selected() == [1, 3]

    ada.page.mouse.move(places[0]["x"] + 9, places[0]["y"] + 9)
    ada.page.mouse.down()
    ada.page.mouse.move(places[columns + 1]["x"] + 9, places[columns + 1]["y"] + 9, steps=3)
    ada.page.mouse.up()
    assert ada.selected() == [0, 1, columns, columns + 1]
    ada.press("Control+a")
    assert len(ada.selected()) == len(places)
    assert places[-1]["bottom"] < ada.page.locator("footer").bounding_box()["y"]


def test_junk_skip_clear_zoom_and_help(ada, session):
    paths = ada.paths()
    ada.press("-", ".", "-", "ArrowLeft", "Backspace")
    ada.wait_until_saved()
    assert human_labels(session.project) == {paths[0]: JUNK}
    assert hows(session) == {paths[0]: "human", paths[1]: "skipped"}

    ada.tiles.nth(2).dblclick()
    expect(ada.page.locator(".zoom")).to_contain_text(paths[2])
    ada.name("seen large")
    expect(ada.page.locator(".zoom")).to_contain_text(paths[3])
    ada.press("Enter", "Space", "?")  # Enter must not turn a page that is out of sight
    expect(ada.page.get_by_role("dialog")).to_contain_text("How it works")
    ada.press("Escape")
    expect(ada.page.locator("dialog, .zoom:visible")).to_have_count(0)
    assert ada.paths() == paths

    ada.go_to("Browse")
    ada.page.get_by_label("Source").select_option("Skipped")
    expect(ada.tiles).to_have_count(1)
    assert ada.paths() == [paths[1]]


def test_a_correction_moves_nothing_and_undo_works_after_a_reload(ada, session):
    ada.label_page()
    ada.turn()
    expect(ada.page.locator(".band").first).to_be_visible()
    paths, places, fit = ada.paths(), boxes(ada), session.refitter.fit.number
    ada.press("+")
    ada.name("odd one")  # this Enter is the form's, and must not accept the page too
    ada.press(ada.key_of("odd one"))
    wait_until(lambda: session.refitter.fit.number > fit)
    expect(ada.page.locator(".tile.saved")).to_have_count(1)
    assert (ada.paths(), boxes(ada)) == (paths, places)

    ada.turn()
    following = ada.paths()
    ada.wait_until_saved()
    assert [hows(session)[path] for path in paths] == ["human"] + ["accepted"] * (len(paths) - 1)

    ada.page.reload()
    assert ada.paths() == following
    ada.press("Control+z")
    expect(ada.tiles.first).to_have_attribute("title", paths[0])
    assert ada.paths() == paths
    assert ada.chips() == ["odd one"] + [""] * (len(paths) - 1)
    assert hows(session).keys() & set(paths) == {paths[0]}
    ada.press("Control+z", "Control+z")
    expect(ada.page.locator("aside")).not_to_contain_text("odd one")


def test_a_picture_that_cannot_be_shown_is_not_accepted(address, visit, session):
    files = list(session.project.space.catalogue.files())
    session.project.label({path: truth(path) for path in files[::10]})
    session.refitter.caught_up()
    gone = set(files[1::2])
    for path in gone:
        (session.project.folder / path).unlink()
    ada = visit(address)
    paths = set(ada.paths())
    expect(ada.page.locator(".tile.broken")).to_have_count(len(paths & gone))
    ada.turn()
    ada.wait_until_saved()
    assert {path for path, how in hows(session).items() if how == "accepted"} == paths - gone


def test_two_people_get_different_images_and_undo_only_their_own(ada, address, visit, session):
    bob = visit(address)
    bob.page.get_by_label("Your name").fill("bob")
    bob.press("Enter")
    seen = {ada: [], bob: []}
    for _ in range(2):
        for person, paths in seen.items():
            paths += person.paths()
            person.press("Control+a")
            person.name("hers" if person is ada else "his")
            person.turn()
    assert not {*seen[ada], *ada.paths()} & {*seen[bob], *bob.paths()}

    bob.wait_until_saved()
    ada.press("Control+z")
    ada.wait_until_saved()
    labels = human_labels(session.project)
    assert {path for path in labels if labels[path] == "his"} == set(seen[bob])
    assert list(labels.values()).count("hers") == len(seen[ada]) // 2
    names = session.project.space.store.read("SELECT DISTINCT who FROM actions")
    assert sorted(names) == [("ada",), ("bob",)]
    expect(ada.page.locator("#person")).to_have_attribute("title", "Also here: bob")


def test_classes_are_added_renamed_and_merged_and_stay_text(ada, session):
    markup = "<img src=x onerror=alert(1)>"
    page, paths = ada.page, ada.paths()
    ada.press("+")
    ada.name("cat, kitten, 7, dog")
    ada.press("1", "2", "7")
    page.get_by_role("button", name="Rename or merge cat").click()
    ada.name(markup)
    expect(page.locator(".chip").first).to_have_text(markup)
    page.get_by_role("button", name="Rename or merge kitten").click()
    page.get_by_label("Or merge it into").select_option(markup)
    page.get_by_role("button", name="Merge into").click()
    expect(page.locator(".chip").nth(1)).to_have_text(markup)
    assert human_labels(session.project) == dict(zip(paths, [markup, markup, "7"], strict=False))
    assert page.locator("aside .key").all_text_contents() == ["1", "3", "7"]  # no key has moved

    ada.go_to("Progress")
    expect(page.locator(".counts")).to_contain_text(markup)
    expect(page.locator("img[src=x]")).to_have_count(0)
    ada.press("Control+z")
    expect(page.locator(".counts")).to_contain_text("kitten")


def test_type_ahead_finds_one_of_200_classes(tmp_path, visit):
    classes = [f"Species {number}" for number in range(198)] + ["Great Crested Grebe", "Émeu"]
    folder = paint_folder(tmp_path / "<b>birds #1", 30)
    with running(folder, classes) as session, serving(session) as address:
        ada = visit(address)
        ada.paths()
        for typed in "greb", "emeu", "species 15", "rest", "/150":
            ada.name(typed)
        assert ada.chips()[:5] == [classes[-2], "Émeu", "Species 15", "rest", "Species 150"]
        expect(ada.page.locator("#folder")).to_have_text(folder.name)


def test_more_like_this_and_doubtful_labels(ada, session):
    files = list(session.project.space.catalogue.files())
    odd = {path: next(c for c in COLOURS if c != truth(path)) for path in (files[0], files[-1])}
    session.project.label({path: truth(path) for path in files[::3]} | odd)
    example = ada.paths()[0]
    ada.press("*")
    expect(ada.page.get_by_text("Most alike first")).to_be_visible()
    assert ada.paths()[0] == example
    assert {truth(path) for path in ada.paths()} == {truth(example)}

    ada.go_to("Progress")
    ada.page.get_by_role("link", name="Worth a second look").click()
    slip, meant = ada.paths()
    assert {slip, meant} == odd.keys()
    ada.name(truth(slip))
    ada.page.get_by_role("button", name="Confirm this page").click()
    ada.wait_until_saved()
    labels = human_labels(session.project)
    assert (labels[slip], labels[meant]) == (truth(slip), odd[meant])
    ada.page.reload()
    expect(ada.page.locator(".notice")).to_contain_text("No label here is at odds")


def test_an_audit_can_be_paused_and_undo_reopens_one_that_a_slip_ended(ada, session):
    page, files = ada.page, list(session.project.space.catalogue.files())
    session.project.label({path: truth(path) for path in files[::10]})
    ada.go_to("Audit")
    page.get_by_label("20%").check()
    page.get_by_role("button", name="Start the audit").click()
    questions = ada.paths()
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Go on").click()
    assert ada.paths() == questions

    ada.press("Control+a", "-")
    expect(page.get_by_text("The audit has ended")).to_be_visible()
    ada.press("Enter")
    expect(page.locator(".outcome")).to_contain_text("No promise")
    ada.press("Control+z")
    expect(page.get_by_text("to go")).to_be_visible()


def test_an_export_waits_for_answers_that_are_on_their_way(ada):
    page, first, held = ada.page, ada.paths()[0], []
    page.route("**/api/answers", lambda route: held.append(route))
    page.evaluate("AbortSignal.timeout = () => undefined")  # however long the answer is held
    ada.name("late")
    ada.go_to("Export")
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_role("button", name="Exporting")).to_be_visible()
    wait_until(lambda: page.evaluate("true") and held)  # a call lets Playwright run the handler
    with page.expect_download() as download:
        held.pop().continue_()
    labels = {row["path"]: row["label"] for row in read_rows(download.value.path())}
    assert labels[first] == "late"


def test_a_failed_scan_is_explained_and_can_be_tried_again(tmp_path, visit):
    project = Project(paint_folder(tmp_path / "photos", 6))
    failures = [WeightsError("The weights could not be downloaded.")]

    def scan():
        project.progress("Loading", 0, 0)
        if failures:
            raise failures.pop()
        return project.scan(backbone="pixels")

    with Session(project, scan) as session, serving(session) as address:
        ada = visit(address)
        expect(ada.page.locator(".notice")).to_contain_text("could not be downloaded")
        ada.page.get_by_role("button", name="Try again").click(delay=600)  # across several syncs
        assert len(ada.paths()) == 6
        ada.label_page()
        ada.turn()
        expect(ada.page.locator(".notice")).to_contain_text("Nothing is left to ask")
