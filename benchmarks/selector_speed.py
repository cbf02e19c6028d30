"""Time one round of each selector beside scikit-activeml's, with peak memory and accuracy.

    python benchmarks/selector_speed.py                 # 10,000 rows, both libraries
    python benchmarks/selector_speed.py --rows 50000    # the peer only where it fits in memory
    python benchmarks/selector_speed.py --rows 1000000 --seeds 1 --no-peer
    python benchmarks/selector_speed.py --rows 50000 --no-peer --max-rows 50000   # no sampling

A round has 500 random labels and asks for 100 more. Ours is `teach` of the last 100, then `query`.
The peer's is `query`, with the fit of its classifier where the selector needs one. Accuracy is that
of one logistic regression on the test set, given those 600 labels. Each selector runs in a process
of its own, so its peak memory includes the library's imports and the features.

This file is not called selectors.py: that would hide the standard library's module of that name
from every script in this folder.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import numpy as np

LABELLED, BATCH, C = 500, 100, 30.0
WARM_UP_ROWS = 1_000


class Peer(NamedTuple):
    name: str
    settings: dict
    """Those that make its rule the same as ours."""
    uses_classifier: bool = False
    fits_up_to: int = 100_000
    """Rows. Beyond this it needs over 20 GB, or many minutes."""
    target: int | None = None
    """How many times faster we aim to be."""


SELECTORS = {
    "random": Peer("RandomSampling", {}),
    "min-margin": Peer("UncertaintySampling", {"method": "margin_sampling"}, True),
    "core-set": Peer("CoreSet", {}, target=5),
    "drop-query": Peer("DropQuery", {"n_dropout_samples": 3}, True, target=3),
    "typiclust": Peer("TypiClust", {"k": 20}, target=10),
    "prob-cover": Peer("ProbCover", {"n_classes": 100}, fits_up_to=20_000, target=10),
    "max-herding": Peer("MaxHerding", {"metric_dict": {"gamma": 1}}, fits_up_to=20_000, target=10),
    "badge": Peer("Badge", {}, True, fits_up_to=20_000, target=100),
    "uncertainty-herding": None,
    "bait": None,
}


class Result(NamedTuple):
    seconds: float
    megabytes: float
    accuracy: float


def load_pool(path, rows):
    """The first `rows` rows. A longer pool is made of noisy copies, and is for timing only."""
    with np.load(path) as data:
        x, y = data["x_pool"][:rows].copy(), data["y_pool"][:rows]
    if rows == len(x):
        return x, y
    rng = np.random.default_rng(0)
    pool, spread = np.resize(x, (rows, x.shape[1])), x[:5000].astype("f4").std(axis=0)
    for block in np.array_split(pool[len(x) :], 100):
        block += 0.3 * spread * rng.standard_normal(block.shape, dtype="f4")
    return pool, np.resize(y, rows)


def unit(x, centre):
    centred = x.astype("f4") - centre
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def our_round(name, x, y, labelled, seed, max_rows):
    import handful
    from handful.strategies import STRATEGIES

    strategy = STRATEGIES.create(name)
    if max_rows and hasattr(strategy, "max_rows"):
        strategy.max_rows = max_rows
    learner = handful.ActiveLearner(x, strategy, seed, device="cpu")
    learner.teach(labelled[:-BATCH], y[labelled[:-BATCH]])
    start = time.perf_counter()
    learner.teach(labelled[-BATCH:], y[labelled[-BATCH:]])
    return learner.query(BATCH), time.perf_counter() - start


def peer_round(name, x, y, labelled, seed, max_rows):
    import skactiveml.pool
    from skactiveml.classifier import SklearnClassifier
    from sklearn.linear_model import LogisticRegression

    peer, common = SELECTORS[name], {"missing_label": -1, "random_state": seed}
    strategy = getattr(skactiveml.pool, peer.name)(**peer.settings, **common)
    classifier = SklearnClassifier(LogisticRegression(C=C, max_iter=300), **common)
    extra = {"clf": classifier} if peer.uses_classifier else {}
    z, known = unit(x, x.mean(axis=0, dtype="f4")), np.full(len(x), -1)
    known[labelled] = y[labelled]
    start = time.perf_counter()
    return strategy.query(z, known, batch_size=BATCH, **extra), time.perf_counter() - start


def measure(one_round, name, options):
    x, y = load_pool(options.features, options.rows)
    one_round(name, x[:WARM_UP_ROWS], y[:WARM_UP_ROWS], np.arange(LABELLED), 0, None)
    times, label_sets = [], []
    for seed in range(options.seeds):
        labelled = np.random.default_rng(seed).permutation(len(x))[:LABELLED]
        picks, seconds = one_round(name, x, y, labelled, seed, options.max_rows)
        times.append(seconds)
        label_sets.append(np.concatenate([labelled, picks]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Result(median(times), megabytes, accuracy(options.features, x, y, label_sets))


def accuracy(path, x, y, label_sets):
    from sklearn.linear_model import LogisticRegression

    centre = x.mean(axis=0, dtype="f4")
    with np.load(path) as data:
        test = unit(data["x_test"], centre), data["y_test"]
    model = LogisticRegression(C=C, max_iter=300)
    return 100 * mean(model.fit(unit(x[s], centre), y[s]).score(*test) for s in label_sets)


def in_own_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def cells(result):
    return f"{result.seconds:.3f} | {result.megabytes:,.0f} | {result.accuracy:.1f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = Path(os.environ.get("HANDFUL_DATA", "data"), "features", "cifar100.npz")
    parser.add_argument("--features", type=Path, default=default)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--only", nargs="+", default=list(SELECTORS), help="any strategies")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--max-rows", type=int, help="the sample size of selectors that take one")
    options = parser.parse_args()

    print(
        "| selector | seconds | MB | accuracy | peer: seconds | MB | accuracy | faster | target |"
    )
    print("| --- " * 9 + "|")
    for name in options.only:
        ours, peer = in_own_process(our_round, name, options), SELECTORS.get(name)
        beside = " | | | |"
        if peer and not options.no_peer and options.rows <= peer.fits_up_to:
            theirs = in_own_process(peer_round, name, options)
            target = f"{peer.target}x" if peer.target else ""
            beside = f"{cells(theirs)} | {theirs.seconds / ours.seconds:.1f}x | {target}"
        print(f"| {name} | {cells(ours)} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
