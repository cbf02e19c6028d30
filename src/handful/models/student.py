"""A classifier trained by cross-entropy: any trunk on images, or a head on features."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handful.features.pool import Pool
from handful.models.abilities import Sampler
from handful.models.batches import Batch
from handful.models.logistic import balancing_weights, fit_logistic
from handful.models.network_model import NetworkModel, WarmsUp
from handful.models.networks import Trunk

_WARM_UP_C = 10.0


@dataclass(kw_only=True)
class Student(NetworkModel[nn.ModuleDict], Sampler, WarmsUp):
    dropout: float = 0.2

    def build(self, trunk: Trunk, pool: Pool, n_classes: int) -> nn.ModuleDict:
        head = nn.Linear(trunk.width, n_classes)
        if not list(trunk.parameters()):
            nn.init.zeros_(head.weight)  # the problem is convex, so a random start is only noise
        return nn.ModuleDict({"trunk": trunk, "head": head})

    def loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self.net["head"](self.net["trunk"](batch.inputs)), batch.targets)

    def warm_up(self, hidden: Tensor, targets: Tensor, n_classes: int, seed: int) -> None:
        """Logistic regression first, and then fine-tuning (Kumar et al., 2022)."""
        soft = targets if targets.ndim == 2 else F.one_hot(targets, n_classes).float()
        weights = balancing_weights(soft) if self.balanced else soft.sum(dim=1)
        centre = hidden.mean(dim=0)
        length = (hidden - centre).norm(dim=1).mean().clamp(min=1e-6)
        head = fit_logistic((hidden - centre) / length, soft, weights, _WARM_UP_C)
        weight = head.weight.T / length
        self.net["head"].load_state_dict({"weight": weight, "bias": head.bias - weight @ centre})

    def classifier(self) -> nn.Sequential:
        return nn.Sequential(*self.net["trunk"].children(), self.net["head"]).eval()

    def embeddings(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.infer(self.net["trunk"], pool, rows)

    def sampled_probabilities(self, pool: Pool, rows: Tensor, n: int, seed: int) -> Tensor:
        """Monte Carlo dropout (Gal & Ghahramani, 2016). Batch norm keeps its running statistics."""
        layers = list(self.classifier())
        first = next((i for i, x in enumerate(layers) if isinstance(x, nn.Dropout)), len(layers))
        shared = nn.Sequential(*layers[:first])

        def finish(hidden: Tensor, generator: torch.Generator) -> Tensor:
            for layer in layers[first:]:
                if isinstance(layer, nn.Dropout):
                    kept = torch.rand(hidden.shape[1:], generator=generator) >= layer.p
                    hidden = hidden * kept.to(hidden) / (1 - layer.p)
                else:
                    hidden = layer(hidden)
            return hidden

        def sample(inputs: Tensor) -> Tensor:
            hidden, generator = shared(inputs), torch.Generator().manual_seed(seed)
            return torch.stack([finish(hidden, generator) for _ in range(n)], dim=1)

        return self.infer(sample, pool, rows).softmax(dim=2).transpose(0, 1)

    def why_samples_agree(self) -> str | None:
        return None if self.dropout else "its network has no dropout. Set dropout above 0"
