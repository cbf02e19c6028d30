"""VAAL (Sinha, Ebrahimi & Darrell, "Variational Adversarial Active Learning", 2019): ask for the
rows that the discriminator is surest are unlabelled. The task's own model has no say.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from handful.errors import InputError
from handful.features.blocks import map_blocks
from handful.models.adversarial import Adversaries
from handful.models.batches import Feed
from handful.models.trainer import Objective, Training, seeded, train
from handful.strategies.base import Round, ScoreStrategy


@dataclass(kw_only=True)
class Vaal(Training, ScoreStrategy):
    """The settings are those of its own two networks. An epoch is a pass over the labelled rows."""

    classes_needed = 1

    batch_size: int = 64
    max_steps: int | None = 600
    rate: float = 5e-4
    latent: int = 32
    channels: int = 32
    """In the first of the encoder's four convolutions, on images."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.rate, self.latent, self.channels) <= 0:
            raise InputError("The settings rate, latent and channels must be above 0.")

    def scores(self, state: Round) -> Tensor:
        pool = state.pool
        with seeded(state.draw_seed(), pool.device), torch.enable_grad():
            rivals = Adversaries(pool, self.latent, self.channels).to(pool.device)
            objectives = [
                Objective(rivals.vae, rivals.vae_loss, self.rate),
                Objective(rivals.discriminator, rivals.discriminator_loss, self.rate),
            ]
            train(objectives, [Feed(pool, state.examples.rows), Feed(pool, state.candidates)], self)
        width = pool.take(state.candidates[:1]).numel()
        with torch.no_grad():
            return -map_blocks(lambda rows: rivals(pool.take(rows)), state.candidates, width)
