"""Which of a project's images look alike."""

from collections.abc import Sequence

import torch

from handful.errors import NotReadyError
from handful.features.neighbours import nearest
from handful.project.learning import EmbeddedImages


def most_like(images: EmbeddedImages, examples: Sequence[int], n: int) -> list[int]:
    """The `n` images closest to any of `examples`, closest first, so starting with those."""
    rows = list(images.rows(examples).values())
    if not rows:
        raise NotReadyError("This image has no features yet. Try again when the scan is further.")
    pool = images.pool
    closeness = nearest(pool.unit, pool.unit[rows], 1).cosines[:, 0]
    closest = closeness.topk(min(n, len(pool))).indices.cpu().numpy()
    return [int(image) for image in images.ids[closest]]


def alike_together(images: EmbeddedImages, chosen: Sequence[int]) -> list[int]:
    """A page of images in an order that puts each beside one that looks like it."""
    rows = images.rows(chosen)
    unit = images.pool.unit[list(rows.values())].float()
    closeness = unit @ unit.T
    order = [0] if rows else []
    while len(order) < len(rows):
        closeness[:, order[-1]] = -torch.inf
        order.append(int(closeness[order[-1]].argmax()))
    embedded = list(rows)
    return [embedded[i] for i in order] + [image for image in chosen if image not in rows]
