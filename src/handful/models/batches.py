"""Training batches, all of one shape."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from handful.features.pool import Pool

_LEAST_PER_CLASS = 4


class Batch(NamedTuple):
    inputs: Tensor
    targets: Tensor
    """Class numbers, or a distribution over classes for each row; -1 where there is no label."""


@dataclass(frozen=True)
class Feed:
    """Rows of a pool to draw batches from, with their targets if they have any."""

    pool: Pool
    rows: Tensor
    targets: Tensor | None = None
    balanced: bool = False
    """Whether classes take equal parts of each batch, however many rows they have."""

    def batch(self, places: Tensor) -> Batch:
        """The batch at `places` in `rows`."""
        targets = torch.full_like(places, -1) if self.targets is None else self.targets[places]
        return Batch(self.pool.take(self.rows[places]), targets)

    def draw(self, steps: int, batch_size: int) -> Tensor:
        """Random places in `rows`, of shape (steps, batch size). Drawn on the CPU."""
        n = len(self.rows)
        if self.balanced and self.targets is not None:
            classes = self.targets if self.targets.ndim == 1 else self.targets.argmax(dim=1)
            places = _balanced(classes.cpu(), steps, batch_size)
        else:
            size = max(min(batch_size, n), 2)  # batch norm cannot learn from one row
            passes = -(-steps * size // n)
            places = torch.rand(passes, n).argsort().flatten()[: steps * size].view(steps, size)
        return places.to(self.rows.device)


def _balanced(classes: Tensor, steps: int, batch_size: int) -> Tensor:
    """Batches of a few rows from each of some classes, so that every row has a positive."""
    counts = classes.unique(return_counts=True)[1]
    starts = counts.cumsum(dim=0) - counts
    size = min(batch_size, max(len(classes), _LEAST_PER_CLASS * len(counts)))
    present = min(len(counts), max(size // _LEAST_PER_CLASS, 2))
    slots = torch.rand(steps, len(counts)).argsort()[:, torch.arange(size) % present]
    members = torch.randint(2**62, (steps, size)) % counts[slots]
    return classes.argsort(stable=True)[starts[slots] + members]
