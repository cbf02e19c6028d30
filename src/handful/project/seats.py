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


class Seats:
    """A seat is one open page. Its images are nobody else's until it leaves or falls silent."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._seats: dict[str, _Seat] = {}
        self._lock = threading.RLock()

    def renew(self, seat: str, who: str) -> int:
        """Note that a seat is still taken, and return how many images it holds."""
        with self._lock:
            found = self._taken().get(seat)
            self._seats[seat] = _Seat(who, found.images if found else [], self._clock())
            return len(self._seats[seat].images)

    def deal(
        self, seat: str, who: str, keep: Iterable[int], draw: Callable[[set[int]], list[int]]
    ) -> tuple[list[int], list[int]]:
        """Give a seat those of `keep` that no other holds, and what `draw` adds. Returns both.

        `draw` is told which images are held. No other seat is served in between.
        """
        with self._lock:
            others = {i for s, other in self._taken().items() if s != seat for i in other.images}
            kept = [image for image in dict.fromkeys(keep) if image not in others]
            drawn = draw(others | set(kept))
            self._seats[seat] = _Seat(who, kept + drawn, self._clock())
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
