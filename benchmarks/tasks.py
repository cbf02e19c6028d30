"""The labelling tasks that the label-saving benchmarks share, and one simulated run of a task."""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from processes import DATA

import handful
from handful.features.pool import FeaturePool

SETS = ["cifar10", "cifar10-lt", "cifar100", "eurosat", "fashion", "trashnet"]
POOL_ROWS, TEST_ROWS = 20_000, 4_000
JUNK = -1


@dataclass(frozen=True)
class Task:
    name: str
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray

    @property
    def n_classes(self):
        return int(self.y.max()) + 1

    @property
    def batch(self):
        return max(2 * self.n_classes, 10)

    @property
    def rounds(self):
        return 15 if self.n_classes >= 100 else 30

    @property
    def seeds(self):
        return range(1 if self.n_classes >= 100 else 3)

    @cached_property
    def pool(self):
        return FeaturePool(self.x)

    @cached_property
    def test(self):
        return self.pool.like(self.x_test)

    def answers(self, noise, seed):
        """What the oracle would say of each row: another class, for a share `noise` of them."""
        rng = np.random.default_rng(seed)
        other = (self.y + rng.integers(1, self.n_classes, len(self.y))) % self.n_classes
        return np.where(rng.random(len(self.y)) < noise, other, self.y)

    def for_validation(self):
        """Scored on a fifth of the pool, so that working on a method never sees the test set."""
        held, kept = np.split(np.random.default_rng(0).permutation(len(self.y)), [len(self.y) // 5])
        return Task(self.name, self.x[kept], self.y[kept], self.x[held], self.y[held])

    def fresh(self):
        """With a pool of its own, whose geometry can be replaced."""
        return replace(self)


def load(folder, name, rows=POOL_ROWS):
    if name == "people":
        return _people(folder)
    with np.load(folder / f"{name}.npz") as data:
        pool = data["x_pool"][:rows], data["y_pool"][:rows].astype(int)
        return Task(name, *pool, data["x_test"][:TEST_ROWS], data["y_test"][:TEST_ROWS].astype(int))


def _people(folder):
    """Five classes of CIFAR-100 that cut across the features' clusters."""
    with np.load(folder / "cifar100.npz") as data:
        kept = np.flatnonzero(np.isin(data["classes"], ["baby", "boy", "girl", "man", "woman"]))
        parts = [(data[f"x_{part}"], data[f"y_{part}"]) for part in ("pool", "test")]
    arrays = [(x[np.isin(y, kept)], np.searchsorted(kept, y[np.isin(y, kept)])) for x, y in parts]
    return Task("people", *arrays[0], *arrays[1])


def simulate(task, rounds, seed, noise=0.0, strategy="auto", model=None):
    """Yield the learner after each round of questions."""
    learner = handful.ActiveLearner(task.pool, strategy, seed, model=model)
    answers = task.answers(noise, seed) if noise else task.y
    for _ in range(rounds):
        ids = learner.query(task.batch)
        learner.teach(ids, [handful.JUNK if a == JUNK else a for a in answers[ids].tolist()])
        yield learner


def accuracy(task, learner):
    columns = learner.model.probabilities(task.test, task.test.rows).argmax(dim=1).cpu().numpy()
    return 100 * float(np.mean(learner.classes_[columns] == task.y_test))


def parser(description):
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    features = DATA / "features"
    arguments.add_argument("--features", type=Path, default=features, help="see make_features.py")
    arguments.add_argument("--sets", nargs="+", default=SETS)
    return arguments
