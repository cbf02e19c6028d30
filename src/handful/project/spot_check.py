"""The uniform sample behind the accuracy in `status`.

Every file has a fixed random place in a queue, so the front of the queue is a uniform sample of
the folder however its files come and go. The project remembers how deep the questions have gone.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.project.history import How
from handful.project.learning import EmbeddedImages
from handful.project.workspace import Workspace

_DEPTH = "spot check depth"


class Sample(NamedTuple):
    answered: list[int]
    """An image for each file, so copies weigh as many."""
    skipped: int
    pending: int
    """Drawn but unanswered. Answers behind the first of these do not count yet."""


def questions(
    space: Workspace, images: EmbeddedImages, n: int, exclude: Collection[int] = ()
) -> list[int]:
    """The next images of the sample that nobody has answered unprompted. Show no suggestion."""
    settled = _settled(space)
    chosen: dict[int, None] = {}
    places, queue = _queue(space, images)
    depth = 0
    for depth, image in enumerate(map(int, queue)):  # noqa: B007
        if image not in settled and image not in exclude:
            chosen[image] = None
        if len(chosen) >= n:
            break
    if len(queue) and n > 0:
        with space.store.transaction():
            space.store.set_setting(_DEPTH, max(space.store.setting(_DEPTH, 0), int(places[depth])))
    return list(chosen)[:n]


def sample(space: Workspace, images: EmbeddedImages) -> Sample:
    depth = space.store.setting(_DEPTH)
    if depth is None:
        return Sample([], 0, 0)
    places, queue = _queue(space, images)
    drawn, settled = queue[places <= np.uint64(depth)].tolist(), _settled(space)
    waiting = [position for position, image in enumerate(drawn) if image not in settled]
    counted = drawn[: waiting[0]] if waiting else drawn
    answered = [image for image in counted if settled[image] is How.HUMAN]
    return Sample(answered, len(counted) - len(answered), len({drawn[i] for i in waiting}))


def _settled(space: Workspace) -> dict[int, How]:
    entries = space.history.current().values()
    return {entry.image: entry.how for entry in entries if entry.how is not How.ACCEPTED}


def _queue(
    space: Workspace, images: EmbeddedImages
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Each file's place and image, front first. A place is a hash of content and copy number."""
    row = np.repeat(np.arange(len(images.ids)), images.copies)
    copy = np.arange(len(row)) - (images.copies.cumsum() - images.copies)[row]
    places = _mix(
        _mix((images.keys[row] ^ space.store.setting("salt")).view(np.uint64))
        + copy.view(np.uint64)
    )
    order = places.argsort()
    return places[order], images.ids[row[order]]


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64 (Steele, Lea & Flood, 2014)."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits
