"""Data sets in their real formats, built here; only torchvision's checksums are waived."""

import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import torchvision.datasets as datasets
from PIL import Image
from synthetic import tinted_images

from handful.errors import InputError
from handful.experiments.dataset import FOREIGN, load_dataset
from handful.experiments.protocol import Data, Start


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("offline")

    for module in (datasets.cifar, datasets.stl10, datasets.mnist):
        monkeypatch.setattr(module, "download_and_extract_archive", refuse)
        monkeypatch.setattr(module, "check_integrity", lambda path, md5=None: Path(path).is_file())


def write_cifar(root, name, images, labels):
    kind = {"cifar10": datasets.CIFAR10, "cifar100": datasets.CIFAR100}[name]
    folder = root / kind.base_folder
    folder.mkdir()
    key = "labels" if name == "cifar10" else "fine_labels"
    planes = images.transpose(0, 3, 1, 2).reshape(len(images), -1)
    for file, _ in kind.train_list + kind.test_list:
        (folder / file).write_bytes(pickle.dumps({"data": planes, key: labels.tolist()}))
    names = [f"class {index}" for index in range(int(name.removeprefix("cifar")))]
    (folder / kind.meta["filename"]).write_bytes(pickle.dumps({kind.meta["key"]: names}))


def write_mnist(root, folder, images, labels):
    raw = root / folder / "raw"
    raw.mkdir(parents=True)
    for split in ("train", "t10k"):
        header = struct.pack(">4I", 2051, *images.shape)
        (raw / f"{split}-images-idx3-ubyte").write_bytes(header + images.tobytes())
        header = struct.pack(">2I", 2049, len(labels))
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(header + bytes(labels.tolist()))


def loaded(root, source, **settings):
    return load_dataset(Data(source=str(source), root=str(root), **settings), "cpu")


def pixels(pool):
    return pool.pixels(pool.rows).numpy()


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_cifar(tmp_path, name):
    images, labels = tinted_images(6)
    write_cifar(tmp_path, name, images, labels)
    dataset = loaded(tmp_path, name, limit=6)
    assert np.array_equal(pixels(dataset.pool), images)
    assert dataset.truth == labels.tolist()
    if name == "cifar100":
        assert np.bincount(dataset.source.superclass).tolist() == [5] * 20


def test_stl10_with_its_unlabelled_images(tmp_path):
    images, labels = tinted_images(6, side=96)
    folder = tmp_path / "stl10_binary"
    folder.mkdir()
    for split in ("train", "test", "unlabeled"):
        (folder / f"{split}_X.bin").write_bytes(images.transpose(0, 3, 2, 1).tobytes())
        (folder / f"{split}_y.bin").write_bytes(bytes((labels + 1).tolist()))
    (folder / "class_names.txt").write_text("red\ngreen\nblue\n")
    dataset = loaded(tmp_path, "stl10", unlabelled=4)
    assert np.array_equal(pixels(dataset.pool), np.concatenate([images, images[:4]]))
    assert dataset.truth == [*labels, None, None, None, None]
    first, validation = dataset.split(Start(first=4, validation=2), seed=0)
    assert sorted(first + validation) == list(range(6))


@pytest.mark.parametrize(
    ("name", "folder"),
    [("mnist", "MNIST"), ("fashion-mnist", "FashionMNIST"), ("kmnist", "KMNIST")],
)
def test_the_mnist_family_alone_and_as_foreign_images(tmp_path, name, folder):
    images, labels = tinted_images(6)
    write_mnist(tmp_path, folder, np.full((6, 28, 28), 7, np.uint8), labels)
    write_cifar(tmp_path, "cifar10", images, labels)
    assert loaded(tmp_path, name).truth == labels.tolist()
    mixed = loaded(tmp_path, "cifar10", foreign=name, foreign_count=4)
    is_grey = (pixels(mixed.pool) == 7).all(axis=(1, 2, 3))
    assert np.array_equal(is_grey, mixed.source.pool.labels == FOREIGN)
    assert (is_grey.sum(), mixed.size, mixed.pool.size) == (4, 30, 32)


def test_a_failed_download_says_what_to_do(tmp_path):
    with pytest.raises(InputError, match=r"cannot be downloaded.*--data"):
        loaded(tmp_path, "cifar10")


def test_class_folders_are_split_and_embedded_once(tmp_path, monkeypatch):
    images, labels = tinted_images(30)
    for index, label in enumerate(labels):
        path = tmp_path / "photos" / "rgb"[label] / f"{index}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(images[index]).save(path)
    dataset = loaded(tmp_path, tmp_path / "photos", size=32, classes=["r", "b"])
    assert (len(dataset.pool), len(dataset.test)) == (16, 4)
    assert not set(dataset.source.pool.inputs) & set(dataset.source.test.inputs)
    colours = pixels(dataset.pool).mean(axis=(1, 2)).argmax(axis=1)
    assert ["rgb"[x] for x in colours] == [dataset.source.classes[x] for x in dataset.truth]

    frozen = loaded(tmp_path, tmp_path / "photos", backbone="pixels")
    assert frozen.inputs.shape == (24, 3 * 16 * 16)
    monkeypatch.delattr("handful.experiments.dataset.Backbone")
    assert np.array_equal(
        loaded(tmp_path, tmp_path / "photos", backbone="pixels").inputs, frozen.inputs
    )


def test_a_limit_keeps_every_class_of_a_sorted_array(tmp_path):
    np.savez(tmp_path / "x.npz", x_train=np.ones((300, 4)), y_train=np.arange(300) // 100)
    assert set(loaded(tmp_path, tmp_path / "x.npz", limit=40).truth) == {0, 1, 2}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": np.ones((4, 4))}, "no array named x_pool"),
        ({"x_pool": np.ones((4, 4)), "y_pool": np.ones(3, int)}, "needs y_pool"),
        ({"x_pool": np.ones((4, 4)), "y_pool": np.arange(4), "classes": ["a"]}, "each label"),
    ],
)
def test_a_faulty_array_file_is_named(tmp_path, arrays, message):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, tmp_path / "x.npz")


def test_the_cifar100_superclasses_match_the_published_ones(tmp_path, data):
    write_cifar(tmp_path, "cifar100", *tinted_images(6))
    published = np.load(data / "features" / "cifar100.npz")["superclass"]
    assert loaded(tmp_path, "cifar100").source.superclass == published.tolist()
