"""Discriminative active learning (Gissin & Shalev-Shwartz, 2019).

Train a small network to tell labelled embeddings from unlabelled ones, and take the rows that it
is surest are unlabelled. A batch is taken in parts, each of which then counts as labelled, so
that the next part is unlike it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from handful.features.pool import FeaturePool
from handful.models.student import Student
from handful.strategies.base import Round
from handful.strategies.geometry import SampledStrategy

PARTS = 10


@dataclass
class Discriminative(SampledStrategy):
    classes_needed = 1

    def choose(self, state: Round, rows: Tensor, n: int) -> Tensor:
        embeddings = state.embeddings(torch.cat([rows, state.examples.rows]))
        pool = FeaturePool(embeddings, state.pool.device)
        is_labelled = pool.rows >= len(rows)
        picks = []
        for part in torch.arange(n).tensor_split(min(PARTS, n)):
            judge = Student(
                network="mlp", dropout=0, balanced=True, epochs=1, min_steps=100, max_steps=100
            )
            judge.fit_targets(pool, pool.rows, is_labelled.long(), 2, state.draw_seed())
            logits = judge.infer(judge.classifier(), pool, pool.rows)
            # Log-odds, as many probabilities round to 1.
            unlike = (logits[:, 0] - logits[:, 1]).masked_fill(is_labelled, -torch.inf)
            picks.append(unlike.topk(len(part)).indices)
            is_labelled[picks[-1]] = True
        return torch.cat(picks)
