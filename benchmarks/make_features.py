"""Make the feature files that the other benchmarks read, from the public data sets.

    python benchmarks/make_features.py cifar10 cifar10-lt cifar100 fashion stl10 quality
    python benchmarks/make_features.py eurosat=EuroSAT_RGB trashnet=dataset-resized

The first six come through torchvision. EuroSAT (Helber et al., 2019) and TrashNet (Thung & Yang,
2016) are folders of class folders from their authors; a fifth of each becomes the test set. Rows
are drawn at random, so results will differ a little from those on another draw.

"quality" is CIFAR-10's images, each left alone, blurred, made grey or made noisy at random. Its
classes are those four, so they cut across everything that the features are mostly about.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from handful.cli.console import progress_bars
from handful.experiments.dataset import embedded
from handful.experiments.protocol import DOWNLOADS
from handful.experiments.sources import Part, read_source
from handful.features.backbone import BackboneSpec

SOURCES = {"cifar10-lt": "cifar10", "fashion": "fashion-mnist", "quality": "cifar10"}
POOL_ROWS, TEST_ROWS = 10_000, 4_000
OWN_ROWS = {"cifar100": 50_000, "quality": 3_000}
FAULTS = ["none", "blurred", "grey", "noisy"]
HEAD_ROWS, IMBALANCE = 2_000, 50


def pool_rows(name, labels, rng):
    order = rng.permutation(len(labels))
    if name != "cifar10-lt":
        return order[: OWN_ROWS.get(name, POOL_ROWS)]
    sizes = np.geomspace(HEAD_ROWS, HEAD_ROWS / IMBALANCE, labels.max() + 1).round().astype(int)
    by_class = [order[labels[order] == label][:size] for label, size in enumerate(sizes)]
    return rng.permutation(np.concatenate(by_class))


def spoilt(part, rng):
    images = part.inputs.astype(np.float32)
    grey = images.mean(axis=3, keepdims=True).repeat(3, axis=3)
    blurred = gaussian_filter(images, 0.7, axes=(1, 2))
    versions = np.stack([images, blurred, grey, rng.normal(images, 8)])
    labels = rng.integers(len(FAULTS), size=len(images))
    return Part(versions[labels, np.arange(len(images))].clip(0, 255).astype(np.uint8), labels)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="+", metavar="NAME[=FOLDER]")
    parser.add_argument("--out", type=Path, default=Path("data/features"))
    parser.add_argument("--backbone")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    spec, root = BackboneSpec.of(options.backbone), Path(DOWNLOADS).expanduser()
    for given in options.sets:
        name, _, folder = given.partition("=")
        source, rng = read_source(folder or SOURCES.get(name, name), root), np.random.default_rng(0)
        parts = {
            "pool": source.pool.select(pool_rows(name, source.pool.labels, rng)),
            "test": source.test.select(rng.permutation(len(source.test.labels))[:TEST_ROWS]),
        }
        arrays = {"classes": source.classes}
        if name == "quality":
            parts = {key: spoilt(part, rng) for key, part in parts.items()}
            arrays["classes"] = FAULTS
        with progress_bars() as progress:
            for key, part in parts.items():
                cache = options.out / "parts" / f"{name}-{key}-{spec.key}.npy"
                arrays[f"x_{key}"] = embedded(part.inputs, spec, cache, None, progress)
                arrays[f"y_{key}"] = part.labels
        np.savez(options.out / f"{name}.npz", **arrays)


if __name__ == "__main__":
    main()
