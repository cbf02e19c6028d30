import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import timm
from PIL import Image
from sample_images import draw, make_project

import handful
from handful import JUNK, TrainedModel
from handful.errors import InputError
from handful.models import trainer

PATHS = [f"{number:03}.png" for number in range(120)]
CLASSES = ["=red", "blü"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("training"), PATHS)
    project.label({path: CLASSES[number % 2] for number, path in enumerate(PATHS[:12])})
    return project


@pytest.fixture(scope="module")
def model(project):
    return project.train(project.folder / "model").path


@pytest.fixture
def unseen(tmp_path):
    for number in range(20):
        draw(tmp_path / "unseen" / f"{number:02}.png", number)
    return tmp_path / "unseen"


def test_the_folder_alone_labels_unseen_images(model, unseen, tmp_path):
    found = list(TrainedModel(shutil.copytree(model, tmp_path / "copy")).predict(unseen))
    assert [(p.path, p.label) for p in found] == [
        (f"{n:02}.png", CLASSES[n % 2]) for n in range(20)
    ]
    assert sum(p.flag is not None for p in found) <= 3
    assert safetensors.numpy.load_file(model / "model.safetensors")["landmarks"].shape[1] == 768


def test_the_manuals_onnx_lines_agree_with_predict(model, unseen, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")
    through_handful, lines = re.findall(r"```python\n(.*?)```", manual, re.S)
    monkeypatch.chdir(unseen)
    shutil.copytree(model, "model")
    shutil.copy("03.png", "photo.jpg")
    Path("new-photos").mkdir()
    shutil.copy("03.png", "new-photos")
    exec(through_handful + lines, names := {})
    [expected] = TrainedModel(model).predict("photo.jpg")
    assert (names["label"], names["confidence"]) == (
        expected.label,
        pytest.approx(expected.confidence),
    )
    assert names["prediction"].label == expected.label


def test_the_unfamiliar_and_the_unreadable_are_flagged_in_order(model, unseen):
    Image.new("RGB", (9, 9), "lime").save(unseen / "green.png")
    (unseen / "bad.png").write_text("not an image")
    stream = (unseen / name for name in ["green.png", "bad.png", "missing.png", "01.png"])
    found = list(TrainedModel(model).predict(stream))
    assert [p.flag for p in found[:3]] == ["unfamiliar", "unreadable", "unreadable"]
    assert [p.label for p in found[1:]] == [None, None, "blü"]


def test_the_model_holds_no_path_of_this_computer(model, project):
    for private in (project.folder, Path(handful.__file__).parent, Path(np.__file__).parents[1]):
        assert not any(bytes(private) in file.read_bytes() for file in model.iterdir())


@pytest.mark.parametrize(
    ("network", "method"),
    [("lenet5", "auto"), (None, "triplet-al"), (None, "open-set"), ("lenet5", "open-set")],
)
def test_other_networks_and_methods_give_working_models(project, unseen, tmp_path, network, method):
    project.train(tmp_path / "model", network, method, epochs=25)
    labels = [p.label for p in TrainedModel(tmp_path / "model").predict(unseen)]
    assert labels == CLASSES * 10


@pytest.fixture
def small_timm(monkeypatch):
    """Every timm name gives a tiny residual network, with no weights to download."""
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda *_, **rest: create("test_resnet", **rest))


@pytest.mark.usefixtures("small_timm")
@pytest.mark.parametrize("method", ["auto", "triplet-al", "open-set"])
def test_a_timm_network_gives_a_working_model(project, unseen, tmp_path, method):
    card = project.train(tmp_path / "model", "resnet18", method, epochs=1).card
    assert (card.trunk, card.method) == ("resnet18", method)
    assert [p.label for p in TrainedModel(tmp_path / "model").predict(unseen)] == CLASSES * 10


@pytest.mark.parametrize("method", ["auto", "open-set"])
def test_size_and_epochs_mean_the_same_in_each_method(project, tmp_path, monkeypatch, method):
    sizes = []

    def step(_, batch):
        sizes.append(len(batch.inputs))
        return batch.inputs.mean()

    monkeypatch.setattr(trainer.Step, "__call__", step)
    project.train(tmp_path / "model", "lenet5", method, epochs=3, size=224)
    assert len(sizes) == 3 * 4  # 120 images, in batches of 32 at this size
    assert max(sizes) <= 32
    weights = safetensors.numpy.load_file(tmp_path / "model" / "model.safetensors")
    assert (120, 16 * 53**2) in [weight.shape for weight in weights.values()]


def test_taught_junk_is_predicted_as_junk(tmp_path, unseen):
    project = make_project(tmp_path, PATHS[:40])
    project.label({path: ["red", JUNK][number % 2] for number, path in enumerate(PATHS[:8])})
    found = TrainedModel(project.train(tmp_path / "model", epochs=20).path).predict(unseen)
    assert [p.label for p in found] == ["red", JUNK] * 10


def test_nothing_is_overwritten_unasked(project, model):
    with pytest.raises(InputError, match="--overwrite"):
        project.train(model)
    with pytest.raises(InputError, match="not just a model"):
        project.train(project.folder, overwrite=True)


def test_a_folder_that_is_no_model_or_a_newer_one_is_named(model, tmp_path):
    with pytest.raises(InputError, match="not a model folder"):
        TrainedModel(tmp_path)
    card = json.loads((model / "model.json").read_bytes()) | {"format": 2, "novelty": 1}
    (tmp_path / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match="format 2, from a newer handful"):
        TrainedModel(tmp_path)
