"""Work on a large pool a block of rows at a time, so that memory stays bounded."""

from collections.abc import Callable

import torch
from torch import Tensor

BLOCK_CELLS = 1 << 21
"""Numbers in one block's intermediate result: 8 MB in float32, which stays in a CPU's cache."""

_HALF_PRECISION_FROM = 1 << 26


def precision_for(rows: int, width: int) -> torch.dtype:
    """Unit vectors are kept in half precision once they would take 256 MB in float32."""
    return torch.float16 if rows * width >= _HALF_PRECISION_FROM else torch.float32


def block_rows(width: int) -> int:
    """How many rows of `width` numbers make a block."""
    return max(BLOCK_CELLS // max(width, 1), 64)


def map_blocks(function: Callable[[Tensor], Tensor], rows: Tensor, width: int) -> Tensor:
    """`function(rows)`, for a row-wise function whose widest intermediate has `width` columns."""
    size = block_rows(width)
    first = function(rows[:size])
    if len(rows) <= size:
        return first
    result = first.new_empty((len(rows), *first.shape[1:]))
    result[:size] = first
    for start in range(size, len(rows), size):
        result[start : start + size] = function(rows[start : start + size])
    return result


def sample(rows: Tensor, n: int, generator: torch.Generator) -> Tensor:
    """Up to `n` of `rows` in random order. The draw is made on the CPU, so devices agree."""
    return rows[torch.randperm(len(rows), generator=generator)[:n].to(rows.device)]
