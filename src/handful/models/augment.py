"""Augmentation of a whole batch at once, on its device."""

import torch
import torch.nn.functional as F
from torch import Tensor


def augment(images: Tensor, shift: float, flip: bool) -> Tensor:
    """Move each square image by up to `shift` of its side, filling with black, and mirror half."""
    n, _, side, _ = images.shape
    pad = round(shift * side)
    if pad == 0 and not flip:
        return images
    device = images.device
    steps = torch.arange(side, device=device)
    ys, xs = torch.randint(2 * pad + 1, (2, n, 1), device=device) + steps
    if flip:
        xs = torch.where(torch.rand(n, 1, device=device) < 0.5, xs.flip(1), xs)
    padded = F.pad(images, [pad] * 4).permute(0, 2, 3, 1)
    each = torch.arange(n, device=device)
    return padded[each[:, None, None], ys[:, :, None], xs[:, None, :]].permute(0, 3, 1, 2)
