"""BADGE (Ash, Zhang, Krishnamurthy, Langford & Agarwal, "Deep Batch Active Learning by Diverse,
Uncertain Gradient Lower Bounds", 2020): k-means++ seeding on the last layer's gradients.

Were a row's likeliest class its label, its gradient would be g = (p - onehot) ⊗ z. Inner
products factor, g · g' = ((p - onehot) · (p' - onehot')) (z · z'), so g is never formed.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from handful.features.kmeans import Distances, plus_plus, squared_distances
from handful.features.products import inner_products
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy


@dataclass
class Badge(SampledStrategy):
    max_rows: int = 200_000

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        distances, norms = gradient_geometry(state.probabilities(rows), state.embeddings(rows))
        return plus_plus(distances, len(rows), norms.argmax()[None], n, state.generator)


def gradient_geometry(p: Tensor, z: Tensor) -> tuple[Distances, Tensor]:
    """The squared distances between gradients, and their squared norms."""
    errors = p.scatter_add(1, p.argmax(dim=1, keepdim=True), p.new_full((len(p), 1), -1))
    norms = (torch.linalg.vector_norm(errors, dim=1) * torch.linalg.vector_norm(z, dim=1)).square()

    def distances(a: Tensor | slice, b: Tensor) -> Tensor:
        products = inner_products(errors[a], errors[b]).mul_(inner_products(z[a], z[b]))
        return squared_distances(products, norms[a], norms[b])

    return distances, norms
