"""`auto` on pools of growing size: the one-off preparation, a round, and taking in 1% more rows.

A round is `teach` of the last 100 of 500 labels, then `query` for 100. The peer's is
scikit-activeml's fit and margin query. Pools over 50,000 rows are blends of the CIFAR-100 features.
"""

import argparse
import json
import resource
import sys
import time
from statistics import median

import numpy as np
from processes import DATA, print_table, python

LABELLED, BATCH, PEER_UP_TO = 500, 100, 50_000


def blended_pool(rows):
    """Further rows are mixes of three of one class. Noisy copies would be grouped as duplicates."""
    with np.load(DATA / "features" / "cifar100.npz") as data:
        x, y = data["x_pool"], data["y_pool"]
    rng, by_class = np.random.default_rng(0), np.argsort(y, kind="stable").reshape(y.max() + 1, -1)
    pool, labels = np.resize(x, (rows, x.shape[1])), np.resize(y, rows)
    for start in range(len(x), rows, 10_000):
        classes = labels[start : start + 10_000]
        parents = x[by_class[classes, rng.integers(by_class.shape[1], size=(3, len(classes)))]]
        pool[start : start + 10_000] = np.tensordot([0.8, 0.7, -0.5], parents.astype("f4"), 1)
    return pool, labels


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(rows):
    import handful

    x, y = blended_pool(rows + rows // 100)
    learner = handful.ActiveLearner(x[:rows])
    preparing = seconds(lambda: learner.query(1))

    def one_round(ids):
        learner.forget(list(learner.answers))
        learner.teach(ids[:-BATCH], y[ids[:-BATCH]])
        return seconds(lambda: (learner.teach(ids[-BATCH:], y[ids[-BATCH:]]), learner.query(BATCH)))

    a_round = median(one_round(ids) for ids in label_sets(rows))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )
    return preparing, a_round, peak, seconds(lambda: (learner.extend(x[rows:]), learner.query(1)))


def label_sets(rows):
    return [np.random.default_rng(seed).choice(rows, LABELLED, replace=False) for seed in range(5)]


def peer_round(rows):
    import selector_speed

    x, y = blended_pool(rows)
    runs = (selector_speed.peer_round("min-margin", x, y, ids, 0, None) for ids in label_sets(rows))
    return f"{median(seconds for _, seconds in runs):.2f}"


def row(rows):
    run = python(__file__, "--measure", rows)
    preparing, a_round, peak, extending = json.loads(run.output)
    peer = python(__file__, "--peer", rows).output.strip() if rows <= PEER_UP_TO else ""
    return [
        f"{rows:,}",
        f"{preparing:.1f}",
        f"{a_round:.2f}",
        peer,
        f"{peak:,.0f}",
        f"{extending:.1f}",
        f"{run.megabytes:,.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 50_000, 100_000, 1_000_000])
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.measure)))
    elif options.peer:
        print(peer_round(options.peer))
    else:
        header = [
            "rows",
            "preparation, s",
            "round, s",
            "peer's round, s",
            "peak MB",
            "1% more, s",
            "peak MB then",
        ]
        print_table(header, map(row, options.rows))
