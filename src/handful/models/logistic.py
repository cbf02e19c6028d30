"""Multinomial logistic regression on any device."""

from typing import NamedTuple

import torch
from torch import Tensor

from handful.features.products import inner_products

_MAX_STEPS = 300
_TOLERANCE = 1e-3
_BIAS_PENALTY = 1e-3
_ROUNDING = 1e-3
_LARGEST_LOGIT_STEP = 4.0


class Head(NamedTuple):
    weight: Tensor
    """Of shape (width, classes)."""
    bias: Tensor

    def logits(self, features: Tensor) -> Tensor:
        return inner_products(features, self.weight.T.contiguous()).add_(self.bias)


def balancing_weights(targets: Tensor) -> Tensor:
    """Row weights, 1 on average, that give each class of (rows, classes) targets an equal total."""
    weights = targets @ targets.sum(dim=0).clamp(min=1e-6).reciprocal()
    return weights / weights.mean()


def fit_logistic(features: Tensor, targets: Tensor, weights: Tensor, c: float) -> Head:
    """Minimise `c` times the weighted cross-entropy plus half the head's squared weights.

    `targets` holds a distribution over classes for each row. The method is conjugate gradients
    (Polak & Ribière, 1969), preconditioned by the features' Gram matrix, with one Newton step
    along each direction. It spares a command the second that importing torch.optim takes.
    """
    if len(features) < features.shape[1]:  # the best weights lie in the span of the rows
        basis, coordinates = torch.linalg.qr(features.T)
        head = fit_logistic(coordinates.T, targets, weights, c)
        return Head(basis @ head.weight, head.bias)
    inputs = torch.cat([features, features.new_ones(len(features), 1)], dim=1)
    costs = c * weights
    weighted = (inputs * costs[:, None]).T.contiguous()
    penalty = inputs.new_ones(inputs.shape[1])
    penalty[-1] = _BIAS_PENALTY
    metric = (weighted @ inputs).double() / (2 * targets.shape[1]) + penalty.diag()
    metric.diagonal().mul_(1 + _ROUNDING)  # many identical rows must not leave it singular
    inverse_metric = torch.cholesky_inverse(torch.linalg.cholesky(metric)).to(inputs)

    # Classes run down the rows, where softmax over a few of them vectorises far better.
    wanted = targets.T.contiguous()
    logits = torch.zeros_like(wanted)
    solution = direction = last_descent = inputs.new_zeros(len(wanted), inputs.shape[1])
    last_size = inputs.new_ones(())
    for _ in range(_MAX_STEPS):
        p = logits.softmax(dim=0)
        gradient = inner_products(p - wanted, weighted).addcmul_(solution, penalty)
        if gradient.norm() <= _TOLERANCE * solution.norm():
            break
        descent = inner_products(gradient, inverse_metric)
        momentum = (gradient * (descent - last_descent)).sum() / last_size
        direction = momentum.clamp(min=0) * direction - descent
        last_descent, last_size = descent, (gradient * descent).sum()

        change = inner_products(direction, inputs)
        variances = (p * (change - (p * change).sum(dim=0)).square()).sum(dim=0)
        curvature = variances @ costs + (direction.square() * penalty).sum()
        step = -(gradient * direction).sum() / curvature.clamp(min=1e-30)
        step = step.clamp(max=_LARGEST_LOGIT_STEP / change.abs().max())  # curvature is only local
        solution = solution + step * direction
        logits += step * change
    return Head(solution[:, :-1].T.contiguous(), solution[:, -1].clone())
