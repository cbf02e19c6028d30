"""Look through a project's images by class, source and confidence."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.labels import Source
from handful.project.learning import ProjectLearner
from handful.project.outcome import Outcomes, outcomes
from handful.project.similarity import most_like
from handful.project.standing import Standing
from handful.project.status import doubtful
from handful.project.workspace import Workspace

_MOST_ALIKE = 1000


@dataclass(frozen=True)
class Filter:
    show: Literal["all", "human", "accepted", "auto", "predicted", "skipped", "doubtful"] = "all"
    class_id: int | None = None
    confidence: tuple[float, float] = (0, 1)
    surest_first: bool = False
    like: tuple[int, ...] = ()
    """With examples, the images most like them, in that order."""


class Found(NamedTuple):
    image: int
    class_id: int | None = None
    """For a doubtful label, the class that the model would give in its place."""
    source: Source | None = None
    confidence: float = 0


class Results(NamedTuple):
    total: int
    found: list[Found]
    """The first of them."""


def browse(
    space: Workspace, standing: Standing, learner: ProjectLearner, wanted: Filter, limit: int
) -> Results:
    ids = standing.classes.ids
    if wanted.show == "doubtful":
        doubts = [
            Found(doubt.image, ids.get(doubt.suggestion), Source.HUMAN)
            for doubt in doubtful(space, learner)
            if wanted.class_id in (None, ids.get(doubt.label))
        ]
        return Results(len(doubts), doubts[:limit])

    images = learner.images.ids
    if wanted.like:
        images = np.array(most_like(learner.images, wanted.like, _MOST_ALIKE))
    best = outcomes(space, learner, images)
    places = np.flatnonzero(_matches(wanted, images, best, standing))
    if not wanted.like:
        # People's labels are all equally sure, so among them the latest come first.
        labelled = {image: standing.current[image].action for image in standing.labels}
        when = np.zeros(len(images), np.int64)
        for image, row in learner.images.rows(labelled).items():
            when[row] = labelled[image]
        doubt = -best.confidences if wanted.surest_first else best.confidences
        places = places[np.lexsort((-when[places], doubt[places]))]
    first = places[:limit]
    found = [
        Found(image, ids.get(label) if label else None, source, confidence)
        for image, (label, source, confidence) in zip(
            images[first].tolist(), best.rows(first), strict=True
        )
    ]
    return Results(len(places), found)


def _matches(
    wanted: Filter, images: NDArray[np.int64], best: Outcomes, standing: Standing
) -> NDArray[np.bool_]:
    lowest, highest = wanted.confidence
    matches = (lowest <= best.confidences) & (best.confidences <= highest)
    if wanted.class_id is not None:
        matches &= best.class_ids == wanted.class_id
    if wanted.show in ("accepted", "skipped"):
        so_answered = [e.image for e in standing.current.values() if e.how == wanted.show]
        matches &= np.isin(images, so_answered)
    elif wanted.show != "all":
        matches &= best.are_from(Source(wanted.show))
    return matches
