"""A project while people are labelling it: the scan and the fits go on in the background."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

from handful.errors import InputError, NotReadyError
from handful.project import spot_check, thumbnails
from handful.project.auditing import Auditor, Proposal, Terms
from handful.project.background_scan import BackgroundScan, Step
from handful.project.history import Action, Answer, How
from handful.project.loading import Loader
from handful.project.project import Project
from handful.project.refitting import Refitter
from handful.project.scanning import ScanReport
from handful.project.seats import Seats
from handful.project.similarity import alike_together
from handful.project.standing import Standing
from handful.project.status import Status, status

_RUNNERS_UP = 7
_EARLY_ERRORS_S = 2
_STOPPING_S = 5


class Task(StrEnum):
    LABEL = "label"
    AUDIT = "audit"
    CHECK = "check"
    """The random sample that measures accuracy."""


class Card(NamedTuple):
    """An image as it is put before a person."""

    id: int
    path: str
    copies: int
    likely: list[int]
    """Class ids, the suggestion first. Empty where there is no model, or it must not be seen."""
    confidence: float


class Deal(NamedTuple):
    kept: list[Card]
    dealt: list[Card]
    more: bool
    """Whether asking again soon may bring more."""


class Session:
    """Use it as a context manager. `scan` must be a call of `project.scan`."""

    def __init__(self, project: Project, scan: Callable[[], ScanReport]) -> None:
        self.project = project
        self.seats = Seats()
        self.scan = BackgroundScan(scan, lambda: thumbnails.make_ahead(project.space))
        self.loader = Loader(project, self.scan)
        self.refitter = Refitter(self.loader, self.seats, self.standing)
        project.progress = self.scan.report_progress
        self._standing: Standing | None = None
        self._status: tuple[object, Status] | None = None
        self._status_lock = threading.Lock()

    def __enter__(self) -> Self:
        self.scan.start()
        self.scan.raise_early_error(_EARLY_ERRORS_S)
        self.loader.start()
        self.refitter.start()
        return self

    def __exit__(self, *_: object) -> None:
        for job in self.scan, self.loader, self.refitter:
            job.stop(_STOPPING_S)

    @property
    def step(self) -> Step | None:
        """What remains before the model sees the whole folder; None once it does."""
        if step := self.scan.step:
            return step
        is_loading, fit = self.loader.is_behind, self.refitter.fit
        is_fitting = (fit and fit.learner.images) is not self.loader.images
        busy = is_loading or (is_fitting and self.refitter.error is None)
        return Step("Comparing images", 0, 0) if busy else None

    @cached_property
    def identity(self) -> str:
        """Tells this project from any other that is later served at the same address."""
        salt = self.project.space.store.setting("salt")
        return hashlib.sha256(str(salt).encode()).hexdigest()[:16]

    def standing(self) -> Standing:
        space, known = self.project.space, self._standing
        if known is None or known.revision != space.history.revision():
            known = self._standing = Standing.read(space)
        return known

    def deal(self, seat: str, who: str, task: Task, keep: Sequence[int], n: int) -> Deal:
        """Let a seat keep some images, as far as nobody else has them, and give it `n` more."""
        queue, fit, space = self.refitter.queue, self.refitter.fit, self.project.space

        def draw(held: set[int]) -> list[int]:
            if n == 0 or fit is None:
                return []
            if task is Task.AUDIT:
                return Auditor(space).questions(n, held)
            if task is Task.CHECK:
                return spot_check.questions(space, fit.learner.images, n, held)
            answered = self.standing().current  # after `held`, which an answered image leaves
            free = [image for image in queue.images if image not in held and image not in answered]
            return alike_together(fit.learner.images, free[:n])

        blind = task is not Task.LABEL
        kept, dealt = self.seats.deal(seat, who, keep, draw, urgent=blind)
        self.refitter.wake()
        coming = fit is None or (not blind and (not queue.is_all or bool(self.step)))
        cards = self.cards(kept + dealt, blind)  # together, so that one model suggests for all
        return Deal(
            [card for card in cards if card.id not in dealt],
            [card for card in cards if card.id in dealt],
            more=coming or len(dealt) == n,
        )

    def cards(self, images: Sequence[int], blind: bool = False) -> list[Card]:
        """Of those of `images` that are still in the folder."""
        fit = self.refitter.fit
        rankings = fit.learner.rankings(images, _RUNNERS_UP) if fit and not blind else {}
        cards = []
        for image in images:
            if paths := self.project.space.catalogue.paths(image):
                ranking = rankings.get(image, {})
                confidence = max(ranking.values(), default=0)
                cards.append(Card(image, paths[0], len(paths), list(ranking), confidence))
        return cards

    def record(self, answers: Iterable[Answer], who: str, token: str) -> None:
        """Store answers. A suggestion accepted late does not replace a label given meanwhile."""
        space = self.project.space
        with space.store.transaction():
            labelled = self.standing().labels
            answers = [a for a in answers if a.how is not How.ACCEPTED or a.image not in labelled]
            if not all(space.catalogue.digest(answer.image) for answer in answers):
                raise InputError("The project has no such image. Reload the page.")
            space.history.record(answers, who, token=token)
        self.refitter.wake()

    def undo(self, who: str, token: str) -> tuple[Action, list[int]] | None:
        """Reverse a person's last action, and return it with the images that it answered."""
        history = self.project.space.history
        with self.project.space.store.transaction():
            last = history.last_action(who)
            entries = history.entries(after=last.id - 1) if last else []
            undone = history.undo(who, token)
        self.refitter.wake()
        return undone and (undone, [entry.image for entry in entries if entry.action == undone.id])

    def status(self) -> Status:
        """This takes many fits, so it is made one at a time, and kept until something changes."""
        space = self.project.space
        with self._status_lock:
            fit = self.refitter.caught_up()
            moment = fit.number, space.history.revision(), Auditor(space).report(), self.scan.report
            if self._status is None or self._status[0] != moment:
                self._status = moment, status(space, fit.learner)
            return self._status[1]

    def propose_audit(self, max_error: float) -> Proposal:
        if self.step:
            raise NotReadyError("An audit covers only scanned images. Wait for the scan to end.")
        learner = self.refitter.caught_up().learner
        return Auditor(self.project.space).propose(learner, Terms(max_error))
