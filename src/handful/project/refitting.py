"""Keep a fitted model and the next questions ready, so that no request waits for either."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from handful.errors import HandfulError, NotReadyError
from handful.project.background_scan import BackgroundScan
from handful.project.learning import EmbeddedImages, ProjectLearner
from handful.project.project import Project
from handful.project.seats import Seats
from handful.project.standing import Standing

ENOUGH_TO_START = 200
"""Labelling starts when this many images have features, or all of them do."""

_LOOK_EVERY_S = 0.5  # for the scan's progress, and for what other processes have changed
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fit:
    number: int
    """Rises with every fit."""
    learner: ProjectLearner
    labels: dict[int, int]


@dataclass(frozen=True)
class Queue:
    images: list[int]
    """The most useful first."""
    is_all: bool
    """Whether every unanswered image with features is here or with someone."""


class Refitter:
    """A thread that follows the history and the scan. `fit` and `queue` are its latest work."""

    def __init__(
        self, project: Project, scan: BackgroundScan, seats: Seats, standing: Callable[[], Standing]
    ) -> None:
        self._project = project
        self._scan = scan
        self._seats = seats
        self._standing = standing
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="refit", daemon=True)
        self._images: EmbeddedImages | None = None
        self._loaded_at: tuple[int, int | None] | None = None
        self._backbone: object = None
        self._rounds = threading.Condition()
        self._fitted_up_to = -1
        self._queued_for: object = None
        self.page_size = 32
        """Enough is queued for a page of this size at every seat, and one more."""
        self.fit: Fit | None = None
        self.queue = Queue([], is_all=False)
        self.error: Exception | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join(timeout)

    def wake(self) -> None:
        self._wake.set()

    @property
    def is_behind(self) -> bool:
        return self._fitted_up_to < self._standing().revision and self.error is None

    def caught_up(self) -> Fit:
        """Wait for a fit that knows every label given so far."""
        if self.fit is None:
            raise NotReadyError("The first images are not ready yet. Try again in a moment.")
        revision = self._standing().revision
        with self._rounds:
            self._rounds.wait_for(lambda: self._fitted_up_to >= revision or self.error)
        if self._fitted_up_to < revision:
            raise NotReadyError(f"The model cannot be fitted: {self.error}")
        return self.fit

    def _run(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                self._catch_up()
                self.error = None
            except Exception as error:  # shown on the page; labels are saved all the same
                if str(error) != str(self.error):
                    expected = isinstance(error, HandfulError | OSError)
                    _log.error("The model cannot be fitted: %s", error, exc_info=not expected)
                with self._rounds:
                    self.error = error
                    self._rounds.notify_all()
            self._wake.wait(_LOOK_EVERY_S)

    def _catch_up(self) -> None:
        if not self._project.exists or self._project.space.backbone is None:
            return
        self._take_in_features()
        if self._images is None:
            return
        standing, fit = self._standing(), self.fit
        if fit is None or fit.learner.images is not self._images or fit.labels != standing.labels:
            learner = ProjectLearner(self._images, standing.labels)
            learner.suggest(self._images.ids[:1])  # fits it here, and not in a request
            fit = self.fit = Fit(fit.number + 1 if fit else 1, learner, standing.labels)
        with self._rounds:
            self._fitted_up_to = standing.revision
            self._rounds.notify_all()
        pending = self._seats.held() - standing.current.keys()
        wanted = self.page_size * (len(self._seats) + 1)
        situation = fit.number, standing.revision, pending, wanted
        if situation != self._queued_for:
            chosen = _choose(fit, wanted, pending, {*standing.current, *pending})
            self.queue, self._queued_for = Queue(chosen, len(chosen) < wanted), situation

    def _take_in_features(self) -> None:
        """Load the features anew. During a scan that is dear, so wait until they have doubled."""
        space, step = self._project.space, self._scan.step
        moment = space.catalogue.revision(), step.done if step else None
        if moment == self._loaded_at:
            return
        if step and self._loaded_at and self._images and not self.queue.is_all:
            since = step.done - (self._loaded_at[1] or 0)
            if since < len(self._images.ids):
                return
        images = EmbeddedImages.load(space, self._project.device)
        self._loaded_at = moment
        if len(images.ids) < (ENOUGH_TO_START if step and images.missing else 1):
            return
        if not (self._images and space.backbone == self._backbone and _same(images, self._images)):
            self._images, self._backbone = images, space.backbone


def _same(images: EmbeddedImages, others: EmbeddedImages) -> bool:
    return np.array_equal(images.ids, others.ids) and np.array_equal(images.copies, others.copies)


def _choose(fit: Fit, n: int, pending: set[int], exclude: set[int]) -> list[int]:
    """The next questions, taking the model's word for those that people are still looking at.

    Merely leaving those out would have the strategy ask about their nearest neighbours.
    """
    learner = fit.learner
    if believed := learner.suggest(pending):
        learner = ProjectLearner(learner.images, fit.labels | believed)
    return learner.choose(n, exclude)
