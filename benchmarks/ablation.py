"""`auto` with one stage taken out or swapped, for `label_saving.py --ablation`."""

from typing import NamedTuple

import numpy as np
import tasks

import handful
from handful.features.geometry import Geometry
from handful.learning.triplet_al import triplet_al
from handful.models.blend import PLAIN_SHARES
from handful.models.graph import GraphModel
from handful.strategies.auto import Auto


class ExploringOnce(Auto):
    def exploring_share(self, examples):
        return float(examples.n_classes < 2)


class Variant(NamedTuple):
    geometry: dict | None = None
    model: dict | None = None
    strategy: object = "auto"
    triplet_al: bool = False


VARIANTS = {
    "`auto`": Variant(),
    "no whitening": Variant(geometry={"whiten": False}),
    "no smoothing": Variant(geometry={"smoothing": 0.0}),
    "smoothed features alone": Variant(model={"plain_share": 0.0}),
    "a fixed blend": Variant(model={"plain_share": min(PLAIN_SHARES)}),
    "no self-training": Variant(model={"self_train": False}),
    "no evening out": Variant(model={"even_out": False}),
    "exploring in the first round only": Variant(strategy=ExploringOnce()),
    "random questions": Variant(strategy="random"),
    "questions by `vnn-weibull`": Variant(strategy="vnn-weibull"),
    "labels by Triplet AL": Variant(triplet_al=True),
}


def scores(task, variant, compared):
    """Mean test accuracy after each of the compared rounds."""
    if variant.geometry:
        task = task.fresh()
        task.pool.geometry = Geometry.of(task.pool.unit, **variant.geometry)
    runs = []
    for seed in task.seeds:
        brings_a_model = isinstance(variant.strategy, str) and variant.strategy != "auto"
        model = None if brings_a_model else GraphModel(**variant.model or {})
        rounds = tasks.simulate(task, max(compared), seed, 0.0, variant.strategy, model)
        runs.append(
            [
                tasks.accuracy(task, _judged(task, asker, variant, seed))
                for done, asker in enumerate(rounds, start=1)
                if done in compared
            ]
        )
    return np.mean(runs, axis=0)


def _judged(task, asker, variant, seed):
    if variant.triplet_al:
        return triplet_al(task.pool, asker.answers, seed=seed).learner
    learner = handful.ActiveLearner(task.pool, seed=seed, model=GraphModel(**variant.model or {}))
    learner.teach(asker.answers.keys(), asker.answers.values())
    return learner
