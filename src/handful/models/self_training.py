"""Improve a head by its own labels for the unlabelled pool."""

import torch
from torch import Tensor

from handful.features.products import inner_products
from handful.models.logistic import Head

_SHARPNESS = 4.0
"""Logits are multiplied by this to make nearly hard pseudo-labels."""
_EVENNESS = 0.75
_LUCK = 0.5
"""The mean absolute log-ratio to an equal share that a few labels can cause by chance."""
_BALANCING_STEPS = 20


def even_out(logits: Tensor, weights: Tensor) -> Tensor:
    """A bias that moves nearly equal class shares of the pool closer to equal.

    With few labels, a class whose examples happen to be central swallows part of its neighbours.
    This undoes that by unbalanced optimal transport (Chizat et al., 2018). Shares that lie further
    apart than such luck explains are taken to be real, and are left alone.
    """
    by_class = (_SHARPNESS * logits).T.contiguous()

    def log_surplus(bias: Tensor) -> Tensor:
        shares = (by_class + bias[:, None]).softmax(dim=0) @ weights / weights.sum()
        return (len(bias) * shares).clamp(min=0.01).log()

    bias = logits.new_zeros(len(by_class))
    evenness = _EVENNESS * (-((log_surplus(bias).abs().mean() / _LUCK) ** 4)).exp()
    for _ in range(_BALANCING_STEPS):
        bias = evenness * (bias - log_surplus(bias))
    return bias / _SHARPNESS


def pseudo_targets(logits: Tensor, weights: Tensor) -> Tensor:
    return (_SHARPNESS * logits).softmax(dim=1) * weights[:, None]


def discriminant(points: Tensor, targets: Tensor) -> Head:
    """Linear discriminant analysis from (points, classes) soft counts, shrunk half-way to a sphere.

    A labelled example may sit anywhere in its class; the mean of the pseudo-labelled is central.
    """
    sizes = targets.sum(dim=0)
    columns = points.T.contiguous()
    means = inner_products(targets.T.contiguous(), columns) / sizes[:, None]
    within = inner_products(columns * targets.sum(dim=1), columns) - means.T * sizes @ means
    within /= sizes.sum()
    within.diagonal().add_(within.diagonal().mean().clamp(min=1e-6))
    weight = torch.linalg.solve(within, means.T)
    bias = -(means.T * weight).sum(dim=0) / 2
    return Head(weight - weight.mean(dim=1, keepdim=True), bias - bias.mean())
