"""Runs a job over many items, on this machine or on a Ray cluster."""

from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec

from handful.errors import ClusterError
from handful.workers.jobs import ThisMachine, Workers


def connect(address: str | None, device: str | None) -> AbstractContextManager[Workers]:
    """The workers of the Ray cluster at `address`, or without one this machine."""
    if address is None:
        return nullcontext(ThisMachine())
    if find_spec("ray") is None:
        raise ClusterError("A cluster needs Ray. Install it with: pip install 'handful[ray]'")
    from handful.workers.cluster import connected

    return connected(address, use_gpus=device != "cpu")
