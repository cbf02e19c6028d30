"""Who is labelling now, and which images each of them has been given."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

LEASE_S = 90
"""Longer than the minute that a browser may leave between a hidden tab's calls."""


@dataclass
class _Seat:
    who: str
    images: list[int]
    seen: float
    urgent: bool = False


class Seats:
    """A seat is one open page. Its images are nobody else's until it leaves or falls silent."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._seats: dict[str, _Seat] = {}
        self._lock = threading.RLock()

    def renew(self, seat: str, who: str, keep: bool) -> int:
        """Note that a seat is still taken, and return how many images it now holds."""
        with self._lock:
            found = self._taken().get(seat) if keep else None
            images, urgent = (found.images, found.urgent) if found else ([], False)
            self._seats[seat] = _Seat(who, images, self._clock(), urgent)
            return len(images)

    def deal(
        self,
        seat: str,
        who: str,
        keep: Iterable[int],
        draw: Callable[[set[int]], list[int]],
        urgent: bool = False,
    ) -> tuple[list[int], list[int]]:
        """Give a seat those of `keep` that no other holds, and what `draw` adds. Returns both.

        `draw` is told which images are held, and no other seat is served in between. An `urgent`
        seat yields only to other urgent ones: a random sample cannot do without any of its images.
        """
        with self._lock:
            rivals = [other for name, other in self._taken().items() if name != seat]
            theirs = {i for other in rivals if other.urgent or not urgent for i in other.images}
            kept = [image for image in dict.fromkeys(keep) if image not in theirs]
            drawn = draw(theirs | set(kept))
            self._seats[seat] = _Seat(who, kept + drawn, self._clock(), urgent)
            return kept, drawn

    def leave(self, seat: str) -> None:
        with self._lock:
            self._seats.pop(seat, None)

    def held(self) -> set[int]:
        return {image for seat in self._taken().values() for image in seat.images}

    def people(self, besides: str) -> list[str]:
        """The names at every seat but one."""
        return sorted({s.who for seat, s in self._taken().items() if seat != besides and s.who})

    def __len__(self) -> int:
        return len(self._taken())

    def _taken(self) -> dict[str, _Seat]:
        with self._lock:
            oldest = self._clock() - LEASE_S
            self._seats = {name: seat for name, seat in self._seats.items() if seat.seen >= oldest}
            return dict(self._seats)
