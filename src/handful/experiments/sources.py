"""Labelled data from torchvision, an .npz file or a folder of class folders."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import InputError
from handful.experiments.reading import did_you_mean
from handful.images.find import find_images

UNKNOWN = -1
"""The label of an image that nobody has labelled."""

TORCHVISION = {
    "stl10": "STL10",
    "cifar10": "CIFAR10",
    "cifar100": "CIFAR100",
    "mnist": "MNIST",
    "fashion-mnist": "FashionMNIST",
    "kmnist": "KMNIST",
}

_TEST_EVERY = 5
# The superclass of each CIFAR-100 class (Krizhevsky, 2009), which torchvision does not expose.
_CIFAR100_SUPERCLASS = [
    *(4, 1, 14, 8, 0, 6, 7, 7, 18, 3, 3, 14, 9, 18, 7, 11, 3, 9, 7, 11),
    *(6, 11, 5, 10, 7, 6, 13, 15, 3, 15, 0, 11, 1, 10, 12, 14, 16, 9, 11, 5),
    *(5, 19, 8, 8, 15, 13, 14, 17, 18, 10, 16, 4, 17, 4, 2, 0, 17, 4, 18, 17),
    *(10, 3, 2, 12, 12, 16, 12, 1, 9, 19, 2, 10, 0, 1, 16, 12, 9, 13, 15, 13),
    *(16, 19, 2, 4, 6, 19, 5, 5, 8, 19, 18, 1, 2, 15, 6, 0, 17, 8, 14, 13),
]


class Part(NamedTuple):
    inputs: NDArray[Any]
    """Features, uint8 images, or paths as objects."""
    labels: NDArray[np.int64]

    def select(self, rows: Any) -> Self:
        return type(self)(self.inputs[rows], self.labels[rows])


@dataclass(frozen=True)
class Source:
    pool: Part
    test: Part
    classes: list[str]
    superclass: list[int] | None = None


def holds_features(source: str) -> bool:
    """Told without loading or downloading anything."""
    if source in TORCHVISION or (path := _path(source)).is_dir():
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            name = next((n for n in ("x_pool.npy", "x_train.npy") if n in archive.namelist()), None)
            if name is None:
                raise InputError(f"{path} holds no array named x_pool or x_train.")
            with archive.open(name) as array:
                np.lib.format.read_magic(array)
                return len(np.lib.format.read_array_header_1_0(array)[0]) == 2
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as an .npz file: {error}") from error


def read_source(source: str, root: Path, unlabelled: int = 0) -> Source:
    """`root` holds torchvision's downloads; `unlabelled` counts STL-10's extra images."""
    if source in TORCHVISION:
        return _from_torchvision(source, root, unlabelled)
    path = _path(source)
    return _from_folder(path) if path.is_dir() else _from_arrays(path)


def _path(source: str) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"The data {source!r} is neither a path that exists nor a known set. "
            + did_you_mean(source, list(TORCHVISION))
        )
    return path


def _from_torchvision(name: str, root: Path, unlabelled: int) -> Source:
    from torchvision import datasets

    def load(split: str) -> tuple[Part, list[str]]:
        which = {"split": split} if name == "stl10" else {"train": split == "train"}
        try:
            loaded = getattr(datasets, TORCHVISION[name])(root, download=True, **which)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"{name} cannot be downloaded to {root} ({error}). Check the connection, put "
                "torchvision's files there, or give a folder or an .npz file with --data."
            ) from error
        images = np.asarray(loaded.data)
        if name == "stl10":
            images, labels = images.transpose(0, 2, 3, 1), loaded.labels
        else:
            labels = loaded.targets
        return Part(images, np.asarray(labels).astype(np.int64)), list(loaded.classes)

    (pool, classes), (test, _) = load("train"), load("test")
    if name == "stl10" and unlabelled:
        extra = load("unlabeled")[0].select(slice(unlabelled))
        pool = Part(*map(np.concatenate, zip(pool, extra, strict=True)))
    return Source(pool, test, classes, _CIFAR100_SUPERCLASS if name == "cifar100" else None)


def _from_arrays(path: Path) -> Source:
    try:
        with np.load(path) as file:
            arrays = {name.replace("_train", "_pool"): file[name] for name in file.files}
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as an .npz file: {error}") from error
    parts = []
    for split in ("pool", "test") if "x_test" in arrays else ("pool",):
        inputs, labels = arrays[f"x_{split}"], arrays.get(f"y_{split}")
        if labels is None or labels.size != len(inputs) or labels.dtype.kind not in "iu":
            raise InputError(f"{path} needs y_{split}: a whole number for each row of x_{split}.")
        parts.append(Part(inputs, labels.astype(np.int64).ravel().clip(min=UNKNOWN)))
    n_classes = max(int(part.labels.max(initial=0)) for part in parts) + 1
    classes = [str(name) for name in arrays.get("classes", range(n_classes))]
    superclass = arrays["superclass"].tolist() if "superclass" in arrays else None
    if len(classes) < n_classes or len(superclass or classes) != len(classes):
        raise InputError(f"In {path}, classes and superclass need an entry for each label from 0.")
    pool, test = parts if len(parts) == 2 else _with_test_set(parts[0])
    return Source(pool, test, classes, superclass)


def _from_folder(folder: Path) -> Source:
    has_splits = (folder / "train").is_dir() and (folder / "test").is_dir()
    roots = [folder / "train", folder / "test"] if has_splits else [folder]
    listings = [list(map(Path, find_images(root).paths)) for root in roots]
    classes = sorted({path.parts[0] for paths in listings for path in paths if path.parts[1:]})
    if not classes:
        raise InputError(f"{folder} holds no class folders with images. Make one for each class.")
    number = {name: index for index, name in enumerate(classes)}
    parts = []
    for root, paths in zip(roots, listings, strict=True):
        part = Part(
            np.array([root / path for path in paths], dtype=object),
            np.array([number.get(path.parts[0], UNKNOWN) for path in paths], dtype=np.int64),
        )
        # Files come sorted by class, and a limit takes the first ones.
        parts.append(part.select(np.random.default_rng(0).permutation(len(paths))))
    pool, test = parts if has_splits else _with_test_set(parts[0])
    return Source(pool, test, classes)


def _with_test_set(whole: Part) -> tuple[Part, Part]:
    """Every fifth image of each class becomes a test image, whatever the seed."""
    is_test = np.zeros(len(whole.labels), dtype=bool)
    for label in np.unique(whole.labels[whole.labels != UNKNOWN]):
        is_test[np.flatnonzero(whole.labels == label)[1::_TEST_EVERY]] = True
    return whole.select(~is_test), whole.select(is_test)
