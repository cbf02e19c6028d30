"""The default model: a head on features that the pool's neighbour graph has smoothed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from handful.features.blocks import map_blocks, sample
from handful.features.pool import FeaturePool
from handful.models.base import Examples, Model
from handful.models.blend import Blend
from handful.models.estimator import EstimatorHead
from handful.models.junk import JunkGate
from handful.models.logistic import Head, balancing_weights, fit_logistic
from handful.models.self_training import discriminant, even_out, pseudo_targets

_C = 40.0
_POOL_SAMPLE = 3_000
_POOL_SAMPLE_A_CLASS = 80
_POOL_WORTH = 6.0
"""What the pool's pseudo-labels are worth, in answers a class. Answers outweigh them in time."""
_BENEFIT_OF_THE_DOUBT = 1.5
"""Log-odds in a real class's favour: losing a real image costs more than keeping junk."""


@dataclass
class GraphModel(Model[FeaturePool]):
    pool_type = FeaturePool

    head: Any = None
    """A scikit-learn classifier, in place of logistic regression and its self-training."""
    plain_share: float | None = None
    """From 0, for smoothed features, to 1, for plain ones. By default the answers decide."""
    self_train: bool = True
    even_out: bool = True

    def fit(self, pool: FeaturePool, examples: Examples, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        self._n_real = examples.n_real_classes
        is_junk = examples.targets == self._n_real
        self._gate = None
        if examples.has_junk and self._n_real:
            self._gate = JunkGate(pool.smoothed(examples.rows), is_junk, generator)
        self._head: Head | EstimatorHead | None = None
        self._sharpness = 1.0
        rows, classes = examples.rows[~is_junk], examples.targets[~is_junk]
        if self.plain_share is None:
            self.blend = Blend.fit(pool, rows, classes, generator)
        else:
            self.blend = Blend(self.plain_share)
        if self._n_real < 2:
            return
        inputs = self.embeddings(pool, rows)
        if self.head is not None:
            self._head = EstimatorHead(self.head, inputs, classes, seed)
            return
        targets = F.one_hot(classes, self._n_real).float()
        head = fit_logistic(inputs, targets, balancing_weights(targets), _C)
        self._head = self._learn_from_pool(head, pool, inputs, targets, generator)
        # With few answers, the penalty leaves the head far less sure than it is right.
        self._sharpness = 1 + 1.5 * _pools_share(targets)

    def embeddings(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        return self.blend.features(pool, rows)

    def probabilities(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        real = (self._sharpness * self.class_logits(pool, rows)).softmax(dim=1)
        if self._gate is None:
            return real
        odds = self.real_logits(pool, rows)[:, None] + _BENEFIT_OF_THE_DOUBT
        # Against the likeliest class alone, so that doubt among real classes does not mean junk.
        junk = real.amax(dim=1, keepdim=True) * (-odds).clamp(max=30).exp()
        return F.normalize(torch.cat([real, junk], dim=1), p=1)

    def class_logits(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        """Among the real classes."""
        if (head := self._head) is None:
            return torch.zeros(len(rows), 1, device=pool.device)
        return _by_block(lambda block: head.logits(self.embeddings(pool, block)), pool, rows)

    def real_logits(self, pool: FeaturePool, rows: Tensor) -> Tensor:
        """The log-odds of not being junk."""
        if (gate := self._gate) is None:
            return torch.full((len(rows),), torch.inf, device=pool.device)
        return _by_block(lambda block: gate.logits(pool.smoothed(block)), pool, rows)

    def _learn_from_pool(
        self,
        head: Head,
        pool: FeaturePool,
        inputs: Tensor,
        targets: Tensor,
        generator: torch.Generator,
    ) -> Head:
        size = max(_POOL_SAMPLE, _POOL_SAMPLE_A_CLASS * self._n_real)
        rows = sample(pool.geometry.leaders, size, generator)
        points = self.embeddings(pool, rows)
        realness = self.real_logits(pool, rows).sigmoid().clamp(min=1e-6)

        def evened(head: Head) -> Head:
            if not self.even_out:
                return head
            return Head(head.weight, head.bias + even_out(head.logits(points), realness))

        if self.self_train:
            own = discriminant(
                torch.cat([points, inputs]),
                torch.cat([pseudo_targets(evened(head).logits(points), realness), targets]),
            )
            scale = head.logits(points).std() / own.logits(points).std().clamp(min=1e-6)
            share = _pools_share(targets)
            head = Head(
                head.weight.lerp(scale * own.weight, share), head.bias.lerp(scale * own.bias, share)
            )
        return evened(head)


def _pools_share(targets: Tensor) -> float:
    answers, classes = targets.shape
    return _POOL_WORTH / (_POOL_WORTH + answers / classes)


def _by_block(function: Callable[[Tensor], Tensor], pool: FeaturePool, rows: Tensor) -> Tensor:
    return map_blocks(function, rows, 4 * pool.unit.shape[1])
