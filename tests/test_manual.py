import re
import shlex
from pathlib import Path

import pytest
import typer.main
from sample_images import make_project, read_rows

from handful.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def test_the_python_page_runs_as_printed(tmp_path, monkeypatch):
    make_project(tmp_path, [f"{number}.png" for number in range(40)])
    monkeypatch.chdir(tmp_path)
    names = {"ask_someone": lambda path: ("red", "blue")[int(path[:-4]) % 2]}
    for code in blocks(ROOT / "docs" / "python.md", "python"):
        exec(code, names)
    assert (names["guesses"] == names["truth"][1500:]).mean() > 0.85
    assert len(names["result"].ids) > 500
    assert 2 in names["junk"]
    assert all(
        row["label"] == names["ask_someone"](row["path"]) for row in read_rows(Path("labels.csv"))
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_manual_parse(page):
    commands = typer.main.get_command(app).commands
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for line in (line for line in lines if line.startswith("handful ")):
        _, name, *arguments = shlex.split(line.split(" > ")[0], comments=True)
        commands[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
