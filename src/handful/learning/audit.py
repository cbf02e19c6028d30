"""The audit behind `auto` labels.

A model's labels are frozen and ranked by confidence, and nested sets are fixed from the top. The
files are drawn in one random order. Each set in turn, smallest first, is tested on its files in
that order for holding more errors than it may, by a test that stays valid however often it is
looked at. Testing ends at the first set that does not pass, so the risk needs no sharing.

Images are known here by their rank, the most confident first.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handful.errors import InputError
from handful.learning.sequential_test import passing_draws

RISK = 0.05
MAX_QUESTIONS = 300

_SET_SHARES = np.r_[25:70:5, 70:90:2.5, 90:101:2] / 100
_LARGEST_FIRST_SET = 0.75
_SAFE = 0.1
"""The share of the bound below which a set's expected error makes smaller sets a waste."""
_DRAWS_KEPT_PER_QUESTION = 200


class Verdict(Enum):
    RIGHT = auto()
    WRONG = auto()
    SKIPPED = auto()
    """Counts against the set, since people skip what the model gets wrong."""

    @classmethod
    def of(cls, label: object, answer: object) -> "Verdict":
        if answer is None:
            return cls.SKIPPED
        return cls.RIGHT if answer == label else cls.WRONG


class NestedSet(NamedTuple):
    images: int
    """It holds every rank below this."""
    files: int
    allowed: int
    """Passing shows that at most this many of its files are wrong."""
    passing_draws: Sequence[int]
    """It passes when, for some e, its first `passing_draws[e]` draws hold at most e errors."""


class Standing(NamedTuple):
    passed: int
    """How many sets have passed."""
    questions: list[int]
    """What to ask, in order, if every answer turns out right. Empty once the audit is over."""


