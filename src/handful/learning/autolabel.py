"""Label the rest of a pool under an audited bound."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from handful.errors import InputError, NotReadyError, check_choice
from handful.features.pool import FeaturePool
from handful.learning import answers, audit
from handful.learning.audit import Audit, Verdict
from handful.models.graph import GraphModel

if TYPE_CHECKING:
    from handful.learning.learner import ActiveLearner

Ask: TypeAlias = Callable[[NDArray[np.int64]], Any]
"""Given ids, returns a label for each, or None for one that the person cannot tell."""

METHODS = ("auto", "triplet-al")

_BATCH = 10
_NEIGHBOURS_CONSULTED = 10


class Ranking(NamedTuple):
    """The unanswered rows that the model gives a real class, the most confident first."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    """Places in the learner's `classes_`."""
    confidences: NDArray[np.float32]


@dataclass(frozen=True)
class AutoLabels:
    """With probability `confidence`, at most `max_error` of `labels` are wrong.

    That is a promise about these rows as a whole, not about each class or about other images.
    """

    ids: NDArray[np.int64]
    labels: NDArray[Any]
    max_error: float
    confidence: float
    asked: int
    remaining: int
    """Rows with neither an answer nor an automatic label."""

    def __str__(self) -> str:
        if len(self.ids) == 0:
            return no_promise(self.max_error, self.asked)
        return promise(len(self.ids), self.max_error, self.confidence, self.remaining)


def promise(labelled: int, max_error: float, confidence: float, remaining: int) -> str:
    return (
        f"{labelled:,} images labelled automatically; with {percent(confidence, math.floor)} "
        f"confidence at most {percent(max_error)} are wrong; {remaining:,} remain."
    )


def no_promise(max_error: float, asked: int) -> str:
    advice = (
        "Label more images and try again, or allow more errors or more questions."
        if asked
        else "That needs more questions than are allowed, or more images than are left."
    )
    return (
        f"Nothing was labelled automatically: an error of at most {percent(max_error)} "
        f"cannot be promised{f' after {asked:,} answers' if asked else ''}. {advice}"
    )


def percent(share: float, rounding: Callable[[float], int] = math.ceil) -> str:
    """To a hundredth of a point, and never rounded in the promise's favour."""
    return f"{rounding(round(share * 10_000, 6)) / 100:g}%"


def rank_unanswered(learner: "ActiveLearner", method: str) -> Ranking:
    if learner.examples.n_classes < 2:
        raise NotReadyError("Automatic labels need examples of two classes or more. Label more.")
    columns, confidences = _rate_pool(_labeller(learner, method))
    rows = np.setdiff1d(np.arange(len(learner.pool)), list(learner.answers))
    # Junk is often plentiful and easy, and would hide the errors among the real classes.
    rows = rows[columns[rows] < learner.examples.n_real_classes]
    rows = rows[np.argsort(-confidences[rows], kind="stable")]
    return Ranking(rows, columns[rows], confidences[rows])


def _labeller(learner: "ActiveLearner", method: str) -> "ActiveLearner":
    check_choice("method", method, METHODS)
    if method == "auto":
        return learner
    from handful.learning.triplet_al import triplet_al

    return triplet_al(learner.pool, learner.answers, seed=learner.seed).learner


def _rate_pool(learner: "ActiveLearner") -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Each row's likeliest class, and a confidence of which up to half is its neighbours'.

    Confident mistakes mostly lie among rows of another class, so this moves them down the ranking.
    Where the classes cut across the pool's clusters, neighbours have less say.
    """
    pool, model = learner.pool, learner.model
    probabilities = model.probabilities(pool, pool.rows)
    confidences, columns = probabilities.max(dim=1)
    if isinstance(pool, FeaturePool):
        neighbours = pool.neighbour_rows(pool.rows)[:, :_NEIGHBOURS_CONSULTED]
        backing = probabilities[neighbours, columns[:, None]].mean(dim=1)
        trust = 1 - model.blend.plain_share if isinstance(model, GraphModel) else 1
        confidences = torch.lerp(confidences, backing, min(trust, 0.5))
    return columns.cpu().numpy(), confidences.cpu().numpy()


def autolabel(
    learner: "ActiveLearner",
    ask: Ask,
    max_error: float,
    max_questions: int,
    method: str,
    earlier_tries: int,
) -> AutoLabels:
    """Run one audit. Each answer is taught as it comes, so none is lost to an interruption."""
    audit.check_terms(max_error, max_questions)
    ranking = rank_unanswered(learner, method)
    frozen = learner.classes_[ranking.columns]
    plan = Audit.design(
        ranking.confidences,
        np.ones(len(ranking.rows), dtype=np.int64),
        max_error,
        audit.risk_of_try(earlier_tries),
        max_questions,
        np.random.default_rng([learner.seed % 2**64, earlier_tries, len(learner.answers)]),
    )

    def judge(ranks: list[int]) -> list[Verdict]:
        ids = ranking.rows[ranks]
        replies = answers.as_list(ask(ids.copy()))
        if len(replies) != len(ids):
            raise InputError(f"`ask` was given {len(ids)} ids but returned {len(replies)} labels.")
        given = {int(i): r for i, r in zip(ids, replies, strict=True) if not answers.is_blank(r)}
        learner.teach(given.keys(), given.values())
        return [
            Verdict.of(frozen[rank], learner.answers.get(int(row)))
            for rank, row in zip(ranks, ids, strict=True)
        ]

    promised, verdicts = plan.conduct(judge, _BATCH)
    covered = np.setdiff1d(np.arange(promised.images if promised else 0), list(verdicts))
    covered = covered[np.argsort(ranking.rows[covered])]
    return AutoLabels(
        ids=ranking.rows[covered],
        labels=frozen[covered],
        max_error=max_error,
        confidence=audit.confidence_after(earlier_tries + 1),
        asked=len(verdicts),
        remaining=len(learner.pool) - len(learner.answers) - len(covered),
    )
