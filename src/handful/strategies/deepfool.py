"""Choose the rows nearest a decision boundary (Ducoffe & Precioso, 2018).

The distance is the length of the DeepFool perturbation (Moosavi-Dezfooli, Fawzi & Frossard, 2016).
"""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from handful.features.blocks import map_blocks
from handful.models.abilities import TorchClassifier
from handful.models.logistic import Head
from handful.models.networks import Scale
from handful.strategies.base import Round, ScoreStrategy

_OVERSHOOT = 0.02
_NUDGE = 1e-5
_RIVALS = 9
_BATCH = 64
_TINY = 1e-12


@dataclass
class DeepFool(ScoreStrategy):
    needs = TorchClassifier

    max_steps: int = 50

    def scores(self, state: Round) -> Tensor:
        network = state.model(TorchClassifier).classifier()  # type: ignore[type-abstract]
        head, take = _as_head(network), state.pool.take
        if head is not None:
            width = sum(head.weight.shape)
            return -map_blocks(lambda r: boundary_distances(head, take(r)), state.candidates, width)
        lengths = partial(perturbation_lengths, network, max_steps=self.max_steps)
        return -torch.cat([lengths(take(rows)) for rows in state.candidates.split(_BATCH)])


def boundary_distances(head: Head, features: Tensor) -> Tensor:
    """The closed form for a linear head: the least logit gap over the length of its gradient."""
    logits = head.logits(features)
    top, label = logits.max(dim=1, keepdim=True)
    slopes = torch.cdist(head.weight.T, head.weight.T)[label[:, 0]]
    distances = (top - logits) / slopes.clamp(min=_TINY)
    return distances.scatter(1, label, torch.inf).amin(dim=1)


def perturbation_lengths(network: nn.Module, inputs: Tensor, max_steps: int) -> Tensor:
    """Step each input across its nearest linearised boundary until its label changes.

    Only the ten likeliest classes compete. An input whose label never changes gets infinity.
    """
    with torch.no_grad():
        logits = network(inputs)
    classes = logits.topk(min(_RIVALS + 1, logits.shape[1])).indices
    moves = torch.zeros_like(inputs)
    active = torch.arange(len(inputs), device=inputs.device)
    for steps_made in range(max_steps + 1):
        moved = (inputs[active] + (1 + _OVERSHOOT) * moves[active]).requires_grad_()
        with torch.enable_grad():
            logits = network(moved)
            unfooled = logits.argmax(dim=1) == classes[active, 0]
            if steps_made < max_steps and unfooled.any():
                step = _to_nearest_boundary(moved, logits.gather(1, classes[active]))
                moves[active[unfooled]] += step[unfooled]
        active = active[unfooled]
        if len(active) == 0:
            break
    lengths: Tensor = moves.flatten(1).norm(dim=1)
    return lengths.index_fill(0, active, torch.inf)


def _to_nearest_boundary(inputs: Tensor, logits: Tensor) -> Tensor:
    """`logits` has each input's own class first. Rows are independent, so sums give gradients."""
    nearest = inputs.new_full((len(inputs), 1), torch.inf)
    step = inputs.new_zeros(len(inputs), inputs[0].numel())
    for gap in (logits[:, 1:] - logits[:, :1]).unbind(dim=1):
        gradient = torch.autograd.grad(gap.sum(), inputs, retain_graph=True)[0].flatten(1)
        slope = gradient.norm(dim=1, keepdim=True).clamp(min=_TINY)
        distance = gap.detach().abs()[:, None] / slope
        step = torch.where(distance < nearest, (distance + _NUDGE) * gradient / slope, step)
        nearest = nearest.minimum(distance)
    return step.view(inputs.shape)


def _as_head(network: nn.Module) -> Head | None:
    """The network as one linear head, if that is all it is."""
    match [
        layer for layer in list(network.children()) or [network] if type(layer) is not nn.Dropout
    ]:
        case [nn.Linear() as linear]:
            return Head(linear.weight.detach().T, linear.bias.detach())
        case [Scale() as scale, nn.Linear() as linear]:
            return Head(linear.weight.detach().T * scale.factor, linear.bias.detach())
    return None
