"""The one trainer.

A step takes batches of a fixed shape, reads its learning rates from tensors and brings nothing
back to the host, which is what capturing it as a CUDA graph asks for. The host looks once an epoch.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from handful.errors import InputError
from handful.features.backbone import has_bfloat16
from handful.models.augment import augment
from handful.models.batches import Batch, Feed
from handful.models.cuda_graph import Replayed
from handful.progress import Progress, silent

_PLATEAU_EPOCHS = 5
_PLATEAU_FACTOR = 0.1
_SGD_MOMENTUM = 0.9
_COMPILED_FORMS = 64
"""Of one loss, for other networks and shapes. Past torch's own 8, it would run uncompiled."""

_progress: ContextVar[Progress] = ContextVar("progress", default=silent)


@dataclass(kw_only=True)
class Training:
    """How to train. Network models inherit these settings."""

    optimizer: Literal["adam", "sgd"] = "adam"
    weight_decay: float = 1e-5
    batch_size: int = 128
    epochs: int = 30
    min_steps: int = 200
    """Epochs over a few labels are lengthened, so that all of them make this many steps."""
    max_steps: int | None = None
    """Epochs over many labels are shortened, so that all of them make about this many steps."""
    schedule: Literal["cosine", "plateau", "constant"] = "cosine"
    """On a plateau, the rate falls tenfold after 5 epochs without a better loss."""
    patience: int | None = None
    """Stop after this many epochs without a better validation loss, and restore the best."""
    shift: float = 0.125
    """The farthest that an image is moved, as a share of its side."""
    flip: bool = False
    """Mirror half of the images. It helps with photographs, and harms text and digits."""
    bfloat16: bool = False
    """Compute in bfloat16, where the chip has it."""
    compile: bool = False
    """Compile each loss and its gradient with `torch.compile`. It pays only in a long training."""
    cuda_graph: bool = False
    """On a CUDA GPU, record the step once and replay it."""

    def __post_init__(self) -> None:
        least = {"batch_size": 2, "epochs": 1, "max_steps": 1, "patience": 1}
        for name, bound in (least | {"min_steps": 0, "weight_decay": 0, "shift": 0}).items():
            if (value := getattr(self, name)) is not None and value < bound:
                raise InputError(f"The setting {name} must be at least {bound}, not {value}.")

    def steps_per_epoch(self, n_rows: int) -> int:
        steps = math.ceil(max(n_rows / self.batch_size, self.min_steps / self.epochs))
        return min(steps, math.ceil(self.max_steps / self.epochs)) if self.max_steps else steps

    def precision(self, device: torch.device) -> torch.autocast:
        enabled = self.bfloat16 and has_bfloat16(device)
        return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)

    def replays_on(self, device: torch.device) -> bool:
        return self.cuda_graph and device.type == "cuda"


class Objective(NamedTuple):
    """A module, and the loss that it alone learns from. Rivals are two objectives."""

    module: nn.Module
    loss: Callable[..., Tensor]
    """Takes one `Batch` from each feed."""
    rate: float


class Epoch(NamedTuple):
    loss: float
    """The mean training loss of the first objective."""
    validation_loss: float | None
    rate_factor: float
    """The share of the starting rate at which the epoch ended."""


