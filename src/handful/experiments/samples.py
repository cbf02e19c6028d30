"""Public images with known labels, written to a folder under names that give nothing away."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from handful.errors import InputError
from handful.experiments.protocol import DOWNLOADS
from handful.experiments.sources import holds_features, read_source

DIGITS = "digits"
"""scikit-learn's copy of the UCI handwritten digits (Alpaydin & Kaynak, 1998)."""

_MAX_IMAGES = 2_000
_DIGIT_SIDE = 64
_DIGIT_LEVELS = 16


def write_samples(name: str, folder: Path) -> dict[str, str]:
    """Write the digits, a torchvision set or a folder of class folders; return labels by path."""
    images, labels = _digits() if name == DIGITS else _named(name)
    folder.mkdir(parents=True)
    truth = {}
    order = np.random.default_rng(0).permutation(len(images))[:_MAX_IMAGES]
    for number, index in enumerate(order):
        if isinstance(image := images[index], Path):
            path = Path(shutil.copyfile(image, folder / f"{number:04}{image.suffix}"))
        else:
            Image.fromarray(image).save(path := folder / f"{number:04}.png")
        truth[path.name] = labels[index]
    return truth


def _digits() -> tuple[list[Any], list[str]]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    inked = (255 - digits.images * 255 / _DIGIT_LEVELS).astype(np.uint8)
    size = _DIGIT_SIDE, _DIGIT_SIDE
    images = [np.asarray(Image.fromarray(x).resize(size, Image.Resampling.BICUBIC)) for x in inked]
    return images, [str(digit) for digit in digits.target]


def _named(name: str) -> tuple[list[Any], list[str]]:
    if holds_features(name):
        raise InputError(f"{name} holds features, and the demo needs images.")
    source = read_source(name, Path(DOWNLOADS).expanduser())
    parts = source.pool, source.test
    return (
        [image for part in parts for image in part.inputs],
        [source.classes[label] for part in parts for label in part.labels],
    )
