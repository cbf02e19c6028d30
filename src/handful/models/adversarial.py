"""VAAL's two networks (Sinha, Ebrahimi & Darrell, "Variational Adversarial Active Learning", 2019).

A VAE learns a latent for all rows, and tries to make them all look labelled. A discriminator
tries to tell which are. Neither sees a class.
"""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handful.features.image_pool import ImagePool
from handful.features.pool import Pool
from handful.models.batches import Batch
from handful.models.decoders import SIDE, FeatureDecoder
from handful.models.networks import Prepare, Scale
from handful.models.posterior import Gaussian, Posterior

_HIDDEN = 512
_BETA = 1.0
_ADVERSARIAL_WEIGHT = 1.0


class Adversaries(nn.Module):
    def __init__(self, pool: Pool, latent: int, channels: int) -> None:
        super().__init__()
        self.standardise: nn.Module
        if isinstance(pool, ImagePool):
            self.standardise = Prepare(SIDE)
            self.encoder, self.decoder = _convolutional(latent, channels)
        else:
            width = pool.take(pool.rows[:1]).shape[1]
            self.standardise = Scale(math.sqrt(width))
            self.encoder = nn.Sequential(
                nn.Linear(width, _HIDDEN), nn.ReLU(), Posterior(_HIDDEN, latent)
            )
            self.decoder = FeatureDecoder(latent, width)
        self.vae = nn.ModuleList([self.encoder, self.decoder])
        self.discriminator = nn.Sequential(
            *(nn.Linear(latent, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.ReLU()),
            *(nn.Linear(_HIDDEN, 1), nn.Flatten(0)),
        )

    def forward(self, inputs: Tensor) -> Tensor:
        """The log-odds that each input is labelled."""
        odds: Tensor = self.discriminator(self.encoder(self.standardise(inputs)).mean)
        return odds

    def vae_loss(self, labelled: Batch, unlabelled: Batch) -> Tensor:
        """Equations 1, 2 and 4: the β-VAE's loss on both sets, and passing both off as labelled."""
        inputs = self.standardise(torch.cat([labelled.inputs, unlabelled.inputs]))
        posterior: Gaussian = self.encoder(inputs)
        errors = (self.decoder(posterior.sample()).float() - inputs).square().flatten(1)
        negative_elbo = errors.sum(dim=1) / 2 + _BETA * posterior.divergence().sum(dim=1)
        deception = -F.logsigmoid(self.discriminator(posterior.mean).float())
        losses = negative_elbo + _ADVERSARIAL_WEIGHT * deception
        first, second = losses.split([len(labelled.inputs), len(unlabelled.inputs)])
        loss: Tensor = first.mean() + second.mean()
        return loss

    def discriminator_loss(self, labelled: Batch, unlabelled: Batch) -> Tensor:
        """Equation 3. Both sets share a batch, or batch norm would give them away."""
        with torch.no_grad():
            inputs = self.standardise(torch.cat([labelled.inputs, unlabelled.inputs]))
            latents = self.encoder(inputs).mean
        odds = self.discriminator(latents).float()
        first, second = odds.split([len(labelled.inputs), len(unlabelled.inputs)])
        return -F.logsigmoid(first).mean() - F.logsigmoid(-second).mean()


def _convolutional(latent: int, channels: int) -> tuple[nn.Sequential, nn.Sequential]:
    """Four convolutions that each halve the image and double the channels, and their mirror."""
    widths = [3, channels, 2 * channels, 4 * channels, 8 * channels]
    bottom = (widths[-1], SIDE // 16, SIDE // 16)
    encoder = nn.Sequential()
    decoder = nn.Sequential(nn.Linear(latent, math.prod(bottom)), nn.Unflatten(1, bottom))
    for before, after in pairwise(widths):
        encoder.extend([nn.Conv2d(before, after, 4, 2, 1), nn.BatchNorm2d(after), nn.ReLU()])
    for before, after in pairwise(reversed(widths)):
        decoder.extend(
            [nn.BatchNorm2d(before), nn.ReLU(), nn.ConvTranspose2d(before, after, 4, 2, 1)]
        )
    return encoder.extend([nn.Flatten(), Posterior(math.prod(bottom), latent)]), decoder
