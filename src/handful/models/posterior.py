"""The Gaussian latent of a variational network (Kingma & Welling, 2014)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Gaussian(NamedTuple):
    """Independent dimensions, one row an input."""

    mean: Tensor
    log_variance: Tensor

    def at(self, noise: Tensor) -> Tensor:
        """The latents that standard normal `noise` stands for."""
        return self.mean + noise * (self.log_variance / 2).exp()

    def sample(self) -> Tensor:
        return self.at(torch.randn_like(self.mean))

    def divergence(self) -> Tensor:
        """KL from the standard normal prior, for each row and dimension."""
        return (self.mean.square() + self.log_variance.exp() - 1 - self.log_variance) / 2


class Posterior(nn.Module):
    """q(z | x), from what an encoder makes of x."""

    def __init__(self, width: int, latent: int) -> None:
        super().__init__()
        self.mean = nn.Linear(width, latent)
        self.log_variance = nn.Linear(width, latent)
        nn.init.zeros_(self.log_variance.weight)  # whatever the encoder's scale, exp stays finite

    def forward(self, encoded: Tensor) -> Gaussian:
        return Gaussian(self.mean(encoded).float(), self.log_variance(encoded).float())
