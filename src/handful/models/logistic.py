"""Multinomial logistic regression on any device."""

from typing import NamedTuple

import torch
from torch import Tensor

_MAX_STEPS = 300
_TOLERANCE = 1e-3
_BIAS_PENALTY = 1e-3


class Head(NamedTuple):
    weight: Tensor
    """Of shape (width, classes)."""
    bias: Tensor

    def logits(self, features: Tensor) -> Tensor:
        return torch.addmm(self.bias, features, self.weight)


def balancing_weights(targets: Tensor) -> Tensor:
    """Row weights, 1 on average, that give each class of (rows, classes) targets an equal total."""
    weights = targets @ targets.sum(dim=0).clamp(min=1e-6).reciprocal()
    return weights / weights.mean()


def fit_logistic(features: Tensor, targets: Tensor, weights: Tensor, c: float) -> Head:
    """Minimise `c` times the weighted cross-entropy plus half the head's squared weights.

    `targets` holds a distribution over classes for each row. The Hessian of cross-entropy is at
    most half the features' Gram matrix (Böhning, 1992), so accelerated descent in that metric
    needs no line search. It also spares a command the second that importing torch.optim takes.
    """
    inputs = torch.cat([features, features.new_ones(len(features), 1)], dim=1)
    weighted = inputs * (c * weights[:, None])
    penalty = inputs.new_ones(inputs.shape[1])
    penalty[-1] = _BIAS_PENALTY
    bound = (weighted.T @ inputs).double() / 2 + penalty.diag()
    inverse_bound = torch.cholesky_inverse(torch.linalg.cholesky(bound)).to(inputs)

    # Classes run down the rows, where softmax over a few of them vectorises far better.
    wanted = targets.T.contiguous()
    solution = ahead = inputs.new_zeros(len(wanted), inputs.shape[1])
    steps_since_restart = 0
    for step in range(_MAX_STEPS):
        errors = (ahead @ inputs.T).softmax(dim=0) - wanted
        gradient = torch.addmm(ahead * penalty, errors, weighted)
        previous, solution = solution, torch.addmm(ahead, gradient, inverse_bound, alpha=-1)
        move = solution - previous
        if step % 5 == 4:
            if gradient.norm() <= _TOLERANCE * solution.norm():
                break
            if (gradient * move).sum() > 0:  # momentum points uphill (O'Donoghue & Candès, 2015)
                steps_since_restart = 0
        ahead = solution.add(move, alpha=steps_since_restart / (steps_since_restart + 3))
        steps_since_restart += 1
    return Head(solution[:, :-1].T.contiguous(), solution[:, -1].clone())
