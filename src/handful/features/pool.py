"""The things to be labelled, as models see them. A pool holds no labels."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from handful.errors import InputError
from handful.features.blocks import block_rows, map_blocks
from handful.features.device import choose_device
from handful.features.geometry import Geometry
from handful.features.geometry_file import cached_geometry

_FEW_COLUMNS = 32


class Pool(ABC):
    """Numbered inputs: features for a frozen trunk, or images for a trained one."""

    device: torch.device

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Tensor) -> Tensor:
        """The inputs of `rows`, on the device."""

    @abstractmethod
    def like(self, inputs: Any) -> Self:
        """A separate pool of other inputs, such as a test set, prepared as this one was."""

    def extended(self, inputs: Any) -> Self:
        """This pool with more inputs, numbered on from the last."""
        raise InputError(f"A {type(self).__name__} cannot be extended.")

    @property
    def rows(self) -> Tensor:
        return torch.arange(len(self), device=self.device)


class FeaturePool(Pool):
    """Feature vectors, centred and scaled to unit length.

    With few columns, the distance from the centre tells as much as the direction does. Such
    features get a constant extra column first, so that scaling loses nothing.

    Args:
        geometry_file: Where to keep the pool's geometry between runs.
        origin: The pool that this one is `like`.
    """

    def __init__(
        self,
        features: Any,
        device: str | torch.device | None = None,
        *,
        geometry_file: Path | None = None,
        origin: "FeaturePool | None" = None,
    ) -> None:
        self.device = choose_device(device)
        self._features = _as_matrix(features)
        self._geometry_file = geometry_file
        self._origin = origin
        self.centre: Tensor
        self.lift: Tensor
        self.centre, self.lift = (
            self._own_frame() if origin is None else (origin.centre, origin.lift)
        )
        if self._features.shape[1] != len(self.centre):
            raise InputError(
                f"These features have {self._features.shape[1]} columns, "
                f"but the pool's have {len(self.centre)}."
            )
        self.unit = map_blocks(self._to_unit, self._features, len(self.centre))

    def __len__(self) -> int:
        return len(self.unit)

    def take(self, rows: Tensor) -> Tensor:
        return self.unit[rows]

    def like(self, inputs: Any) -> Self:
        return type(self)(
            inputs, self.device, origin=self if self._origin is None else self._origin
        )

    def extended(self, inputs: Any) -> Self:
        more = self.like(inputs)._features
        return type(self)(torch.cat([self._features, more.to(self._features.device)]), self.device)

    @cached_property
    def geometry(self) -> Geometry:
        if self._geometry_file is None:
            return Geometry.of(self.unit)
        return cached_geometry(self.unit, self._geometry_file)

    def neighbour_rows(self, rows: Tensor) -> Tensor:
        """The nearest rows to each of `rows` that are not near-duplicates of it."""
        geometry = self.geometry
        return geometry.leaders[geometry.neighbours[geometry.group_of[rows]]]

    def smoothed(self, rows: Tensor) -> Tensor:
        """Unit features drawn towards their neighbours in this pool, or in its origin."""
        if self._origin is not None:
            return self._placed_in_origin[rows]
        return self.geometry.smoothed[self.geometry.group_of[rows]]

    @cached_property
    def _placed_in_origin(self) -> Tensor:
        assert self._origin is not None
        return self._origin.geometry.place(self.unit, self._origin.unit)

    def _own_frame(self) -> tuple[Tensor, Tensor]:
        n, width = self._features.shape
        blocks = self._features.split(block_rows(width))
        total = torch.stack([block.float().sum(dim=0) for block in blocks]).sum(dim=0)
        centre = (total / max(n, 1)).to(self.device)
        if width >= _FEW_COLUMNS:
            return centre, centre.new_empty(0)
        spread = (self._features.to(centre) - centre).square().sum() / max(n, 1)
        return centre, spread.sqrt()[None]

    def _to_unit(self, block: Tensor) -> Tensor:
        centred = block.to(self.centre) - self.centre
        if len(self.lift):
            centred = torch.cat([centred, self.lift.expand(len(block), 1)], dim=1)
        return F.normalize(centred)


def _as_matrix(features: Any) -> Tensor:
    """A private copy of `features`, so that later changes to the caller's array do nothing."""
    if isinstance(features, Tensor):
        matrix = features.detach().clone()
    else:
        try:
            array = np.asarray(features)
            precision = np.float16 if array.dtype == np.float16 else np.float32
            matrix = torch.from_numpy(array.astype(precision, order="C"))
        except (TypeError, ValueError) as error:
            raise InputError(f"Features must be an (n, d) array of numbers: {error}") from error
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(f"Features must have the shape (n, d), not {tuple(matrix.shape)}.")
    sums = map_blocks(lambda block: block.float().sum(dim=1), matrix, matrix.shape[1])
    if len(bad := (~sums.isfinite()).nonzero()):
        raise InputError(
            f"Features hold NaN or infinity in {len(bad):,} of their rows, "
            f"first in row {int(bad[0])}. Remove or repair those rows."
        )
    return matrix
