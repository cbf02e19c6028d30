"""Exports, loaded by the tools that they are for. Each test skips without its tool."""

import json

import pytest
from awkward import AWKWARD
from PIL import Image
from sample_images import human_labels, make_project

from handful import Project
from handful.formats.label_studio import labelling_config

PLAIN = {"test/test_1.png": "red", "a/val.png": "blue", "b/val.png": "red"}


@pytest.fixture(params=[PLAIN, AWKWARD], ids=["plain", "awkward"])
def labels(request):
    return request.param


@pytest.fixture
def project(tmp_path, labels):
    project = make_project(tmp_path, [*labels, "guess.png"])
    project.label(labels)
    return project


@pytest.fixture
def path_of(project, labels):
    """Tell from its pixels which file an image is."""
    files = [*labels, "guess.png"]
    paths = {Image.open(project.folder / path).tobytes(): path for path in files}
    return lambda image: paths[image.tobytes()]


def imported_afresh(project, source):
    fresh = Project(project.folder, source.with_name("fresh"))
    fresh.scan(backbone="pixels")
    fresh.import_labels(source)
    return human_labels(fresh)


def test_torchvision(project, labels, path_of, tmp_path):
    from torchvision.datasets import ImageFolder

    project.export(tmp_path / "out", "folders")
    targets = {path_of(image): target for image, target in ImageFolder(tmp_path / "out")}
    assert targets.keys() == labels.keys()
    pairs = {(labels[path], target) for path, target in targets.items()}
    assert len(pairs) == len(set(labels.values())) == len(set(targets.values()))


def test_hugging_face_datasets(project, labels, path_of, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    project.export(tmp_path / "out", "imagefolder")
    splits = datasets.load_dataset(
        "imagefolder", data_dir=str(tmp_path / "out"), cache_dir=str(tmp_path / "cache")
    )
    assert list(splits) == ["train"]
    rows = {path_of(row["image"]): row for row in splits["train"]}
    assert rows.pop("guess.png")["source"] == "predicted"
    assert {path: row["label"] for path, row in rows.items()} == labels


def test_label_studio_sdk(project, labels, tmp_path):
    sdk = pytest.importorskip("label_studio_sdk.label_interface")
    project.export(tmp_path / "out.json", "label-studio")
    interface = sdk.LabelInterface(labelling_config(project.classes))
    interface.validate()
    tasks = {task["data"]["path"]: task for task in json.loads((tmp_path / "out.json").read_text())}
    assert all(interface.validate_task({"data": task["data"]}) for task in tasks.values())
    assert interface.validate_prediction(tasks["guess.png"]["predictions"][0])
    assert all(interface.validate_annotation(tasks[path]["annotations"][0]) for path in labels)
    other = sdk.LabelInterface(labelling_config(["other"]))
    assert not other.validate_prediction(tasks["guess.png"]["predictions"][0])


def test_datumaro(project, labels, path_of, tmp_path):
    datumaro = pytest.importorskip("datumaro")
    project.label({"guess.png": "red"})
    project.export(tmp_path / "out", "cvat")
    dataset = datumaro.Dataset.import_from(str(tmp_path / "out"), "cvat")
    names = dataset.categories()[datumaro.AnnotationType.label]
    found = {
        path_of(Image.open(item.media.path)): names[item.annotations[0].label].name
        for item in dataset
    }
    assert found == labels | {"guess.png": "red"}


def test_fiftyone(project, labels, path_of, tmp_path, monkeypatch):
    monkeypatch.setenv("FIFTYONE_DISABLE_SERVICES", "1")
    monkeypatch.setenv("FIFTYONE_DO_NOT_TRACK", "1")
    formats = pytest.importorskip("fiftyone.utils.data")
    project.export(tmp_path / "out", "fiftyone")
    with formats.FiftyOneImageClassificationDatasetImporter(str(tmp_path / "out")) as importer:
        samples = {path_of(Image.open(file)): (file, label) for file, _, label in importer}
    assert 0 < samples["guess.png"][1].confidence <= 1
    assert {path: samples[path][1].label for path in labels} == labels

    with formats.FiftyOneImageClassificationDatasetExporter(
        str(tmp_path / "back"), include_confidence=None
    ) as exporter:
        for file, label in samples.values():
            exporter.export_sample(file, label)
    assert imported_afresh(project, tmp_path / "back") == labels
