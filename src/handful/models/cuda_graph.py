"""A training step as one CUDA graph, which spares the host the launch of each kernel."""

import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from handful.models.batches import Batch

_WARM_UP_STEPS = 3


class Replayed:
    """Makes the first few steps as usual, records the next, and from then on replays it.

    Every call is one update from its own batches: warming up is part of the training, and
    recording runs nothing. torch moves the default generator on at each replay, so augmentation
    and dropout stay random.

    Args:
        step: Takes batches of a fixed shape, never waits for the device, and changes its state in
            place. A graph holds only addresses, so `step` must own every tensor that it reads.
    """

    def __init__(self, step: Callable[..., Tensor], device: torch.device) -> None:
        self._step = step
        self._stream = torch.cuda.Stream(device)
        self._graph = torch.cuda.CUDAGraph()
        self._batches: list[Batch] = []
        self._calls = 0

    def __call__(self, *batches: Batch) -> Tensor:
        self._load(batches)
        self._calls += 1
        with torch.cuda.device(self._stream.device):
            if self._calls <= _WARM_UP_STEPS:
                return self._warm_up()
            if self._calls == _WARM_UP_STEPS + 1:
                # Other threads, such as one that embeds images, may go on using the device.
                with torch.cuda.graph(
                    self._graph, stream=self._stream, capture_error_mode="thread_local"
                ):
                    self._loss = self._step(*self._batches)
            self._graph.replay()
        return self._loss.clone()  # the next replay writes over it

    def _load(self, batches: tuple[Batch, ...]) -> None:
        """Batches are made outside the graph and copied in, so they may come from disk."""
        if not self._batches:
            self._batches = [Batch(*map(torch.empty_like, batch)) for batch in batches]
        for fixed, batch in zip(self._batches, batches, strict=True):
            fixed.inputs.copy_(batch.inputs)
            fixed.targets.copy_(batch.targets)

    def _warm_up(self) -> Tensor:
        """What a first step sets up, such as momentum and compiled kernels, cannot be recorded."""
        current = torch.cuda.current_stream()
        self._stream.wait_stream(current)
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            loss = self._step(*self._batches)
        current.wait_stream(self._stream)
        return loss
