"""A whole classifier, from pixels to probabilities, as one module fit for export."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handful.features.blocks import map_blocks, sample
from handful.features.image_pool import ImagePool
from handful.features.kmeans import kmeans
from handful.features.pool import FeaturePool, Pool

_SAMPLE = 8_000
_MAX_LANDMARKS = 512
_IMAGES_A_LANDMARK = 10
_UNFAMILIAR = 0.01
"""The share of images like the pool's that are flagged all the same."""


class ToUnit(nn.Module):
    """What a `FeaturePool` does to features."""

    centre: Tensor
    lift: Tensor

    def __init__(self, centre: Tensor, lift: Tensor) -> None:
        super().__init__()
        self.register_buffer("centre", centre.clone())
        self.register_buffer("lift", lift.clone())

    def forward(self, features: Tensor) -> Tensor:
        centred = features - self.centre
        if self.lift.numel():
            centred = torch.cat([centred, self.lift.expand(centred.shape[0], 1)], dim=1)
        return F.normalize(centred)


class PortableClassifier(nn.Module):
    """From uint8 RGB images, NHWC, to class probabilities and familiarity.

    Familiarity is an image's cosine to the nearest of some cluster centres of the pool. A network
    is often sure of what it has never seen, so its probabilities cannot tell that.
    """

    landmarks: Tensor

    def __init__(self, encoder: nn.Module, head: nn.Module, landmarks: Tensor) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head
        self.register_buffer("landmarks", landmarks)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        encoded = self.encoder(images.permute(0, 3, 1, 2).float() / 255)
        familiarity = (F.normalize(encoded) @ self.landmarks.T).amax(dim=1)
        return self.head(encoded).softmax(dim=1), familiarity

    @classmethod
    def on_backbone(
        cls, backbone: nn.Module, pool: FeaturePool, head: nn.Module
    ) -> tuple[Self, float]:
        """The classifier, and the familiarity below which an image is unlike the pool."""
        landmarks, floor = _map_out(pool.take(_drawn(pool)))
        encoder = nn.Sequential(backbone, ToUnit(pool.centre, pool.lift))
        return cls(encoder, head, landmarks).cpu().eval(), floor

    @classmethod
    def end_to_end(cls, layers: nn.Sequential, pool: ImagePool) -> tuple[Self, float]:
        """The same, for layers of which the last is the head."""
        with torch.no_grad():
            width = 3 * pool.size**2
            encoded = map_blocks(lambda rows: layers[:-1](pool.take(rows)), _drawn(pool), width)
        landmarks, floor = _map_out(F.normalize(encoded))
        return cls(layers[:-1], layers[-1], landmarks).cpu().eval(), floor


def _drawn(pool: Pool) -> Tensor:
    return sample(pool.rows, _SAMPLE, torch.Generator().manual_seed(0))


def _map_out(points: Tensor) -> tuple[Tensor, float]:
    """Landmarks from most of the unit points, and the floor from the rest, as from new images."""
    held_out, kept = points.tensor_split([max(len(points) // 4, 1)])
    k = min(max(len(kept) // _IMAGES_A_LANDMARK, 1), _MAX_LANDMARKS)
    landmarks = F.normalize(kmeans(kept, k, torch.Generator().manual_seed(0)))
    return landmarks, float((held_out @ landmarks.T).amax(dim=1).quantile(_UNFAMILIAR))
