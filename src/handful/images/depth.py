"""Bringing samples of any range into 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def stretch(samples: NDArray[Any], window: tuple[float, float] | None = None) -> NDArray[np.uint8]:
    """Map `window`, by default the range of the finite samples, onto 0 to 255. NaN is black."""
    low, high = window or _own_range(samples)
    if high <= low:  # a flat image or a threshold: black up to the value, white above it
        return np.where(samples > (low if window else 0), np.uint8(255), np.uint8(0))
    levels = np.empty(samples.shape, np.uint8)
    rows = max(1, 2**20 // samples[0].size)
    for top in range(0, len(samples), rows):  # in strips, to spare a huge image a copy in doubles
        scaled = (samples[top : top + rows].astype(np.float64) - low) * (255 / (high - low))
        levels[top : top + rows] = np.nan_to_num(scaled.clip(0, 255)).round()
    return levels


def _own_range(samples: NDArray[Any]) -> tuple[float, float]:
    finite = samples[np.isfinite(samples)] if samples.dtype.kind == "f" else samples
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    # A picture that reaches nearly down to zero has contrast enough, and keeps its own blacks.
    return (0.0 if 0 < low < high / 6 else low), high
