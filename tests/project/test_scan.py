import os
import shutil

import pytest
from sample_images import draw, human_labels, make_project, write_rows

from handful import Project
from handful.errors import InputError, NotReadyError, WeightsError

PATHS = [f"{number}.png" for number in range(8)]


@pytest.fixture
def project(tmp_path):
    project = make_project(tmp_path, PATHS)
    project.label({"0.png": "red", "1.png": "blue"})
    return project


def test_a_second_scan_embeds_only_what_is_new(project):
    assert project.scan().embedded == 0
    draw(project.folder / "new" / "x.png", 100)
    shutil.copy(project.folder / "0.png", project.folder / "copy.png")
    report = project.scan()
    assert (report.files, report.images, report.new, report.embedded) == (10, 9, 2, 1)
    assert human_labels(project)["copy.png"] == "red"


def test_labels_follow_content(project):
    (project.folder / "0.png").rename(project.folder / "moved.png")
    (project.folder / "2.png").unlink()
    draw(project.folder / "1.png", 101)
    report = project.scan()
    assert (report.moved, report.removed, report.embedded) == (1, 1, 1)
    assert report.lost_labels == {"1.png": "blue"}
    assert human_labels(project) == {"moved.png": "red"}


def test_a_sheet_does_not_label_what_has_taken_a_files_name(project, tmp_path):
    draw(project.folder / "day2" / "3.png", 103)
    project.scan()
    (project.folder / "3.png").unlink()
    draw(project.folder / "1.png", 101)
    rows = [{"path": path, "label": "red"} for path in ("1.png", "3.png", "4.png")]
    report = project.import_labels(write_rows(tmp_path / "sheet.csv", rows))
    assert human_labels(project) == {"0.png": "red", "4.png": "red"}
    assert str(report).count("since the last scan") == 2
    assert project.status().lost_labels == project.scan().lost_labels == {"1.png": "blue"}
    assert project.scan().lost_labels == {}


def test_a_moved_folder_needs_no_embedding(project, tmp_path):
    moved = Project(shutil.copytree(project.folder, tmp_path / "elsewhere"))
    assert moved.scan().embedded == 0
    assert human_labels(moved) == human_labels(project)


def test_copies_are_asked_about_once(project):
    for number in range(5):
        shutil.copy(project.folder / "7.png", project.folder / f"copy{number}.png")
    project.scan()
    assert len(project.next(100)) == 6


def test_an_interrupted_scan_resumes(tmp_path):
    for number in range(300):
        draw(tmp_path / f"{number}.png", number)

    def interrupt(stage, done, total):
        if stage == "Embedding":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Project(tmp_path, progress=interrupt).scan(backbone="pixels")
    assert Project(tmp_path).status().not_embedded == 300 - 256
    assert Project(tmp_path).scan().embedded == 300 - 256


def test_an_unreadable_image_is_listed_until_it_is_mended(project):
    (project.folder / "bad.png").write_text("not an image")
    assert list(project.scan().problems) == ["bad.png"]
    assert "bad.png" not in [question.path for question in project.next(100)]
    draw(project.folder / "bad.png", 102)
    assert project.scan().problems == {}


def test_a_deleted_cache_is_made_again(project):
    before = project.next(3)
    shutil.rmtree(project.state / "cache")
    assert Project(project.folder).next(3) == before


def test_state_can_live_elsewhere(tmp_path):
    for number in range(3):
        draw(tmp_path / "photos" / f"{number}.png", number)
    Project(tmp_path / "photos", tmp_path / "state").scan(["a", "b"], "pixels")
    assert sorted(os.listdir(tmp_path / "photos")) == ["0.png", "1.png", "2.png"]  # noqa: PTH208
    assert Project(tmp_path / "photos", tmp_path / "state").classes == ["a", "b"]


def test_weights_that_cannot_be_had_change_nothing(project, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no route to host")

    monkeypatch.setattr("timm.create_model", offline)
    before = project.next(3)
    with pytest.raises(WeightsError, match=r"no route to host.*--weights.*--backbone pixels"):
        project.scan(backbone="resnet18")
    assert Project(project.folder).next(3) == before


def test_a_folder_with_no_images_is_left_untouched(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        Project(tmp_path).scan()
    with pytest.raises(NotReadyError, match="handful scan"):
        Project(tmp_path).next()
    assert list(tmp_path.iterdir()) == []
