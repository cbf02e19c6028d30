"""Core-set (Sener & Savarese, "Active Learning for Convolutional Neural Networks: A Core-Set
Approach", 2018), by its Algorithm 1, k-Center-Greedy: keep taking the row farthest from every
row that is labelled or picked.
"""

import torch
from torch import Tensor

from handful.features.kmeans import Distances, euclidean, nearest_distance
from handful.strategies.base import Round, Strategy
from handful.strategies.geometry import pool_embeddings

_LEADERS = 512


class CoreSet(Strategy):
    classes_needed = 1

    def select(self, state: Round, n: int) -> Tensor:
        distances = euclidean(pool_embeddings(state))
        nearest = torch.full((len(state.pool),), -torch.inf, device=state.pool.device)
        nearest[state.candidates] = torch.inf
        latest = state.examples.rows
        picks = latest[:0]
        while len(picks) < n:
            nearest = nearest.minimum(nearest_distance(distances, len(nearest), latest))
            latest = _farthest_first(distances, nearest, n - len(picks))
            nearest[latest] = -torch.inf
            picks = torch.cat([picks, latest])
        return picks


def _farthest_first(distances: Distances, nearest: Tensor, n: int) -> Tensor:
    """The next picks, from 1 to `n`, as far as the few farthest rows alone can settle them.

    Distances only fall. While the best of these leaders is as far as the last of them was at
    the start, no other row can be farther, so the picks are exact.
    """
    remaining, leaders = nearest.topk(min(_LEADERS, len(nearest)))
    bar = float(remaining[-1])
    between = distances(leaders, leaders).fill_diagonal_(-torch.inf)
    picks: list[int] = []
    while len(picks) < n and remaining[best := int(remaining.argmax())] >= bar:
        picks.append(best)
        remaining = remaining.minimum(between[best])
    return leaders[picks]
