"""Look through a project's images by class, source and confidence."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from handful.labels import Source
from handful.project.history import How
from handful.project.learning import ProjectLearner
from handful.project.outcome import outcomes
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


def browse(
    space: Workspace, standing: Standing, learner: ProjectLearner, wanted: Filter
) -> list[Found]:
    ids = standing.classes.ids
    if wanted.show == "doubtful":
        return [
            Found(doubt.image, ids.get(doubt.suggestion), Source.HUMAN)
            for doubt in doubtful(space, learner)
            if wanted.class_id in (None, ids.get(doubt.label))
        ]

    best = outcomes(space, learner)
    how = {image: entry.how for image, entry in standing.current.items()}

    def describe(image: int) -> Found:
        if outcome := best.get(image):
            return Found(image, ids.get(outcome.label), outcome.source, outcome.confidence)
        return Found(image)

    def is_wanted(found: Found) -> bool:
        return (
            wanted.show in ("all", found.source, how.get(found.image))
            and wanted.class_id in (None, found.class_id)
            and wanted.confidence[0] <= found.confidence <= wanted.confidence[1]
        )

    def place(found: Found) -> tuple[float, int]:
        """People's labels are all equally sure, so among them the latest come first."""
        entry = standing.current.get(found.image)
        when = entry.action if entry and entry.how is not How.SKIPPED else 0
        return -found.confidence if wanted.surest_first else found.confidence, -when

    if wanted.like:
        alike = most_like(learner.images, wanted.like, _MOST_ALIKE)
        return list(filter(is_wanted, map(describe, alike)))
    return sorted(filter(is_wanted, map(describe, learner.images.ids.tolist())), key=place)
