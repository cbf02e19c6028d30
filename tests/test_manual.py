import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import timm
import typer.main
from sample_images import draw, human_labels, make_project, read_rows, write_rows
from synthetic import blobs

from handful.cli import app
from handful.models.trainer import Training

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(page):
    """The arguments of each handful command, and the file that it prints to."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["handful"]:
            yield (words[1:-2], Path(words[-1])) if ">" in words else (words[1:], None)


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


def test_the_triplet_al_page_runs_as_printed(tmp_path, monkeypatch):
    on_features, on_images = blocks(ROOT / "docs" / "triplet-al.md", "python")
    features, truth = blobs()
    names = {"features": features, "y": np.r_[truth[:30], [-1] * 210], "new_features": features}
    exec(on_features, names)
    assert names["classifier"].score(features, truth) > 0.9

    monkeypatch.setattr(Training, "steps_per_epoch", lambda self, n_rows: 1)
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, _, **more: create(name, False, **more))
    paths = [tmp_path / f"{number}.png" for number in range(6)]
    for number, path in enumerate(paths):
        draw(path, number)
    names |= {"paths": paths, "y": np.array([0, 1, 0, 1, -1, -1]), "other_paths": paths[:2]}
    exec(on_images, names)
    assert names["classifier"].predict_proba(paths).shape == (6, 2)


def test_the_commands_for_a_folder_run_as_printed(handful, tmp_path, monkeypatch):
    truth = {f"{('red', 'blue')[n % 2]}/{n}.png": ("red", "blue")[n % 2] for n in range(200)}
    project = make_project(tmp_path, truth)  # which remembers a backbone that needs no download
    monkeypatch.chdir(tmp_path)
    draw(Path("new-photos/sky.png"), 1)
    for name in "labelling", "audit", "formats", "models":
        for arguments, out in commands(ROOT / "docs" / f"{name}.md"):
            if arguments[-1] == "tasks.json":
                project.export("tasks.json", "label-studio")
            printed = handful(*arguments).out
            if out:
                out.write_text(printed)
            if arguments[0] == "next":
                write_rows(out, [row | {"label": truth[row["path"]]} for row in read_rows(out)])
    assert human_labels(project) == truth
    assert {row["path"]: row["label"] for row in read_rows(Path("labels.csv"))} == truth
    assert len(list(Path("sorted/red").iterdir())) == 100
    assert [row["label"] for row in read_rows(Path("predictions.csv"))] == ["blue"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_the_manual_parse(page):
    known = typer.main.get_command(app).commands
    for (name, *arguments), _ in commands(page):
        known[name].make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
