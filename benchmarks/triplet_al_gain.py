"""What Triplet AL adds to its labels-only start: 20 random labels a class, seeds 0 to 4.

Usage: python benchmarks/triplet_al_gain.py FOLDER, where FOLDER holds feature .npz files.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from handful import ActiveLearner, TripletALClassifier
from handful.experiments.summary import Table, estimate

PER_CLASS = 20
SEEDS = range(5)
PAIRS = {"cifar10": [("cat", "dog"), ("automobile", "truck")], "trashnet": [("glass", "plastic")]}


def feature_sets(folder: Path) -> Iterator[tuple[str, list[Any]]]:
    for path in sorted(folder.glob("*.npz")):
        data = np.load(path)
        splits = [(data[f"x_{split}"], data[f"y_{split}"]) for split in ("pool", "test")]
        yield path.stem, splits
        for pair in PAIRS.get(path.stem, []):
            in_pair = np.isin(data["classes"], pair)
            name = f"{path.stem}, {' and '.join(pair)}"
            yield name, [(x[in_pair[y]], y[in_pair[y]]) for x, y in splits]


def accuracies(pool: Any, test: Any, seed: int) -> list[float]:
    features, truth = pool
    order = np.random.default_rng(seed).permutation(len(truth))
    given = np.concatenate([order[truth[order] == c][:PER_CLASS] for c in np.unique(truth)])
    y = np.full(len(truth), -1)
    y[given] = truth[given]
    logistic = ActiveLearner(features, "random", model="linear")
    logistic.teach(given, truth[given])
    start, end = (
        TripletALClassifier(rounds, random_state=seed).fit(features, y).score(*test)
        for rounds in (0, 3)
    )
    return [np.mean(logistic.predict(test[0]) == test[1]), start, end, end - start]


def main() -> None:
    rows = {}
    for name, (pool, test) in feature_sets(Path(sys.argv[1])):
        by_seed = [accuracies(pool, test, seed) for seed in SEEDS]
        rows[name] = [estimate(column, 100) for column in zip(*by_seed, strict=True)]
    print(Table(["logistic regression", "rounds=0", "rounds=3", "gain"], rows).as_text())


if __name__ == "__main__":
    main()
