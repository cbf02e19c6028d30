"""The ways to get from a learner's answers to a label for every row."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from handful.learning.learner import ActiveLearner


def rate_pool(
    learner: "ActiveLearner", method: str
) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    return learner.likeliest()
