"""Triplet AL's teacher: an embedding in which each class gathers round a centre."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handful.errors import InputError
from handful.features.blocks import map_blocks
from handful.features.pool import FeaturePool, Pool
from handful.models.abilities import Teacher
from handful.models.base import Examples
from handful.models.batches import Batch
from handful.models.network_model import NetworkModel, WarmsUp
from handful.models.networks import Trunk
from handful.models.triplet import batch_hard_loss, class_centres, squared_distances

_LOGIT_LEAD = 10
"""How far a class leads the others, on average, at its own centre."""


class UnitLength(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors.float())


class NearestCentre(nn.Module):
    """Logits that fall with the squared distance to each centre."""

    centres: Tensor

    def __init__(self, centres: Tensor) -> None:
        super().__init__()
        self.register_buffer("centres", centres)
        gaps = torch.pdist(centres).square()
        self.temperature = max(float(gaps.mean()) / _LOGIT_LEAD, 1e-6) if len(gaps) else 1.0

    def forward(self, embeddings: Tensor) -> Tensor:
        with torch.autocast(embeddings.device.type, enabled=False):
            return -squared_distances(embeddings, self.centres) / self.temperature


@dataclass(kw_only=True)
class TripletTeacher(NetworkModel[nn.ModuleDict], Teacher, WarmsUp):
    image_network = "resnet50"
    published_rate = 3e-5  # ten times this can collapse the embedding

    embedding_width: int = 128
    margin: float = 0.2
    balanced: bool = True
    dropout: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.embedding_width < 1 or self.margin <= 0:
            raise InputError("The settings embedding_width and margin must be above 0.")

    def build(self, trunk: Trunk, pool: Pool, n_classes: int) -> nn.ModuleDict:
        projection = nn.Linear(trunk.width, self.embedding_width)
        return nn.ModuleDict({"trunk": trunk, "embed": nn.Sequential(projection, UnitLength())})

    def loss(self, batch: Batch) -> Tensor:
        return batch_hard_loss(self._embed(batch.inputs), batch.targets, self.margin)

    def warm_up(self, hidden: Tensor, targets: Tensor, n_classes: int, seed: int) -> None:
        # Under a random projection, hardest positives lie beyond hardest negatives, and the
        # quickest way to lower the loss is for the trunk to draw every image to one point.
        frozen = FeaturePool(hidden, hidden.device)
        head = TripletTeacher(embedding_width=self.embedding_width, margin=self.margin)
        head.fit_targets(frozen, frozen.rows, targets, n_classes, seed)
        weight = head.net.state_dict()["embed.0.weight"][:, : hidden.shape[1]]
        self.net["embed"].load_state_dict({"0.weight": weight, "0.bias": -weight @ frozen.centre})

    def fit(self, pool: Pool, examples: Examples, seed: int) -> None:
        super().fit(pool, examples, seed)
        rows, targets = self.weighted(examples)
        distinct, places = rows.unique(return_inverse=True)
        embeddings = self.infer(self._embed, pool, distinct)[places]
        self.centres = class_centres(embeddings, targets, examples.n_classes)

    def embeddings(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.infer(self._embed, pool, rows)

    def centre_distances(self, pool: Pool, rows: Tensor) -> Tensor:
        return map_blocks(
            lambda block: squared_distances(self.infer(self._embed, pool, block), self.centres),
            rows,
            self.embedding_width,
        )

    def classifier(self) -> nn.Sequential:
        nearest = NearestCentre(self.centres)
        return nn.Sequential(self.net["trunk"], self.net["embed"], nearest).eval()

    def _embed(self, inputs: Tensor) -> Tensor:
        embeddings: Tensor = self.net["embed"](self.net["trunk"](inputs))
        return embeddings