class Step:
    """One update of each objective in turn."""

    def __init__(self, objectives: Sequence[Objective], training: Training) -> None:
        self._objectives = objectives
        self._training = training
        self._losses = [_compiled(x.loss) if training.compile else x.loss for x in objectives]
        self._parameters = [
            [weight for weight in objective.module.parameters() if weight.requires_grad]
            for objective in objectives
        ]
        self._device = self._parameters[0][0].device
        self._rates = [torch.tensor(each.rate, device=self._device) for each in objectives]
        self._optimizers = list(map(self._optimizer, self._parameters, self._rates))

    def scale_rates(self, factor: float) -> None:
        for objective, rate in zip(self._objectives, self._rates, strict=True):
            rate.fill_(objective.rate * factor)

    def __call__(self, *batches: Batch) -> Tensor:
        """Learn from one batch of each feed, and return the first objective's loss."""
        augmented = [self._augmented(batch) for batch in batches]
        losses = []
        for loss_of, parameters, optimizer in zip(
            self._losses, self._parameters, self._optimizers, strict=True
        ):
            optimizer.zero_grad()
            with self._training.precision(self._device):
                loss = loss_of(*augmented)
            loss.backward(inputs=parameters)
            optimizer.step()
            losses.append(loss.detach())
        return losses[0]

    def _augmented(self, batch: Batch) -> Batch:
        if batch.inputs.ndim != 4:
            return batch
        images = augment(batch.inputs, self._training.shift, self._training.flip)
        return Batch(images, batch.targets)

    def _optimizer(self, parameters: list[nn.Parameter], rate: Tensor) -> torch.optim.Optimizer:
        decay = self._training.weight_decay
        if self._training.optimizer == "sgd":
            return torch.optim.SGD(parameters, rate, _SGD_MOMENTUM, weight_decay=decay, fused=True)
        replayed = self._training.replays_on(self._device)  # SGD needs no telling
        return torch.optim.Adam(
            parameters, rate, weight_decay=decay, fused=True, capturable=replayed
        )


def _compiled(loss: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """torch finds the kernels again when a later round brings a new network of the same form."""
    from torch._dynamo import config

    compiled = torch.compile(loss, dynamic=False)

    def call(*batches: Batch) -> Tensor:
        with config.patch(recompile_limit=_COMPILED_FORMS):
            return compiled(*batches)

    return call


def train(
    objectives: Sequence[Objective],
    feeds: Sequence[Feed],
    training: Training,
    validation_loss: Callable[[], Tensor] | None = None,
) -> list[Epoch]:
    """Train the modules in place, and leave them in evaluation mode. Call it within `seeded`.

    An epoch is a pass over the first feed. Without `validation_loss`, a plateau is judged by the
    training loss and nothing stops early.
    """
    modules = nn.ModuleList(objective.module for objective in objectives)
    modules.to(memory_format=torch.channels_last)
    step, device = Step(objectives, training), feeds[0].pool.device
    learn = Replayed(step, device) if training.replays_on(device) else step
    steps = training.steps_per_epoch(len(feeds[0].rows))
    history: list[Epoch] = []
    best, best_weights, stale, factor = math.inf, None, 0, 1.0
    for epoch in range(training.epochs):
        modules.train()
        losses = []
        draws = [feed.draw(steps, training.batch_size) for feed in feeds]
        for index, places in enumerate(zip(*draws, strict=True)):
            if training.schedule == "cosine":
                factor = (1 + math.cos(math.pi * (epoch + index / steps) / training.epochs)) / 2
            step.scale_rates(factor)
            losses.append(learn(*map(Feed.batch, feeds, places)))
        modules.eval()

        loss = float(torch.stack(losses).float().mean())
        if not math.isfinite(loss):
            raise InputError(f"Training diverged in epoch {epoch + 1}. Lower the rate.")
        watched = training.patience is not None or training.schedule == "plateau"
        with torch.no_grad():
            held_out = float(validation_loss()) if validation_loss and watched else None
        history.append(Epoch(loss, held_out, factor))
        _progress.get()("Training", epoch + 1, training.epochs)

        score = loss if held_out is None else held_out
        best, stale = (score, 0) if score < best else (best, stale + 1)
        if training.patience is not None and held_out is not None:
            if stale == 0:
                best_weights = {name: x.clone() for name, x in modules.state_dict().items()}
            if stale >= training.patience:
                break
        if training.schedule == "plateau" and stale and stale % _PLATEAU_EPOCHS == 0:
            factor *= _PLATEAU_FACTOR
    if best_weights is not None:
        modules.load_state_dict(best_weights)
    modules.zero_grad()
    return history


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed weights, batches, augmentation and dropout; the caller's random state comes back."""
    devices = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices, device_type="cuda"):
        torch.default_generator.manual_seed(seed)
        if devices:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def reporting(progress: Progress) -> Iterator[None]:
    """Tell `progress` of each epoch that any model trains within the block."""
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)
