"""From a latent back to the input, and the loss of doing so."""

import math

import torch.nn.functional as F
from torch import Tensor, nn

SIDE = 32
"""Images of any size are reconstructed at this many pixels."""

_FEATURE_HIDDEN = 512


class WideResidualDecoder(nn.Sequential):
    """A 14-layer wide residual network (Zagoruyko & Komodakis, 2016), run from 8 px up to 32.

    One linear layer, three groups of two blocks of two convolutions, and one to give colours.
    """

    def __init__(self, latent: int, widen: int) -> None:
        wide, middle, narrow = 64 * widen, 32 * widen, 16 * widen
        start = SIDE // 4
        super().__init__(
            nn.Linear(latent, wide * start**2),
            nn.Unflatten(1, (wide, start, start)),
            *(_Block(wide, wide), _Block(wide, wide), nn.Upsample(scale_factor=2)),
            *(_Block(wide, middle), _Block(middle, middle), nn.Upsample(scale_factor=2)),
            *(_Block(middle, narrow), _Block(narrow, narrow)),
            *_activated_convolution(narrow, 3, bias=True),
        )

    def loss(self, latents: Tensor, images: Tensor) -> Tensor:
        """Binary cross-entropy, averaged over pixels."""
        wanted = F.adaptive_avg_pool2d(images, SIDE)
        return F.binary_cross_entropy_with_logits(self(latents).float(), wanted)


class FeatureDecoder(nn.Sequential):
    def __init__(self, latent: int, width: int) -> None:
        super().__init__(
            nn.Linear(latent, _FEATURE_HIDDEN), nn.ReLU(), nn.Linear(_FEATURE_HIDDEN, width)
        )

    def loss(self, latents: Tensor, features: Tensor) -> Tensor:
        """A unit Gaussian's, averaged over features that are scaled to unit variance."""
        return F.mse_loss(self(latents).float(), features * math.sqrt(features.shape[1])) / 2


class _Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *_activated_convolution(before, after), *_activated_convolution(after, after)
        )
        self.shortcut = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, maps: Tensor) -> Tensor:
        total: Tensor = self.shortcut(maps) + self.residual(maps)
        return total


def _activated_convolution(before: int, after: int, bias: bool = False) -> list[nn.Module]:
    convolution = nn.Conv2d(before, after, 3, padding=1, bias=bias)
    return [nn.BatchNorm2d(before), nn.ReLU(inplace=True), convolution]
