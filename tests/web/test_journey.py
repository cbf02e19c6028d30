"""The real command and a real browser, from an unscanned folder onwards."""

import signal
import socket
from collections import Counter

import pytest
from playwright.sync_api import expect
from sample_images import human_labels, read_rows
from web.driver import command, paint_folder, truth

from handful import Project


def test_from_no_labels_to_an_audited_export(tmp_path, visit):
    folder = paint_folder(tmp_path / "photos", 400)
    with command(folder) as (process, address):
        ada = visit(address)
        page = ada.page
        expect(page.get_by_text("What is the selected image?")).to_be_visible()
        typed = ada.paths()
        ada.label_page()
        ada.turn()
        ada.wait_until_saved()

        expect(page.locator(".band").first).to_be_visible()
        second, corrected = ada.paths(), ada.correct_page()
        ada.turn()
        ada.wait_until_saved()
        project = Project(folder)
        hows = Counter(entry.how for entry in project.space.history.current().values())
        assert hows == Counter(human=len(typed) + corrected, accepted=len(second) - corrected)

        ada.go_to("Progress")
        page.get_by_role("link", name="Measure it").click()
        while ada.view() == "#progress/check":
            ada.label_page()
            expect(page.locator(".band")).to_have_count(0)
            ada.turn()
        expect(page.locator(".large")).to_have_text("100%")
        expect(page.locator(".chart .accuracy")).to_be_attached()

        ada.go_to("Audit")
        page.get_by_label("20%").check()
        expect(page.locator(".cost")).to_contain_text("at most 20% wrong")
        page.get_by_role("button", name="Start the audit").click()
        while page.wait_for_selector(".tile, .outcome").get_attribute("role"):
            ada.label_page()
            expect(page.locator(".band")).to_have_count(0)
            ada.turn()
        expect(page.locator(".outcome")).to_contain_text("with 95% confidence at most 20%")

        ada.go_to("Export")
        with page.expect_download() as download:
            page.get_by_role("button", name="Export").click()
        rows = read_rows(download.value.path())
        sources = Counter(row["source"] for row in rows)
        assert len(rows) == 400
        assert sources["auto"] > 200
        assert all(row["label"] == truth(row["path"]) for row in rows)

        page.get_by_label("Class folders").check()
        page.get_by_role("button", name="Export").click()
        out = tmp_path / page.locator("code").text_content()
        assert len(list(out.glob("*/*.png"))) == sources["human"] + sources["auto"]

        page.goto(f"{address}#browse?show=auto")
        expect(page.locator("footer")).to_contain_text(f"of {sources['auto']}")

        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Traceback" not in process.stderr.read()


@pytest.fixture
def port():
    """One that no other program is given while a server is stopped and started on it."""
    with socket.socket() as holder:  # it never listens
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_answers_outlive_the_server_and_the_tab(tmp_path, visit, port):
    folder = paint_folder(tmp_path / "photos", 90)
    with command(folder, port) as (process, address):
        ada = visit(address)
        paths = ada.paths()
        ada.name("before")
        expect(ada.page.locator(".tile.saved")).to_have_count(1)
        process.kill()
    assert human_labels(Project(folder)) == {paths[0]: "before"}

    ada.name("during")
    ada.press("2", "1", "Control+z")
    expect(ada.page.get_by_role("alert")).to_contain_text("The connection is lost")
    expect(ada.page.locator("#saving")).to_have_text("4 unsaved")
    expect(ada.page.locator(".tile.saved")).to_have_count(1)
    assert ada.chips()[:4] == ["before", "during", "during", ""]

    expected = {paths[0]: "before", paths[1]: "during", paths[2]: "during"}
    with command(folder, port):
        ada.wait_until_saved()
        expect(ada.page.get_by_role("alert")).to_be_hidden()
        assert ada.paths() == paths
        assert human_labels(Project(folder)) == expected

    ada.press("1")
    context = ada.page.context
    ada.page.close()
    with command(folder, port):
        page = context.new_page()
        page.goto(address)
        expect(page.locator(".total")).to_have_text("4 of 90 labelled")
    assert human_labels(Project(folder)) == expected | {paths[3]: "before"}
