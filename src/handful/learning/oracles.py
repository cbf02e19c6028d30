"""Simulated people. In a simulation, only they and the scorer know the pool's true labels."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from handful.labels import JUNK, Label

Oracle: TypeAlias = Callable[[Sequence[int]], Sequence[Label | None]]
"""Answers for some ids. None is a question that cost its price and yielded no label."""


def perfect(truth: Sequence[Label | None]) -> Oracle:
    """Gives each row's true label, which is `JUNK` for a foreign image."""
    return lambda ids: [truth[row] for row in ids]


def noisy(
    truth: Sequence[Label | None], noise: float, superclass: Mapping[Label, int], seed: int
) -> Oracle:
    """Mistakes a share of the rows for another class of the same superclass.

    The mistakes are fixed beforehand, so that strategies that ask about a row hear the same.
    """
    siblings: dict[Label | None, list[Label]] = {
        label: [other for other in superclass if other != label and superclass[other] == group]
        for label, group in superclass.items()
    }
    errs, picks = np.random.default_rng(seed).random((2, len(truth)))
    heard = list(truth)
    for row in np.flatnonzero(errs < noise).tolist():
        if others := siblings.get(truth[row]):
            heard[row] = others[int(picks[row] * len(others))]
    return perfect(heard)


def rejecting(oracle: Oracle) -> Oracle:
    """Gives no label for a foreign image, which therefore stays in the pool."""
    return lambda ids: [None if answer == JUNK else answer for answer in oracle(ids)]
