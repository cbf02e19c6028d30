"""How far to trust the pool's clusters, judged by the answers.

Smoothing makes one label speak for a cluster. Where classes cut across the clusters, as sharp and
blurred do in photographs of animals, it wipes out what tells them apart.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from handful.features.blocks import sample
from handful.features.pool import FeaturePool
from handful.features.products import inner_products

PLAIN_SHARES = (0.35, 0.5, 0.75, 1.0)
_NOISE_VARIANCES = (0.03, 0.1, 0.3, 1.0, 3.0)
_MAX_ANSWERS = 320


@dataclass(frozen=True)
class Blend:
    """Unit features part of the way from the smoothed ones to the plain ones."""

    plain_share: float

    @classmethod
    def fit(
        cls, pool: FeaturePool, rows: Tensor, targets: Tensor, generator: torch.Generator
    ) -> Self:
        """The posterior mean of the share."""
        drawn = sample(torch.arange(len(rows), device=rows.device), _MAX_ANSWERS, generator)
        candidates = (cls(share).features(pool, rows[drawn]) for share in PLAIN_SHARES)
        evidence = torch.stack([log_evidence(points, targets[drawn]) for points in candidates])
        return cls(float(evidence.softmax(dim=0) @ evidence.new_tensor(PLAIN_SHARES)))

    def features(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        return F.normalize(pool.smoothed(rows).lerp_(pool.take(rows), self.plain_share))


def log_evidence(points: Tensor, targets: Tensor) -> Tensor:
    """How likely the classes are under Bayesian linear regression on `points`, up to a constant.

    This is the marginal likelihood (MacKay, 1992) of the centred one-hot targets, at its best
    scale and summed over a few levels of noise. Unlike cross-validation, it is not misled by
    questions having been chosen where the model was unsure.
    """
    one_hot = (targets[:, None] == targets.unique()).float()
    n, n_classes = one_hot.shape
    if n_classes < 2:
        return points.new_zeros(())
    noise = points.new_tensor(_NOISE_VARIANCES)[:, None, None] * torch.eye(n, device=points.device)
    roots = torch.linalg.cholesky(inner_products(points, points) + noise)
    whitened = torch.linalg.solve_triangular(roots, one_hot - one_hot.mean(dim=0), upper=False)
    misfit = n / 2 * whitened.square().sum(dim=(1, 2)).log()
    flexibility = roots.diagonal(dim1=1, dim2=2).log().sum(dim=1)
    evidence: Tensor = (-(n_classes - 1) * (misfit + flexibility)).logsumexp(dim=0)
    return evidence
