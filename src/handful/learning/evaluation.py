"""Judging a learner by its own answers, each against a prediction made without it."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from handful.labels import Label
from handful.learning.learner import ActiveLearner

_FOLDS = 5
_SUSPECT = 0.1
_CURVE_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
_ROWS_COMPARED = 5_000


class Opinion(NamedTuple):
    """What a model that never saw a row's answer makes of the row."""

    label: Label
    confidence: float
    support: float
    """The probability that it gives to the answer."""


class RandomSample(NamedTuple):
    """A uniform draw from the whole pool. Chosen rows will not do: they are the hard ones."""

    answered: Sequence[int]
    """A row may stand several times, once for each of its copies that was drawn."""
    skipped: int = 0
    """These count as wrong, since people skip what the model gets wrong."""


@dataclass(frozen=True)
class Accuracy:
    """A share measured on a uniform sample, with its exact 95% interval (Clopper & Pearson)."""

    estimate: float
    low: float
    high: float
    sample: int

    @classmethod
    def of(cls, right: int, sample: int) -> Self:
        from scipy.special import betaincinv

        wrong = sample - right
        low = betaincinv(right, wrong + 1, 0.025) if right else 0
        high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
        return cls(right / sample, float(low), float(high), sample)


@dataclass(frozen=True)
class CurvePoint:
    labels: int
    agreement: float
    """The share of the pool on which the model of that time agrees with today's."""
    accuracy: float | None
    """On the random sample, whose answers that model was not taught."""


def accuracy(learner: ActiveLearner, sample: RandomSample) -> Accuracy:
    opinions = _held_out_opinions(learner, sample.answered)
    right = sum(
        row in opinions and opinions[row].label == learner.answers[row] for row in sample.answered
    )
    return Accuracy.of(right, len(sample.answered) + sample.skipped)


def earlier_points(
    learner: ActiveLearner, order: Sequence[int], sample: RandomSample | None
) -> list[CurvePoint]:
    """The learning curve before today, for answered rows that came in `order`."""
    sampled = list(sample.answered) if sample else []
    kept_back = set(sampled)
    teachable = [row for row in order if row not in kept_back]
    compared = np.random.default_rng(0).permutation(len(learner.pool))[:_ROWS_COMPARED]
    today = _labels(learner, compared)
    truth = [learner.answers[row] for row in sampled]
    points = []
    for size in sorted({round(share * len(teachable)) for share in _CURVE_SHARES} - {0}):
        then = _taught_only(learner, teachable[:size])
        agreement = float(
            np.mean([a == b for a, b in zip(_labels(then, compared), today, strict=True)])
        )
        right = sum(a == b for a, b in zip(_labels(then, sampled), truth, strict=True))
        points.append(
            CurvePoint(size, agreement, right / (len(sampled) + sample.skipped) if sample else None)
        )
    return points


def doubts(learner: ActiveLearner) -> dict[int, Opinion]:
    """Every answer that others could vouch for, the least supported first.

    Wrong answers mislead the model that judges the others, so it judges twice, the second time
    without the worst. A class always keeps half of its answers.
    """
    sizes = Counter(learner.answers.values())
    rows = [row for row, label in learner.answers.items() if sizes[label] > 1]

    def ranked(ignored: Set[int]) -> dict[int, Opinion]:
        opinions = _held_out_opinions(learner, rows, ignored)
        return dict(sorted(opinions.items(), key=lambda item: item[1].support))

    first, suspects = ranked(set()), set()
    spare = {label: size // 2 for label, size in sizes.items()}
    for row, opinion in first.items():
        if opinion.support < _SUSPECT and spare[learner.answers[row]] > 0:
            spare[learner.answers[row]] -= 1
            suspects.add(row)
    return ranked(suspects) if suspects else first


def _held_out_opinions(
    learner: ActiveLearner, rows: Iterable[int], ignored: Set[int] = frozenset()
) -> dict[int, Opinion]:
    """Of some answered rows, leaving out a fifth of each class at a time."""
    by_class = sorted(set(rows), key=lambda row: (str(learner.answers[row]), row))
    opinions: dict[int, Opinion] = {}
    for left_out in (by_class[fold::_FOLDS] for fold in range(_FOLDS)):
        taught = learner.answers.keys() - set(left_out) - ignored
        if left_out and taught:
            other = _taught_only(learner, taught)
            classes = other.classes_.tolist()
            where = torch.tensor(left_out, device=learner.pool.device)
            p = other.model.probabilities(learner.pool, where).cpu().numpy()
            given = np.array([[learner.answers[row] == c for c in classes] for row in left_out])
            confidences, supports = p.max(axis=1).tolist(), (p * given).sum(axis=1).tolist()
            labels = [classes[column] for column in p.argmax(axis=1)]
            opinions |= zip(left_out, map(Opinion, labels, confidences, supports), strict=True)
    return opinions


def _taught_only(learner: ActiveLearner, rows: Iterable[int]) -> ActiveLearner:
    other = ActiveLearner(learner.pool, learner.strategy, learner.seed)
    labels = {row: learner.answers[row] for row in rows}
    other.teach(labels.keys(), labels.values())
    return other


def _labels(learner: ActiveLearner, rows: Iterable[int]) -> list[Label]:
    return list(learner.classes_[learner.likeliest(rows)[0]])
