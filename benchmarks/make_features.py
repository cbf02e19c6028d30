"""Make the feature files that the other benchmarks read, from the public data sets.

    python benchmarks/make_features.py cifar10 cifar10-lt cifar100 fashion stl10
    python benchmarks/make_features.py eurosat=EuroSAT_RGB trashnet=dataset-resized

The first five come through torchvision. EuroSAT (Helber et al., 2019) and TrashNet (Thung & Yang,
2016) are folders of class folders from their authors; a fifth of each becomes the test set. Rows
are drawn at random, so results will differ a little from those on another draw.
"""

import argparse
from pathlib import Path

import numpy as np

from handful.cli.console import progress_bars
from handful.experiments.dataset import embedded
from handful.experiments.protocol import DOWNLOADS
from handful.experiments.sources import read_source
from handful.features.backbone import BackboneSpec

SOURCES = {"cifar10-lt": "cifar10", "fashion": "fashion-mnist"}
POOL_ROWS, CIFAR100_ROWS, TEST_ROWS = 10_000, 50_000, 4_000
HEAD_ROWS, IMBALANCE = 2_000, 50


def pool_rows(name, labels, rng):
    order = rng.permutation(len(labels))
    if name != "cifar10-lt":
        return order[: CIFAR100_ROWS if name == "cifar100" else POOL_ROWS]
    sizes = np.geomspace(HEAD_ROWS, HEAD_ROWS / IMBALANCE, labels.max() + 1).round().astype(int)
    by_class = [order[labels[order] == label][:size] for label, size in enumerate(sizes)]
    return rng.permutation(np.concatenate(by_class))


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
        with progress_bars() as progress:
            for key, part in parts.items():
                cache = options.out / "parts" / f"{name}-{key}-{spec.key}.npy"
                arrays[f"x_{key}"] = embedded(part.inputs, spec, cache, None, progress)
                arrays[f"y_{key}"] = part.labels
        np.savez(options.out / f"{name}.npz", **arrays)


if __name__ == "__main__":
    main()
