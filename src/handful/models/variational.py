"""The variational classifier of Mandivarapu, Camp & Estrada, "Deep Active Learning via Open Set
Recognition" (2020): equation 2 without the decoder (its M1), and equation 1 with it (its M2).
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handful.errors import InputError
from handful.features.blocks import map_blocks
from handful.features.image_pool import ImagePool
from handful.features.pool import FeaturePool, Pool
from handful.models.abilities import OpenSetModel
from handful.models.base import Examples
from handful.models.batches import Batch
from handful.models.decoders import FeatureDecoder, WideResidualDecoder
from handful.models.network_model import NetworkModel, WarmsUp
from handful.models.networks import Trunk
from handful.models.posterior import Gaussian, Posterior
from handful.models.weibull import OpenSet, outlier_probability

_LATENT_SAMPLES = 16


class VariationalHead(nn.Module):
    """One linear classifier on a Gaussian latent. It gives the log of the mean probabilities.

    Every row is sampled with the same stored noise, so a prediction depends on its input alone.
    """

    noise: Tensor

    def __init__(self, width: int, latent: int, n_classes: int) -> None:
        super().__init__()
        self.posterior = Posterior(width, latent)
        self.classify = nn.Linear(latent, n_classes)
        noise = torch.randn(_LATENT_SAMPLES // 2, 1, latent)
        self.register_buffer("noise", torch.cat([noise, -noise]))

    def forward(self, encoded: Tensor) -> Tensor:
        logits: Tensor = self.classify(self.posterior(encoded).at(self.noise))
        return logits.float().log_softmax(dim=2).logsumexp(dim=0) - math.log(_LATENT_SAMPLES)


class VariationalNetwork(nn.Module):
    def __init__(
        self,
        trunk: Trunk,
        head: VariationalHead,
        decoder: WideResidualDecoder | FeatureDecoder | None,
    ) -> None:
        super().__init__()
        self.trunk, self.head, self.decoder = trunk, head, decoder

    def latent_means(self, inputs: Tensor) -> Tensor:
        means: Tensor = self.head.posterior.mean(self.trunk(inputs))
        return means


@dataclass(kw_only=True)
class VariationalModel(NetworkModel[VariationalNetwork], OpenSetModel, WarmsUp):
    image_network = "vgg16"
    feature_network = "mlp"

    decoder: bool = False
    """Whether the latent must also reconstruct the image or, on a frozen trunk, its features."""
    decoder_width: int = 1
    """The widening factor of the residual decoder for images."""
    latent: int = 60
    beta: float = 0.1
    """The weight of the KL term, which is averaged over latent dimensions."""
    tail: float = 0.05
    """The share of each class's distances that its Weibull distribution is fitted to."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.latent, self.decoder_width) < 1 or self.beta < 0 or not 0 < self.tail <= 1:
            raise InputError(
                "The settings latent and decoder_width must be at least 1, beta at least 0, "
                "and tail above 0 and at most 1."
            )

    def build(self, trunk: Trunk, pool: Pool, n_classes: int) -> VariationalNetwork:
        head = VariationalHead(trunk.width, self.latent, n_classes)
        if not self.decoder:
            return VariationalNetwork(trunk, head, None)
        if isinstance(pool, ImagePool):
            decoder = WideResidualDecoder(self.latent, self.decoder_width)
            return VariationalNetwork(trunk, head, decoder)
        width = pool.take(pool.rows[:1]).shape[1]
        return VariationalNetwork(trunk, head, FeatureDecoder(self.latent, width))

    def loss(self, batch: Batch) -> Tensor:
        posterior: Gaussian = self.net.head.posterior(self.net.trunk(batch.inputs))
        latents = posterior.sample()
        loss = F.cross_entropy(self.net.head.classify(latents), batch.targets)
        loss = loss + self.beta * posterior.divergence().mean()
        if self.net.decoder is not None:
            loss = loss + self.net.decoder.loss(latents, batch.inputs)
        return loss

    def warm_up(self, hidden: Tensor, targets: Tensor, n_classes: int, seed: int) -> None:
        frozen = FeaturePool(hidden, hidden.device)
        probe = VariationalModel(
            network="linear", latent=self.latent, beta=self.beta, balanced=self.balanced
        )
        probe.fit_targets(frozen, frozen.rows, targets, n_classes, seed)
        # The probe saw centred and scaled features, which the first layers now have to undo.
        seen = probe.net.trunk(frozen.unit)[:, : hidden.shape[1]]
        scale = seen.norm() / (hidden - frozen.centre).norm().clamp(min=1e-6)
        weights = probe.net.head.state_dict()
        for layer in ("posterior.mean", "posterior.log_variance"):
            weight = scale * weights[f"{layer}.weight"][:, : hidden.shape[1]]
            weights[f"{layer}.weight"] = weight
            weights[f"{layer}.bias"] -= weight @ frozen.centre
        self.net.head.load_state_dict(weights)

    def fit(self, pool: Pool, examples: Examples, seed: int) -> None:
        super().fit(pool, examples, seed)
        self.open_set = self._fit_open_set(pool, examples) if examples.n_real_classes else None

    def classifier(self) -> nn.Sequential:
        return nn.Sequential(*self.net.trunk.children(), self.net.head).eval()

    def embeddings(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.infer(self.net.trunk, pool, rows)

    def latents(self, pool: Pool, rows: Tensor) -> Tensor:
        """The mean of each row's posterior."""
        return self.infer(self.net.latent_means, pool, rows)

    def strangeness(self, pool: Pool, rows: Tensor) -> Tensor:
        """A number that rises with the outlier probability, and does not level off as it does."""
        if self.open_set is None:  # only junk has been taught
            return torch.full(rows.shape, torch.inf, device=rows.device)
        latents = self.latents(pool, rows)
        return map_blocks(self.open_set.strangeness, latents, len(self.open_set.means))

    def outlier_probabilities(self, pool: Pool, rows: Tensor) -> Tensor:
        return outlier_probability(self.strangeness(pool, rows))

    def _fit_open_set(self, pool: Pool, examples: Examples) -> OpenSet:
        """Junk is no class to belong to. A class that is never got right uses all its examples."""
        real = examples.targets < examples.n_real_classes
        rows, targets = examples.rows[real], examples.targets[real]
        latents = self.latents(pool, rows)
        with torch.no_grad():
            correct = self.net.head.classify(latents).argmax(dim=1) == targets
        kept = correct | ~torch.isin(targets, targets[correct])
        return OpenSet(latents[kept], targets[kept], self.tail)
