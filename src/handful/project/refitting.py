"""Keep a fitted model and the next questions ready, so that no request waits for either."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from handful.errors import NotReadyError
from handful.project.learning import ProjectLearner
from handful.project.loading import Loader
from handful.project.seats import Seats
from handful.project.standing import Standing
from handful.project.worker import Worker

_LOOK_FOR_ERRORS_S = 0.5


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
    """Whether every unanswered image in the pool is here or with someone."""


class Refitter(Worker):
    """Follows the history and the loader. `fit` and `queue` are its latest work."""

    def __init__(self, loader: Loader, seats: Seats, standing: Callable[[], Standing]) -> None:
        super().__init__()
        self._loader = loader
        self._seats = seats
        self._standing = standing
        self._fitted = threading.Condition()
        self._fitted_up_to = -1
        self._queued_for: object = None
        self.page_size = 32
        """Enough is queued for a page of this size at every seat, and one more."""
        self.fit: Fit | None = None
        self.queue = Queue([], is_all=False)

    @property
    def is_behind(self) -> bool:
        return self._fitted_up_to < self._standing().revision and self.error is None

    def caught_up(self) -> Fit:
        """Wait for a fit that knows every label given so far."""
        if self.fit is None:
            raise NotReadyError("The first images are not ready yet. Try again in a moment.")
        revision = self._standing().revision
        with self._fitted:
            while self._fitted_up_to < revision:
                if error := self.error:
                    raise NotReadyError(f"The model cannot be fitted: {error}")
                self._fitted.wait(_LOOK_FOR_ERRORS_S)
        return self.fit

    def catch_up(self) -> None:
        if (images := self._loader.images) is None:
            return
        standing, fit = self._standing(), self.fit
        if fit is None or fit.learner.images is not images or fit.labels != standing.labels:
            learner = ProjectLearner(images, standing.labels)
            learner.suggest(images.ids[:1])  # fits it here, and not in a request
            fit = self.fit = Fit(fit.number + 1 if fit else 1, learner, standing.labels)
        with self._fitted:
            self._fitted_up_to = standing.revision
            self._fitted.notify_all()

        pending = self._seats.held() - standing.current.keys()
        wanted = self.page_size * (len(self._seats) + 1)
        situation = fit.number, standing.revision, pending, wanted
        if situation != self._queued_for:
            chosen = _choose(fit, wanted, pending, {*standing.current, *pending})
            self.queue, self._queued_for = Queue(chosen, len(chosen) < wanted), situation


def _choose(fit: Fit, n: int, pending: set[int], exclude: set[int]) -> list[int]:
    """The next questions, taking the model's word for those that people are still looking at.

    A page is drawn two pages before it is shown, and most suggestions in between get accepted.
    """
    learner = fit.learner
    if believed := learner.suggest(pending):
        learner = ProjectLearner(learner.images, fit.labels | believed)
    return learner.choose(n, exclude)
