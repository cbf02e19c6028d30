"""Projects made by earlier versions still open, with everything that they held."""

import shutil
from pathlib import Path

import pytest
from sample_images import human_labels, read_rows

from handful import JUNK, Project
from handful.project.store import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"


def settled(sheet):
    """Guesses are left out, since a later version may guess better."""
    rows = read_rows(sheet)
    return {r["path"]: (r["label"], r["source"]) for r in rows if r["source"] != "predicted"}


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_project_of_each_format_opens(tmp_path, version):
    old = shutil.copytree(FIXTURES / f"format-{version}", tmp_path / "old")
    project = Project(old / "photos", old / "state", who="test")
    assert project.classes == ["red", "blue"]
    project.export(tmp_path / "now.csv")
    assert settled(tmp_path / "now.csv") == settled(old / "export.csv")
    assert {source for _, source in settled(tmp_path / "now.csv").values()} == {"human", "auto"}

    report = project.import_labels(old / "export.csv")
    assert (report.added, report.changed) == (0, 0)
    assert "marked as a model's" not in str(report)
    assert human_labels(project)["00.png"] == JUNK
    project.undo()
    assert human_labels(project)["00.png"] == "red"
