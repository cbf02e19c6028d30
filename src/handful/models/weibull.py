"""Open-set recognition by extreme values (Mandivarapu, Camp & Estrada, "Deep Active Learning via
Open Set Recognition", 2020, equations 3 to 5, after Mundt et al., 2019).

Each class has a mean latent, and a Weibull distribution fitted to the largest cosine distances of
its own examples. A row is an outlier as far as it lies beyond that tail for every class.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

FEWEST_IN_A_TAIL = 5
"""Distinct distances. Fewer say too little about three parameters."""

_SHAPES = torch.logspace(math.log10(0.5), math.log10(20), 1024, dtype=torch.double)
_L_SKEWS = 3 - 2 * (1 - 3 ** (-1 / _SHAPES)) / (1 - 2 ** (-1 / _SHAPES))
_DECIMALS = 5
"""Distances that agree this far differ by rounding alone."""


class Weibull(NamedTuple):
    location: float
    scale: float
    shape: float


def fit_weibull(values: Tensor) -> Weibull:
    """The Weibull whose first three L-moments (Hosking, 1990) are those of `values`.

    With a free location the likelihood has no maximum for shapes below 1, which tails often have.
    L-moments need no search, and always give an answer from three distinct values.
    """
    x = values.cpu().double().sort().values
    n, rank = len(x), torch.arange(len(x), dtype=torch.double)
    b0 = x.mean()
    b1 = (x * rank / (n - 1)).mean()
    b2 = (x * rank * (rank - 1) / ((n - 1) * (n - 2))).mean()
    l2, l3 = 2 * b1 - b0, 6 * b2 - 6 * b1 + b0
    shape = float(_SHAPES[(_L_SKEWS - l3 / l2).abs().argmin()])
    mean_excess = float(l2) / (1 - 2 ** (-1 / shape))
    return Weibull(float(b0) - mean_excess, mean_excess / math.gamma(1 + 1 / shape), shape)


class OpenSet:
    """The classes' mean latents and Weibull tails, from correctly classified examples.

    A class with too short a tail borrows the fit to the tail of all classes together.
    """

    def __init__(self, latents: Tensor, targets: Tensor, tail: float) -> None:
        members = [latents[targets == target] for target in targets.unique()]
        self.means = F.normalize(torch.stack([z.mean(dim=0) for z in members]))
        own = [1 - F.normalize(z) @ mean for z, mean in zip(members, self.means, strict=True)]

        everyone = torch.cat(own)
        pooled = (
            _fit_tail(everyone, math.ceil(tail * len(everyone)))
            or _fit_tail(_distinct(everyone), FEWEST_IN_A_TAIL)
            or self._without_a_tail()
        )
        self.tails = [_fit_tail(d, math.ceil(tail * len(d))) or pooled for d in own]

    def strangeness(self, latents: Tensor) -> Tensor:
        """The least over classes of ((d - τ) / λ) ** κ, continued below 0 where d <= τ.

        It orders rows as the outlier probability does, and also where that rounds to 0 or 1.
        """
        location, scale, shape = latents.new_tensor(self.tails).T
        excess = (1 - F.normalize(latents) @ self.means.T - location) / scale
        return torch.where(excess > 0, excess.abs() ** shape, excess).amin(dim=1)

    def _without_a_tail(self) -> Weibull:
        """With about one example a class, the gap between the nearest two sets the scale."""
        apart = (1 - self.means @ self.means.T).fill_diagonal_(1)
        return Weibull(0, max(float(apart.min()) / 2, 10**-_DECIMALS), 2)


def outlier_probability(strangeness: Tensor) -> Tensor:
    """The Weibull CDF: 1 - exp(-((d - τ) / λ) ** κ), and 0 where d <= τ."""
    return -(-strangeness.clamp(min=0)).expm1()


def _fit_tail(distances: Tensor, size: int) -> Weibull | None:
    largest = distances.topk(min(size, len(distances))).values
    return fit_weibull(largest) if len(_distinct(largest)) >= FEWEST_IN_A_TAIL else None


def _distinct(distances: Tensor) -> Tensor:
    values: Tensor = distances.round(decimals=_DECIMALS).unique()
    return values
