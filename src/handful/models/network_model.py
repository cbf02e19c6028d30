"""What all models that the trainer fits have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Generic, Literal, TypeVar

import torch
from torch import Tensor, nn

from handful.errors import InputError
from handful.features.blocks import map_blocks
from handful.features.image_pool import ImagePool
from handful.features.pool import Pool
from handful.models.abilities import Continuing, TorchClassifier
from handful.models.base import Examples, Model, Validation
from handful.models.batches import Batch, Feed
from handful.models.networks import FEATURE_NETWORKS, FROM_SCRATCH, Trunk, build_trunk
from handful.models.trainer import Epoch, Objective, Training, seeded, train

N = TypeVar("N", bound=nn.Module)

_SEEN_ROWS = "seen rows"
_WIDEST_ON_FEATURES = 512
_SCRATCH_RATE = 1e-3
_TRANSFORMER_RATE = 1e-5  # at ten times this, DINOv2 loses what it knows in three steps


class WarmsUp(ABC):
    @abstractmethod
    def warm_up(self, hidden: Tensor, targets: Tensor, n_classes: int, seed: int) -> None:
        """Fit the new heads to a published trunk's output, before their gradients can harm it."""


@dataclass(kw_only=True)
class NetworkModel(Training, Model[Pool], TorchClassifier, Continuing, Generic[N]):
    """Heads on a trunk. A subclass gives `build`, `loss` and `classifier`."""

    image_network: ClassVar[str] = "resnet18"
    feature_network: ClassVar[str] = "linear"
    published_rate: ClassVar[float] = 1e-4

    network: str | None = None
    """The trunk's name; by default `image_network` or `feature_network`."""
    pretrained: bool = True
    """Whether a timm network starts from its published weights."""
    size: int | None = None
    """The side in pixels at which the trunk sees images."""
    keep_statistics: bool = True
    """Whether batch norm keeps the published statistics, which the heads were warmed up on."""
    dropout: float = 0.0
    rate: float | None = None
    """By default it suits the trunk, and whether that starts from published weights."""
    balanced: bool = False
    """Whether classes take equal parts of each batch."""
    answer_share: float = 0.0
    """Answers are repeated until they make this share of their class beside its pseudo-labels."""
    retrain: Literal["scratch", "all", "new"] = "scratch"
    """Whether a later fit starts afresh, or fine-tunes on all labels or on the new ones only."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("dropout", "answer_share"):
            if not 0 <= (share := getattr(self, name)) < 1:
                raise InputError(f"The setting {name} must be from 0 to below 1, not {share}.")
        if self.rate is not None and self.rate <= 0:
            raise InputError(f"The setting rate must be above 0, not {self.rate}.")
        self.net: N
        self.history: list[Epoch] = []
        self._memory: dict[str, Tensor] = {}

    @abstractmethod
    def build(self, trunk: Trunk, pool: Pool, n_classes: int) -> N:
        """The whole network around `trunk`. It becomes `self.net`."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """The mean loss of `self.net`, with no host synchronisation and no shape from data."""

    def fit(self, pool: Pool, examples: Examples, seed: int) -> None:
        rows, targets = self.weighted(examples)
        self.fit_targets(pool, rows, targets, examples.n_classes, seed, examples.validation)

    def weighted(self, examples: Examples) -> tuple[Tensor, Tensor]:
        """The rows and targets of `examples`, with answers repeated as `answer_share` asks."""
        targets, pseudo = examples.targets, examples.pseudo
        answered, adopted = (
            targets[x].bincount(minlength=examples.n_classes) for x in (~pseudo, pseudo)
        )
        odds = self.answer_share / (1 - self.answer_share)
        by_class = (odds * adopted / answered.clamp(min=1)).round().long().clamp(min=1)
        repeats = by_class[targets].masked_fill(pseudo, 1)
        return examples.rows.repeat_interleave(repeats), targets.repeat_interleave(repeats)

    def fit_targets(
        self,
        pool: Pool,
        rows: Tensor,
        targets: Tensor,
        n_classes: int,
        seed: int,
        validation: Validation | None = None,
    ) -> None:
        """Fit to class numbers or, where the loss allows it, to (rows, classes) soft targets."""
        name = self.network_name(isinstance(pool, ImagePool))
        published = self.pretrained and name not in FEATURE_NETWORKS + FROM_SCRATCH
        with seeded(seed, pool.device), torch.enable_grad():
            trunk = build_trunk(
                name, pool, pretrained=self.pretrained, size=self.size, dropout=self.dropout
            )
            trunk.keeps_statistics = published and self.keep_statistics
            self.net = self.build(trunk, pool, n_classes).to(pool.device)
            taught = self._carry_on(rows)
            feed = Feed(pool, rows[taught], targets[taught], self.balanced)
            if published and not self._memory and isinstance(self, WarmsUp):
                distinct, places = rows.unique(return_inverse=True)
                hidden = self.infer(trunk.eval(), pool, distinct)[places]
                self.warm_up(hidden, targets, n_classes, seed)
            rate = self.rate or (self._fine_tuning_rate(trunk) if published else _SCRATCH_RATE)
            objective = Objective(self.net, self.loss, rate)
            self.history = train([objective], [feed], self, self._validation_loss(validation))
        if self.retrain != "scratch":
            self._memory = {**self.net.state_dict(), _SEEN_ROWS: rows}

    def probabilities(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.infer(self.classifier(), pool, rows).softmax(dim=1)

    def infer(self, function: Callable[[Tensor], Tensor], pool: Pool, rows: Tensor) -> Tensor:
        """A row-wise `function` of the inputs of `rows`, in batches and without gradients."""

        def on_block(block: Tensor) -> Tensor:
            return function(pool.take(block)).float()

        with torch.no_grad(), self.precision(pool.device):
            if isinstance(pool, ImagePool):
                return torch.cat([on_block(block) for block in rows.split(self.batch_size)])
            return map_blocks(on_block, rows, _WIDEST_ON_FEATURES)

    def network_name(self, on_images: bool) -> str:
        return self.network or (self.image_network if on_images else self.feature_network)

    def memory(self) -> dict[str, Tensor]:
        return self._memory

    def recall(self, memory: dict[str, Tensor]) -> None:
        self._memory = memory

    def _fine_tuning_rate(self, trunk: Trunk) -> float:
        has_layer_norm = any(isinstance(layer, nn.LayerNorm) for layer in trunk.modules())
        return _TRANSFORMER_RATE if has_layer_norm else self.published_rate

    def _carry_on(self, rows: Tensor) -> Tensor:
        """Load the last fit's weights if this one fine-tunes, and mark the rows to train on."""
        everything = torch.ones_like(rows, dtype=torch.bool)
        if not self._memory:
            return everything
        fresh = self.net.state_dict()
        kept = {
            key: self._memory[key] for key in fresh if self._memory[key].shape == fresh[key].shape
        }
        self.net.load_state_dict(kept, strict=False)
        is_new = ~torch.isin(rows, self._memory[_SEEN_ROWS].to(rows.device))
        # A class that came late means a new head, which has to see the old classes as well.
        only_new = self.retrain == "new" and len(kept) == len(fresh) and bool(is_new.any())
        return is_new if only_new else everything

    def _validation_loss(self, validation: Validation | None) -> Callable[[], Tensor] | None:
        if validation is None or not len(rows := (validation.targets >= 0).nonzero()[:, 0]):
            return None
        # Shuffled once, as a triplet loss needs several classes in each batch.
        rows = rows[torch.randperm(len(rows)).to(rows.device)]
        return partial(self._mean_loss, Feed(validation.pool, rows, validation.targets[rows]))

    def _mean_loss(self, feed: Feed) -> Tensor:
        n = len(feed.rows)
        parts = torch.arange(n, device=feed.rows.device).tensor_split(-(-n // self.batch_size))
        with self.precision(feed.pool.device):
            return (
                torch.stack([self.loss(feed.batch(part)) * len(part) for part in parts]).sum() / n
            )
