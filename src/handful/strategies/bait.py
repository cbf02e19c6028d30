"""BAIT (Ash, Goel, Krishnamurthy & Kakade, "Gone Fishing: Neural Active Learning with Fisher
Embeddings", 2021), with the binary Fisher matrix of Huseljic et al. ("Fast Fishing", 2024).

A row's Fisher matrix is F = p1 (1 - p1) z zᵀ = v vᵀ. With M = I + the sum of F over labelled and
picked rows, keep taking the row that most lowers tr[M⁻¹ F_pool]. By Sherman and Morrison's
formula, v lowers it by (vᵀ M⁻¹ F_pool M⁻¹ v) / (1 + vᵀ M⁻¹ v).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from handful.features.products import inner_products
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy, unit_embeddings


@dataclass
class Bait(SampledStrategy):
    max_rows: int = 50_000

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        v, labelled = _fisher_factors(state, rows), _fisher_factors(state, state.examples.rows)
        pool_fisher = v.T @ v  # a sum and a mean choose alike
        information = (labelled.T @ labelled).double()
        information.diagonal().add_(1)
        inverse = information.inverse().to(v)

        solved = inner_products(v, inverse)
        numerators = (inner_products(solved, pool_fisher) * solved).sum(dim=1)
        denominators = 1 + (solved * v).sum(dim=1)
        picks = []
        for _ in range(n):
            picks.append(best := (numerators / denominators).argmax())
            # The pick takes w wᵀ off M⁻¹, and both quadratic forms follow.
            w = inverse @ v[best] / denominators[best].sqrt()
            pooled = pool_fisher @ w
            along, cross = v @ w, v @ (inverse @ pooled)
            numerators += along * (along * (w @ pooled) - 2 * cross)
            denominators -= along.square()
            inverse -= w.outer(w)
            numerators[best] = -torch.inf
        return torch.stack(picks)


def _fisher_factors(state: Round, rows: Tensor) -> Tensor:
    top = state.probabilities(rows).amax(dim=1, keepdim=True)
    return (top * (1 - top)).clamp(min=0).sqrt() * unit_embeddings(state, rows)
