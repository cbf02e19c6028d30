"""The mathematics of Triplet AL (Sundriyal, 2020)."""

import torch
import torch.nn.functional as F
from torch import Tensor


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    """Of shape (points, others). No root is taken, so the gradient is finite at distance zero."""
    lengths = points.square().sum(dim=1, keepdim=True) + others.square().sum(dim=1)
    return (lengths - 2 * points @ others.T).clamp(min=0)


def hardest_pairs(distances: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Each anchor's distance to its farthest positive, or -inf, and its nearest negative, or inf.

    Masks stand in for index lists, whose length would depend on the labels.
    """
    same = targets[:, None] == targets
    itself = torch.eye(len(targets), dtype=torch.bool, device=targets.device)
    positive = distances.masked_fill(~same | itself, -torch.inf).amax(dim=1)
    negative = distances.masked_fill(same, torch.inf).amin(dim=1)
    return positive, negative


def batch_hard_loss(embeddings: Tensor, targets: Tensor, margin: float) -> Tensor:
    """The mean hinge over anchors that have a triplet (Hermans, Beyer & Leibe, 2017), or zero."""
    with torch.autocast(embeddings.device.type, enabled=False):  # small gaps need float32
        distances = squared_distances(embeddings.float(), embeddings.float())
    positive, negative = hardest_pairs(distances, targets)
    anchors = (positive.isfinite() & negative.isfinite()).sum()
    return F.relu(positive - negative + margin).sum() / anchors.clamp(min=1)


def class_centres(embeddings: Tensor, targets: Tensor, n_classes: int) -> Tensor:
    totals = embeddings.new_zeros(n_classes, embeddings.shape[1]).index_add(0, targets, embeddings)
    return totals / targets.bincount(minlength=n_classes).clamp(min=1)[:, None]


def top_two_margin(distances: Tensor) -> Tensor:
    """The gap between the two nearest centres, from 0 to 1, after min-max normalisation.

    With two classes that is 1 for every row, so the gap is set against the sum instead.
    """
    if distances.shape[1] == 1:
        return torch.ones_like(distances[:, 0])
    first, second = distances.topk(2, largest=False).values.unbind(dim=1)
    span = first + second if distances.shape[1] == 2 else distances.amax(dim=1) - first
    return (second - first) / span.clamp(min=torch.finfo(span.dtype).tiny)
