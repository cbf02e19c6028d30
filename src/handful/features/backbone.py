"""Pretrained networks that turn images into features."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from handful.errors import InputError, WeightsError
from handful.features.device import choose_device

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PIXELS = "pixels"
"""The backbone that needs no download: a thumbnail's own pixels."""

_PIXELS_SIZE = 16
_DINOV2_SIZE = 224  # its own 518 px takes eight times as long
_SMALLEST_SIZE, _LARGEST_SIZE = 4, 1024


@dataclass(frozen=True)
class BackboneSpec:
    """Everything that decides an image's features."""

    name: str
    size: int
    """Images are resized, uncropped, to a square of this side."""
    weights: str | None = None
    """A local file, used in place of the download."""
    weights_digest: str | None = None

    @classmethod
    def of(
        cls, name: str | None = None, size: int | None = None, weights: Path | None = None
    ) -> Self:
        name = name or DEFAULT_BACKBONE
        own_size = _own_size(name)
        patch = re.search(r"_patch(\d+)", name)
        smallest = int(patch[1]) if patch else _SMALLEST_SIZE
        if size is not None and not smallest <= size <= _LARGEST_SIZE:
            raise InputError(
                f"The image size must be from {smallest} to {_LARGEST_SIZE}, not {size}."
            )
        if weights is None:
            return cls(name, size or own_size)
        if name == PIXELS:
            raise InputError(f"The backbone {PIXELS!r} has no weights. Name a timm model.")
        return cls(name, size or own_size, str(weights.resolve()), _digest(weights))

    @property
    def key(self) -> str:
        """A file name for the features that this backbone makes."""
        identity = f"{self.name}\n{self.size}\n{self.weights_digest}"
        return hashlib.sha256(identity.encode()).hexdigest()[:16]


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(-1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std


class Backbone:
    """A loaded backbone. `network` maps float RGB images from 0 to 1, NCHW, to features."""

    def __init__(self, spec: BackboneSpec, device: str | torch.device | None = None) -> None:
        self.spec = spec
        self.device = choose_device(device)
        network = nn.Flatten() if spec.name == PIXELS else _load(spec)
        self.network: nn.Module = network.eval().requires_grad_(False).to(self.device)

    def embed(self, images: NDArray[np.uint8]) -> NDArray[np.float16]:
        """Features of RGB images, NHWC, that already have the backbone's size."""
        if self.device.type == "cpu" and self.spec.name == DEFAULT_BACKBONE:
            return self._in_integers(images).astype(np.float16)
        batch = torch.as_tensor(images).to(self.device).permute(0, 3, 1, 2) / 255
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bfloat16(self.device)):
            features: Tensor = self.network(batch)
        return features.half().cpu().numpy()

    @cached_property
    def _in_integers(self) -> Callable[[NDArray[np.uint8]], NDArray[np.float32]]:
        """Only for the default backbone, whose sensitive layers are known."""
        from handful.features.integer_vit import IntegerViT

        normalise, trunk = self.network.children()
        return IntegerViT(trunk, *normalise.buffers())


def has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so it is used only where the chip has it."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


def _own_size(name: str) -> int:
    if name == PIXELS:
        return _PIXELS_SIZE
    if name == DEFAULT_BACKBONE:  # spares a scan with nothing to embed the import of timm
        return _DINOV2_SIZE
    import timm

    try:
        config = timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError as error:
        raise InputError(
            f"Unknown backbone {name!r}. Give a name from timm.list_pretrained(), "
            f"such as {DEFAULT_BACKBONE!r}, or {PIXELS!r}."
        ) from error
    assert config is not None
    return _DINOV2_SIZE if "dinov2" in name else config.input_size[-1]


def _digest(weights: Path) -> str:
    try:
        with weights.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise WeightsError(
            f"The weights file {weights} cannot be read: {error.strerror}. "
            "Give its path with --weights."
        ) from error


def _load(spec: BackboneSpec) -> nn.Module:
    import timm

    if spec.weights and _digest(Path(spec.weights)) != spec.weights_digest:
        raise WeightsError(f"{spec.weights} has changed. Scan with --weights to take it in.")
    config = timm.get_pretrained_cfg(spec.name, allow_unregistered=False)
    assert config is not None
    try:
        trunk = timm.create_model(
            spec.name,
            pretrained=True,
            num_classes=0,
            pretrained_cfg_overlay={"file": spec.weights} if spec.weights else None,
            **({"img_size": spec.size} if config.fixed_input_size else {}),  # type: ignore[arg-type]
        )
    except Exception as error:  # the hub client, its HTTP library and torch each raise their own
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        if spec.weights:
            raise WeightsError(f"{spec.weights} does not load as {spec.name}: {cause}") from error
        raise WeightsError(
            f"The weights of {spec.name} could not be downloaded ({cause}). Check the connection, "
            f"or fetch model.safetensors from huggingface.co/{config.hf_hub_id} elsewhere and "
            f"give it with --weights, or use --backbone {PIXELS}."
        ) from error
    return nn.Sequential(Normalise(config.mean, config.std), trunk)
