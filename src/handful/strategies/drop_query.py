"""DropQuery (Gupte, Aklilu, Nirschl & Yeung-Levy, "Revisiting Active Learning in the Era of
Vision Foundation Models", 2024).

A row is in doubt if dropping features changes its class in most passes. Cluster those rows into
as many groups as there are questions, and ask for the one nearest each centre.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from handful.errors import InputError
from handful.features.blocks import block_rows, map_blocks
from handful.features.kmeans import kmeans
from handful.features.pool import FeaturePool
from handful.features.products import inner_products
from handful.models.abilities import TorchClassifier
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy

PASSES = 3
DROPOUT = 0.75


@dataclass
class DropQuery(SampledStrategy):
    needs = TorchClassifier

    max_rows: int = 100_000

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        head, features = _head(state), state.embeddings(rows)
        changes = map_blocks(
            lambda block: count_changes(head, block, state.generator), features, features.shape[1]
        )
        n_doubtful = max(int((changes > PASSES / 2).sum()), n)
        doubtful = changes.argsort(descending=True, stable=True)[:n_doubtful]
        points = features[doubtful]
        return doubtful[nearest_to_each(kmeans(points, n, state.generator), points)]


@torch.no_grad()
def count_changes(
    head: Callable[[Tensor], Tensor], features: Tensor, generator: torch.Generator
) -> Tensor:
    """In how many passes each row's class differs from its class without dropout."""
    scaled = features / (1 - DROPOUT)
    passes = [head(scaled * _kept(features, generator)).max(dim=1).indices for _ in range(PASSES)]
    return (torch.stack(passes) != head(features).max(dim=1).indices).sum(dim=0)


def nearest_to_each(centres: Tensor, points: Tensor) -> Tensor:
    """For each centre in turn, the position of the nearest point that is not yet taken."""
    half_norms = points.square().sum(dim=1) / 2
    picks = []
    for block in centres.split(block_rows(len(points))):
        for products in inner_products(block, points):
            picks.append((half_norms - products).argmin())
            half_norms[picks[-1]] = torch.inf
    return torch.stack(picks)


def _kept(features: Tensor, generator: torch.Generator) -> Tensor:
    """A dropout mask. One 64-bit draw serves eight features, which is several times faster."""
    n, width = features.shape
    draws = torch.randint(-(2**63), 2**63 - 1, (n, -(-width // 8)), generator=generator)
    return draws.view(torch.uint8)[:, :width].to(features).ge_(256 * DROPOUT)


def _head(state: Round) -> nn.Module:
    """What turns `state.embeddings` into logits."""
    classifier = state.model(TorchClassifier).classifier()  # type: ignore[type-abstract]
    if isinstance(state.pool, FeaturePool):
        return classifier
    if not isinstance(classifier, nn.Sequential) or len(classifier) < 2:
        raise InputError(
            "On images, DropQuery needs one trunk with a head as its last layer. "
            "Leave the model out to get one that fits."
        )
    return classifier[-1]
