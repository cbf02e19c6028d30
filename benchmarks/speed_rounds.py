"""`ActiveLearner` with `auto`, on pools of growing size.

A round is `teach` of the last 100 of 500 labels, then `query` for 100. The peer's is
scikit-activeml's fit and margin query. Pools over 50,000 rows are blends of the CIFAR-100 features.
"""

import argparse
import json
from statistics import median

import numpy as np
from processes import DATA, print_table, python, seconds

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


def measure(rows):
    import handful

    x, y = blended_pool(rows + rows // 100)
    learner = handful.ActiveLearner(x[:rows])
    yield "preparation, s", seconds(lambda: learner.query(1))

    def one_round(ids):
        learner.forget(list(learner.answers))
        learner.teach(ids[:-BATCH], y[ids[:-BATCH]])
        return seconds(lambda: (learner.teach(ids[-BATCH:], y[ids[-BATCH:]]), learner.query(BATCH)))

    yield "a round, s", median(one_round(ids) for ids in label_sets(rows))
    yield "`predict` for the pool, s", seconds(learner.predict)
    yield "`predict` for 100 new rows, s", seconds(lambda: learner.predict(x[-100:]))
    yield "`autolabel`, s", seconds(lambda: learner.autolabel(y.__getitem__, 0.2))
    yield "`extend` by 1%, s", seconds(lambda: (learner.extend(x[rows:]), learner.query(1)))


def label_sets(rows):
    return [np.random.default_rng(seed).choice(rows, LABELLED, replace=False) for seed in range(5)]


def peer_round(rows):
    import selector_speed

    x, y = blended_pool(rows)
    runs = (selector_speed.peer_round("min-margin", x, y, ids, 0, None) for ids in label_sets(rows))
    return f"{median(taken for _, taken in runs):.2f}"


def column(rows):
    run = python(__file__, "--measure", rows)
    cells = {name: f"{value:.2f}" for name, value in json.loads(run.output).items()}
    peer = python(__file__, "--peer", rows).output.strip() if rows <= PEER_UP_TO else ""
    return cells | {"peak MB": f"{run.megabytes:,.0f}", "the peer's round, s": peer}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 50_000, 100_000, 1_000_000])
    parser.add_argument("--measure", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(dict(measure(options.measure))))
    elif options.peer:
        print(peer_round(options.peer))
    else:
        columns = list(map(column, options.rows))
        lines = ([name, *(cells[name] for cells in columns)] for name in columns[0])
        print_table(["rows", *(f"{rows:,}" for rows in options.rows)], lines)
