"""Telling junk from the real classes."""

import torch
from torch import Tensor

from handful.features.blocks import sample
from handful.features.products import inner_products

_MAX_EXAMPLES_A_SIDE = 1_024
_SHARPNESS = 2.0
_RIDGE = 0.1
_LOGITS_PER_UNIT = 4.0


class JunkGate:
    """Kernel ridge regression on real (+1) against junk (-1).

    Junk is not one cluster but everything else, so a linear class cannot hold it. The kernel keeps
    each junk answer local, which leaves distant parts of the pool open to being asked about.
    """

    def __init__(self, points: Tensor, is_junk: Tensor, generator: torch.Generator) -> None:
        sides = (is_junk.nonzero()[:, 0], (~is_junk).nonzero()[:, 0])
        kept = torch.cat([sample(side, _MAX_EXAMPLES_A_SIDE, generator) for side in sides])
        self._points = points[kept]
        gram = self._kernel(self._points) + _RIDGE * torch.eye(len(kept), device=points.device)
        self._coefficients = torch.linalg.solve(gram, 1 - 2 * is_junk[kept].float())

    def logits(self, points: Tensor) -> Tensor:
        """The log-odds that each unit point belongs to a real class."""
        scores: Tensor = self._kernel(points) @ self._coefficients
        return _LOGITS_PER_UNIT * scores

    def _kernel(self, points: Tensor) -> Tensor:
        return inner_products(points, self._points).sub_(1).mul_(_SHARPNESS).exp_()