@dataclass(frozen=True)
class Audit:
    """Everything that is fixed before the first answer."""

    max_error: float
    risk: float
    budget: int
    sets: Sequence[NestedSet]
    copies: NDArray[np.int64]
    """How many files hold each image."""
    draws: NDArray[np.int64]
    """The image of each file, in the order drawn."""

    @classmethod
    def design(
        cls,
        confidences: NDArray[np.float32],
        copies: NDArray[np.int64],
        max_error: float,
        risk: float,
        budget: int,
        rng: np.random.Generator,
    ) -> Self:
        check_terms(max_error, budget)
        sizes = _set_sizes(confidences, max_error)
        sets = [_design_set(copies[:size], max_error, risk, budget) for size in sizes]
        files = int(copies.sum())
        drawn = rng.choice(files, min(files, _DRAWS_KEPT_PER_QUESTION * budget), replace=False)
        draws = np.searchsorted(copies.cumsum(), drawn, side="right")
        return cls(max_error, risk, budget, [found for found in sets if found], copies, draws)

    def standing(self, verdicts: Mapping[int, Verdict]) -> Standing:
        """Where the audit stands. Answers count only in the order drawn."""
        passed = 0
        hoped_for = dict(verdicts)
        questions: list[int] = []
        fallback: NestedSet | None = None
        for nested in self.sets:
            needed = self._needed_to_pass(nested, hoped_for)
            if needed is None:
                break
            hoped_for |= dict.fromkeys(needed, Verdict.RIGHT)
            at_stake = [nested] if fallback is None else [nested, fallback]
            if needed and not all(self.holds(one, hoped_for) for one in at_stake):
                break
            questions += needed
            passed += not questions
            if self.holds(nested, hoped_for):
                fallback = nested
        return Standing(passed, questions)

    def holds(self, nested: NestedSet, verdicts: Mapping[int, Verdict]) -> bool:
        """Whether passing bounds the error of what is left once the audited images have gone."""
        inside = [(int(self.copies[r]), v) for r, v in verdicts.items() if r < nested.images]
        left = nested.files - sum(files for files, _ in inside)
        found = sum(files for files, verdict in inside if verdict is Verdict.WRONG)
        return left > 0 and found <= nested.allowed <= found + self.max_error * left

    def promised(self, passed: int, verdicts: Mapping[int, Verdict]) -> NestedSet | None:
        """The largest set that carries the promise."""
        return next((one for one in self.sets[:passed][::-1] if self.holds(one, verdicts)), None)

    def conduct(
        self, judge: Callable[[list[int]], Sequence[Verdict]], batch: int
    ) -> tuple[NestedSet | None, dict[int, Verdict]]:
        """Put questions to `judge` until the audit is over."""
        verdicts: dict[int, Verdict] = {}
        while asked := (standing := self.standing(verdicts)).questions[:batch]:
            verdicts |= zip(asked, judge(asked), strict=True)
        return self.promised(standing.passed, verdicts), verdicts

    def likely_cost(self, confidences: NDArray[np.float32]) -> int:
        """The median number of questions, if labels are right as often as the model believes."""

        def judge(ranks: list[int]) -> list[Verdict]:
            right = rng.random(len(ranks)) < confidences[ranks]
            return [Verdict.RIGHT if one else Verdict.WRONG for one in right]

        rng = np.random.default_rng(0)
        costs = [len(self.conduct(judge, max(self.budget // 10, 1))[1]) for _ in range(5)]
        return int(np.median(costs))

    def _needed_to_pass(self, nested: NestedSet, known: Mapping[int, Verdict]) -> list[int] | None:
        """The further images that must all be right for a set to pass; None if it cannot."""
        needed: dict[int, None] = {}
        errors = 0
        for drawn, rank in enumerate(self.draws[self.draws < nested.images].tolist(), start=1):
            if rank not in known:
                needed[rank] = None
            errors += known.get(rank, Verdict.RIGHT) is not Verdict.RIGHT
            over_budget = needed and len(known) + len(needed) > self.budget
            if over_budget or errors >= len(nested.passing_draws):
                return None
            if drawn >= nested.passing_draws[errors]:
                return list(needed)
        return None


def check_terms(max_error: float, budget: int) -> None:
    if not 0 < max_error <= 0.5:
        raise InputError(
            f"The error bound is a share above 0 and up to 0.5, such as 0.05, not {max_error}."
        )
    if not 1 <= budget <= 10_000:
        raise InputError(f"An audit asks from 1 to 10,000 questions, not {budget}.")


def risk_of_try(earlier_tries: int) -> float:
    """Each further try runs half the risk of the one before, so all of them stay under 10%."""
    return RISK * 0.5**earlier_tries


def confidence_after(tries: int) -> float:
    """The chance that none of these tries has made a false promise is at least this."""
    return 1 - sum(map(risk_of_try, range(tries)))


def _set_sizes(confidences: NDArray[np.float32], max_error: float) -> list[int]:
    """Every set costs answers, so none is much smaller than the model feels safe about."""
    n = len(confidences)
    expected_error = np.cumsum(1 - confidences) / np.arange(1, n + 1)
    safe = min(np.count_nonzero(expected_error <= _SAFE * max_error), _LARGEST_FIRST_SET * n)
    sizes = np.unique(np.ceil(_SET_SHARES * n).astype(int))
    return [int(size) for size in sizes if size >= max(safe, 1)]


def _design_set(
    copies: NDArray[np.int64], max_error: float, risk: float, budget: int
) -> NestedSet | None:
    """The set's allowance and test, or None if it could not pass even with no errors."""
    images, files = len(copies), int(copies.sum())
    if_all_right = math.ceil(math.log(4 / risk) / max_error)
    questions = min(budget, max(images // 3, min(images // 2, if_all_right)))
    # An image that is sure to be drawn is asked about once; its other copies are free draws.
    uncertain = int(copies[copies * questions < files].sum())
    if questions == 0 or uncertain == 0:
        return None
    # Audited images leave the set, so the allowance is for the files expected to stay. A small set
    # counts fewer, since a long audit takes errors away too. `holds` has the last word.
    leaving = min(questions, max(questions * 2 // 3, images // 20, if_all_right))
    staying = files - float(copies @ np.minimum(copies * leaving / uncertain, 1))
    allowed = math.floor(max_error * staying + 1e-9)
    horizon = min(questions * files // uncertain, _DRAWS_KEPT_PER_QUESTION * budget)
    draws = passing_draws(files, allowed, horizon, risk)
    return NestedSet(images, files, allowed, draws) if draws else None
