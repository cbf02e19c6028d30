"""Where tensors live."""

import torch

from handful.errors import InputError


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The device asked for, or else a CUDA GPU where there is one."""
    if device is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"The device {str(device)!r} cannot be used; try 'cpu'.") from error
