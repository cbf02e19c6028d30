"""The default strategy: find the classes, then settle the borders between them.

Both halves are herding (Bae, Noh & Sutherland, 2024): the first covers the smoothed pool, and the
second covers the model's doubt (Bae, Oliveira & Sutherland, 2025).
"""

from typing import Any

import torch
from torch import Tensor

from handful.features.blocks import sample
from handful.features.neighbours import nearest
from handful.features.pool import FeaturePool, Pool
from handful.models.base import Examples, Model, margin
from handful.models.graph import GraphModel
from handful.strategies.base import Round, Strategy
from handful.strategies.herding import herd

_SHORTLIST = 2_000
_SHORTLIST_A_QUESTION = 20
_MAX_SHORTLIST = 8_000
_MAX_SCORED = 50_000
_EXPLORING_WIDTH = 0.6
_SETTLING_WIDTH = 1.2
_JUNK_AVERSION = 8
"""The power of a row's chance of being real. Junk always looks doubtful, so it must be high."""


class Auto(Strategy):
    needs = GraphModel
    classes_needed = 0

    def default_model(self, pool: Pool) -> Model[Any]:
        return GraphModel()

    def model_around(self, estimator: Any) -> Model[Any]:
        return GraphModel(head=estimator)

    def select(self, state: Round, n: int) -> Tensor:
        pool = state.pool
        assert isinstance(pool, FeaturePool)
        drawn = sample(state.candidates, max(_MAX_SCORED, n), state.generator)
        distinct, repeats = _one_of_each_group(drawn, pool, state.examples.rows)
        if len(distinct) <= n:
            return torch.cat([distinct, repeats])[:n]

        known = pool.smoothed(state.examples.rows)
        size = max(min(max(_SHORTLIST, _SHORTLIST_A_QUESTION * n), _MAX_SHORTLIST), n)
        explored = distinct[:0]
        if n_exploring := int(n * self.exploring_share(state.examples) + 0.5):
            shortlist = distinct[:size]
            worth = _novelty(state, pool, shortlist, known) if len(known) else None
            picks = herd(pool.smoothed(shortlist), known, n_exploring, worth, _EXPLORING_WIDTH)
            explored = shortlist[picks]
        if n_exploring == n:
            return explored

        rest = distinct[~torch.isin(distinct, explored)]
        doubt, order = _doubt(state, pool, rest).topk(min(size, len(rest)))
        model = state.model(GraphModel)
        known = model.embeddings(pool, torch.cat([state.examples.rows, explored]))
        doubtful = model.embeddings(pool, rest[order])
        picks = herd(doubtful, known, n - n_exploring, doubt, _SETTLING_WIDTH)
        return torch.cat([rest[order[picks]], explored])

    def exploring_share(self, examples: Examples) -> float:
        """Follows the chance that the next real answer names a new class (Good, 1953)."""
        if examples.n_classes < 2:
            return 1.0
        sizes = torch.bincount(examples.targets)[: examples.n_real_classes]
        return min(1.5 * (int((sizes == 1).sum()) + 1) / int(sizes.sum()), 1.0)


def _novelty(state: Round, pool: FeaturePool, rows: Tensor, known: Tensor) -> Tensor:
    """Steep in the distance to any answer, so that a small far cluster beats a large near one."""
    cosines = nearest(pool.smoothed(rows), known, 1).cosines[:, 0]
    novelty = (1 - cosines) ** 4
    examples = state.examples
    if not examples.has_junk or examples.n_real_classes == 0:
        return novelty
    # Only rows far likelier to be junk than an answer has been lose weight; the unknown keeps it.
    usual = (examples.targets < examples.n_real_classes).float().mean()
    real = state.model(GraphModel).real_logits(pool, rows).sigmoid()
    return novelty * (real / usual**2).clamp(max=1) ** 2


def _doubt(state: Round, pool: FeaturePool, rows: Tensor) -> Tensor:
    model = state.model(GraphModel)
    real = model.real_logits(pool, rows).sigmoid()
    if state.examples.n_real_classes == 1:  # the only border is the one with junk
        return (1 - (2 * real - 1).abs()) ** 2
    unsure = 1 - margin(model.class_logits(pool, rows).softmax(dim=1))
    return unsure**2 * real**_JUNK_AVERSION


def _one_of_each_group(rows: Tensor, pool: FeaturePool, answered: Tensor) -> tuple[Tensor, Tensor]:
    """The first row of each group of near-duplicates that has no answer, and all the others."""
    group_of = pool.geometry.group_of
    groups, positions = group_of[rows], torch.arange(len(rows), device=rows.device)
    first = torch.full_like(pool.geometry.leaders, len(rows))
    first.scatter_reduce_(0, groups, positions, "amin")
    first[group_of[answered]] = -1
    is_first = first[groups] == positions
    return rows[is_first], rows[~is_first]
