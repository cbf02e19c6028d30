"""The things to be labelled, as models see them. A pool holds no labels."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from handful.errors import InputError
from handful.features.blocks import block_rows, map_blocks, precision_for
from handful.features.device import choose_device
from handful.features.geometry import Geometry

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

    A large pool keeps `unit` in half precision; `take` always gives float32.

    Args:
        origin: The pool that this one is `like`.
        find_geometry: Given the unit features, when their geometry is first needed.
    """

    def __init__(
        self,
        features: Any,
        device: str | torch.device | None = None,
        *,
        origin: "FeaturePool | None" = None,
        find_geometry: Callable[[Tensor], Geometry] = Geometry.of,
    ) -> None:
        self.device = choose_device(device)
        self._origin = origin
        self._find_geometry = find_geometry
        self._earlier: Geometry | None = None
        """Of the rows before `extended`. It is followed late, when their pool has been freed."""
        self._columns: list[Any] = list(getattr(features, "columns", ()))
        if origin is not None and self._columns and origin._columns not in ([], self._columns):
            raise InputError("These columns are not the pool's, or are in another order.")
        matrix = _as_matrix(features)
        self.centre: Tensor = self._mean(matrix) if origin is None else origin.centre
        self.lift: Tensor = self._lift(matrix) if origin is None else origin.lift
        if matrix.shape[1] != len(self.centre):
            raise InputError(
                f"These features have {matrix.shape[1]} columns, "
                f"but the pool's have {len(self.centre)}."
            )
        self.unit, self._lengths = self._scaled(matrix)

    def __len__(self) -> int:
        return len(self.unit)

    def take(self, rows: Tensor) -> Tensor:
        return self.unit[rows].float()

    def like(self, inputs: Any) -> Self:
        return type(self)(
            inputs, self.device, origin=self if self._origin is None else self._origin
        )

    def extended(self, inputs: Any) -> Self:
        more = self.like(inputs)
        grown = copy.copy(self)
        grown.unit = torch.cat([self.unit, more.unit.to(self.unit)])
        grown._lengths = torch.cat([self._lengths, more._lengths])
        known = grown._earlier = vars(grown).pop("geometry", self._earlier)
        if known is not None and known.can_follow(len(grown) - len(known.group_of)):
            return grown
        features = grown.unit.float().mul_(grown._lengths)[:, : len(self.centre)].add_(self.centre)
        whole = type(self)(features, self.device)
        whole._columns = self._columns
        return whole

    @cached_property
    def geometry(self) -> Geometry:
        earlier, self._earlier = self._earlier, None
        if earlier is None:
            return self._find_geometry(self.unit)
        return earlier.followed(self.unit, self.rows[: len(earlier.group_of)])

    def neighbour_rows(self, rows: Tensor) -> Tensor:
        """The nearest rows to each of `rows` that are not near-duplicates of it."""
        geometry = self.geometry
        return geometry.leaders[geometry.neighbours[geometry.group_of[rows]]]

    def smoothed(self, rows: Tensor) -> Tensor:
        """Unit features drawn towards their neighbours in this pool, or in its origin."""
        if self._origin is not None:
            return self._placed_in_origin[rows]
        return self.geometry.smoothed[self.geometry.group_of[rows]].float()

    @cached_property
    def _placed_in_origin(self) -> Tensor:
        assert self._origin is not None
        return self._origin.geometry.place(self.unit, self._origin.unit)

    def _mean(self, matrix: Tensor) -> Tensor:
        sums = [block.float().sum(dim=0) for block in matrix.split(block_rows(matrix.shape[1]))]
        return (torch.stack(sums).sum(dim=0) / max(len(matrix), 1)).to(self.device)

    def _lift(self, matrix: Tensor) -> Tensor:
        if matrix.shape[1] >= _FEW_COLUMNS:
            return self.centre.new_empty(0)
        spread = (matrix.to(self.centre) - self.centre).square().sum() / max(len(matrix), 1)
        return spread.sqrt()[None]

    def _scaled(self, matrix: Tensor) -> tuple[Tensor, Tensor]:
        """Unit rows, and the lengths that they had."""
        shape = len(matrix), len(self.centre) + len(self.lift)
        unit = self.centre.new_empty(shape, dtype=precision_for(*shape))
        lengths = self.centre.new_empty(len(matrix), 1)
        blocks = (whole.split(block_rows(shape[1])) for whole in (matrix, unit, lengths))
        for given, scaled, length in zip(*blocks, strict=True):
            centred = self._centred(given)
            torch.linalg.vector_norm(centred, dim=1, keepdim=True, out=length)
            scaled.copy_(centred.div_(length.clamp(min=1e-12)))
        return unit, lengths

    def _centred(self, block: Tensor) -> Tensor:
        centred = block.to(self.centre) - self.centre
        if len(self.lift):
            centred = torch.cat([centred, self.lift.expand(len(block), 1)], dim=1)
        return centred


def _as_matrix(features: Any) -> Tensor:
    """The features as a tensor that may share the caller's memory, and so is only to be read."""
    if isinstance(features, Tensor):
        matrix = features.detach().contiguous()
    else:
        try:
            array = np.asarray(features)
            precision = np.float16 if array.dtype == np.float16 else np.float32
            matrix = torch.from_numpy(np.require(array, precision, ["C", "W"]))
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
