"""Trunks by name: what turns a pool's inputs into the vectors that a head sees."""

import math
from difflib import get_close_matches
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handful.errors import InputError, WeightsError
from handful.features.backbone import Normalise
from handful.features.image_pool import ImagePool
from handful.features.pool import Pool

FEATURE_NETWORKS = ("linear", "mlp")
FROM_SCRATCH = ("lenet5", "vgg16")

_SMALL_SIDE = 32
_MLP_WIDTH = 512
_VGG16_STAGES = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))


class Trunk(nn.Sequential):
    """A flat run of layers from inputs as `Pool.take` gives them to vectors of `width` numbers."""

    width: int
    keeps_statistics = False
    """Whether batch norm goes on using the statistics that it came with."""

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self.modules():
            if self.keeps_statistics and isinstance(layer, nn.BatchNorm2d):
                layer.eval()
        return self


class Prepare(nn.Module):
    """Scales images to a network's size and standardises their colours."""

    def __init__(
        self, size: int, mean: tuple[float, ...] = (0.5,) * 3, std: tuple[float, ...] = (0.25,) * 3
    ) -> None:
        super().__init__()
        self.size = size
        self.normalise = Normalise(mean, std)

    def forward(self, images: Tensor) -> Tensor:
        side = images.shape[-1]
        if side > self.size:
            images = F.adaptive_avg_pool2d(images, self.size)
        elif side < self.size:
            images = F.interpolate(images, size=self.size, mode="bilinear")
        return self.normalise.forward(images)


class Scale(nn.Module):
    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, features: Tensor) -> Tensor:
        return features * self.factor


def build_trunk(
    name: str, pool: Pool, *, pretrained: bool = True, size: int | None = None, dropout: float = 0
) -> Trunk:
    """A fresh trunk on the pool's device. With `dropout`, its last layer is a dropout layer.

    On features, `name` is "linear" or "mlp". On images it is "lenet5" or "vgg16", which start from
    scratch at 32 px, or a timm name, which sees the pool's size. `size` overrides either.
    """
    check_network(name, on_images=isinstance(pool, ImagePool))
    example = pool.take(pool.rows[:1]).cpu()
    if name in FEATURE_NETWORKS:
        layers = _on_features(name, example.shape[1], dropout)
    elif name == "lenet5":
        layers = _lenet5(size or _SMALL_SIDE, dropout)
    elif name == "vgg16":
        layers = _vgg16(size or _SMALL_SIDE, dropout)
    else:
        layers = _from_timm(name, size or example.shape[-1], pretrained)
    trunk = Trunk(*layers, *_dropout(dropout))
    try:
        with torch.no_grad():
            trunk.width = trunk.eval()(example).shape[1]
    except RuntimeError as error:
        raise InputError(f"{name} cannot take images of this size; set a larger one.") from error
    return trunk.to(pool.device)


def check_network(name: str, on_images: bool) -> None:
    if not on_images:
        if name not in FEATURE_NETWORKS:
            raise InputError(f"On features the network is 'linear' or 'mlp', not {name!r}.")
    elif name not in FROM_SCRATCH:
        import timm

        if not timm.is_model(name):
            near = get_close_matches(name, [*FROM_SCRATCH, *timm.list_models()], 1)
            hint = "".join(f" Did you mean {each!r}?" for each in near)
            raise InputError(
                f"Unknown network {name!r} for images.{hint} Give lenet5, vgg16 or a timm name."
            )


def _dropout(share: float) -> list[nn.Module]:
    return [nn.Dropout(share)] if share else []


def _on_features(name: str, width: int, dropout: float) -> list[nn.Module]:
    # Unit vectors get entries of unit variance, which initial weights and rates are made for.
    layers: list[nn.Module] = [Scale(math.sqrt(width))]
    if name == "mlp":
        layers += [*_dropout(dropout), nn.Linear(width, _MLP_WIDTH), nn.ReLU()]
    return layers


def _lenet5(size: int, dropout: float) -> list[nn.Module]:
    """LeCun, Bottou, Bengio & Haffner (1998), in colour and with ReLU."""
    side = max(((size - 4) // 2 - 4) // 2, 1)
    return [
        Prepare(size),
        *(nn.Conv2d(3, 6, 5), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2)),
        nn.Flatten(),
        *(nn.Linear(16 * side**2, 120), nn.ReLU(), *_dropout(dropout)),
        *(nn.Linear(120, 84), nn.ReLU()),
    ]


def _vgg16(size: int, dropout: float) -> list[nn.Module]:
    """The 13 convolutions of Simonyan & Zisserman (2015), with batch norm."""
    layers: list[nn.Module] = [Prepare(size)]
    channels = 3
    for stage, (width, depth) in enumerate(_VGG16_STAGES):
        if stage == len(_VGG16_STAGES) - 1:
            layers += _dropout(dropout)
        for _ in range(depth):
            convolution = nn.Conv2d(channels, width, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            channels = width
        layers.append(nn.MaxPool2d(2))
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()]


def _from_timm(name: str, size: int, pretrained: bool) -> list[nn.Module]:
    import timm

    try:
        config = timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        sized = {"img_size": size} if config.fixed_input_size else {}
        network = timm.create_model(name, pretrained, num_classes=0, **sized)  # type: ignore[arg-type]
    except Exception as error:  # the hub, the network stack and timm each have their own
        raise WeightsError(
            f"The network {name!r} cannot be loaded ({error}). Check its name and the connection, "
            "or set pretrained to false."
        ) from error
    return [Prepare(size, config.mean, config.std), network]
