import json
import shutil
from xml.etree import ElementTree

import pytest
from awkward import AWKWARD
from sample_images import draw, human_labels, make_project, read_rows

from handful import JUNK, Project
from handful.errors import InputError, NotReadyError
from handful.formats.writing import WRITERS

PATHS = [f"{number}.png" for number in range(6)]
LABELS = {"0.png": "red", "1.png": "blue"}


def name_for(format):
    return {"csv": "out.csv", "label-studio": "out.json"}.get(format, "out")


def files_in(folder):
    found = (file for file in folder.rglob("*") if file.is_file() and file.name[0] != ".")
    return sorted(file.relative_to(folder).as_posix() for file in found)


@pytest.fixture
def project(tmp_path):
    project = make_project(tmp_path, PATHS)
    project.label(LABELS)
    return project


@pytest.mark.parametrize("format", WRITERS)
def test_awkward_names_survive_a_round_trip_and_guesses_stay_guesses(tmp_path, format):
    project = make_project(tmp_path, [*AWKWARD, "guess 1.png", "guess 2.png"])
    project.label(AWKWARD)
    out = tmp_path / "deep" / name_for(format)
    report = project.export(out, format, include_predicted=True)
    assert report.counts == {"human": len(AWKWARD), "predicted": 2}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["deep", "photos"]
    assert list(out.parent.iterdir()) == [out]

    again = project.import_labels(out)
    assert (again.added, again.changed) == (0, 0)
    assert "Not imported" not in str(again)
    fresh = Project(project.folder, tmp_path / "fresh")
    fresh.scan(backbone="pixels")
    fresh.import_labels(out)
    assert human_labels(fresh) == AWKWARD


def test_the_csv_has_a_row_for_every_file(project, tmp_path):
    shutil.copy(project.folder / "0.png", project.folder / "copy.png")
    draw(project.folder / "new.png", 99)
    report = project.export(tmp_path / "out.csv")
    rows = {row.pop("path"): tuple(row.values()) for row in read_rows(tmp_path / "out.csv")}
    assert rows["0.png"] == rows["copy.png"] == ("red", "human", "1.0")
    assert [rows[path][:2] for path in PATHS[2:4]] == [("red", "predicted"), ("blue", "predicted")]
    assert rows["new.png"] == ("", "", "")
    assert "Without a label: 1" in str(report)


def test_class_folders_hold_no_junk_and_guesses_only_on_request(project, tmp_path):
    project.label({"5.png": JUNK})
    report = project.export(tmp_path / "sure", "folders")
    assert files_in(tmp_path / "sure") == ["blue/1.png", "red/0.png"]
    assert "--include-predicted" in str(report)
    project.export(tmp_path / "all", "folders", include_predicted=True)
    assert {"red/2.png", "red/4.png"} < set(files_in(tmp_path / "all"))
    assert not any("junk" in path for path in files_in(tmp_path / "all"))


def test_folder_names_are_valid_on_every_system(tmp_path):
    project = make_project(tmp_path, PATHS)
    project.label(dict(zip(PATHS, ["a/b", "a_b", "A_B", "nul", "..", "x."], strict=True)))
    project.export(tmp_path / "out", "folders")
    folders = [path.split("/")[0] for path in files_in(tmp_path / "out")]
    assert folders == ["A_B~2", "__", "_nul", "a_b", "a_b~3", "x_"]


def test_moving_a_guess_to_another_folder_makes_it_human(project, tmp_path):
    out = tmp_path / "out"
    project.export(out, "folders", include_predicted=True)
    (out / "red/2.png").rename(out / "blue/2.png")
    project.import_labels(out)
    assert human_labels(project) == LABELS | {"2.png": "blue"}


def test_label_studio_gets_guesses_as_predictions(project, tmp_path):
    project.export(tmp_path / "out.json", "label-studio")
    human, _, guess, *_ = json.loads((tmp_path / "out.json").read_text())
    assert human["data"] == {"image": "/data/local-files/?d=photos/0.png", "path": "0.png"}
    assert (set(human), set(guess)) == ({"data", "annotations"}, {"data", "predictions"})
    assert guess["predictions"][0]["result"][0]["value"] == {"choices": ["red"]}


def test_cvat_marks_guesses_and_takes_back_only_those_edited(project, tmp_path):
    out = tmp_path / "annotations.xml"
    project.export(out, "cvat")
    tree = ElementTree.parse(out)
    assert tree.find("image").attrib == {"id": "0", "name": "0.png", "width": "12", "height": "8"}
    tags = tree.findall("image/tag")
    assert [tag.get("source") for tag in tags] == ["manual"] * 2 + ["auto"] * 4
    for tag in tags:
        tag.set("source", "file")
    tags[2].set("label", "blue")
    tree.write(out)
    project.import_labels(out)
    assert human_labels(project) == LABELS | {"2.png": "blue"}


def test_fiftyone_guesses_stay_guesses_when_their_confidences_are_dropped(project, tmp_path):
    project.export(tmp_path / "out", "fiftyone")
    content = json.loads((tmp_path / "out/labels.json").read_text())
    assert content["labels"]["0"] == content["labels"]["2"]["label"] == 0
    content["labels"] = {"0": 0, "1": 1, "2": 0, "3": 0}
    (tmp_path / "out/labels.json").write_text(json.dumps(content))
    project.import_labels(tmp_path / "out")
    assert human_labels(project) == LABELS | {"3.png": "red"}


def test_an_export_inside_the_folder_is_not_scanned(project):
    project.export(project.folder / "out", "folders")
    assert project.scan().files == len(PATHS)


def test_a_file_is_replaced_unasked_only_if_it_is_an_untouched_export(project, tmp_path):
    out = tmp_path / "out.csv"
    project.export(out)
    project.label({"2.png": "green"})
    project.export(out)
    out.write_text(edited := out.read_text().replace("green", "teal"))
    assert "teal" in edited
    with pytest.raises(InputError, match="--overwrite"):
        project.export(out)
    assert out.read_text() == edited
    project.export(out, overwrite=True)
    assert "green" in out.read_text()


def test_a_folder_is_replaced_only_on_request(project, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    project.export(out, "folders")
    project.label({"0.png": "green"})
    with pytest.raises(InputError, match="--overwrite"):
        project.export(out, "folders")
    project.export(out, "folders", overwrite=True)
    assert files_in(out) == ["blue/1.png", "green/0.png"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "photos"]


@pytest.mark.parametrize(
    ("out", "format"),
    [
        ("photos", "folders"),
        (".", "folders"),
        ("documents", "folders"),
        ("documents", "csv"),
        ("photos/0.png", "csv"),
        ("photos/.handful/project.sqlite", "csv"),
        ("documents/thesis.txt/out.csv", "csv"),
        ("out.xlsx", "csv"),
        ("out", "coco"),
    ],
)
def test_what_is_not_an_export_is_never_replaced(project, tmp_path, out, format):
    (tmp_path / "documents").mkdir()
    (tmp_path / "documents/thesis.txt").write_text("years of work")
    project.export(tmp_path / "first.csv")
    before = {path: (tmp_path / path).read_bytes() for path in files_in(tmp_path)}
    with pytest.raises(InputError):
        project.export(tmp_path / out, format, overwrite=True)
    assert {path: (tmp_path / path).read_bytes() for path in files_in(tmp_path)} == before


def test_class_folders_need_a_label(tmp_path):
    with pytest.raises(NotReadyError, match="Label some"):
        make_project(tmp_path, PATHS).export(tmp_path / "out", "folders")
