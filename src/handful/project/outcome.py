"""The best label that a project has for each image."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from handful.labels import Source
from handful.project.auditing import Auditor, AuditReport
from handful.project.classes import Classes
from handful.project.learning import ProjectLearner
from handful.project.workspace import Workspace

_SOURCES: Final = (None, *Source)
_NO_CLASS = -1


class Outcome(NamedTuple):
    label: str | None
    source: Source | None
    confidence: float


@dataclass(frozen=True)
class Outcomes:
    """Columns, with a row for each image that was asked about: there may be a million."""

    class_ids: NDArray[np.int64]
    confidences: NDArray[np.float32]
    _sources: NDArray[np.int8]
    classes: Classes
    audit: AuditReport | None
    """What stands behind the `auto` labels."""

    def are_from(self, source: Source) -> NDArray[np.bool_]:
        matches: NDArray[np.bool_] = self._sources == _SOURCES.index(source)
        return matches

    def rows(self, which: NDArray[np.int64] | slice = slice(None)) -> list[Outcome]:
        class_ids = self.class_ids[which].tolist()
        names = {i: self.classes.name(i) for i in set(class_ids) - {_NO_CLASS}}
        sources = (_SOURCES[code] for code in self._sources[which].tolist())
        confidences = self.confidences[which].tolist()
        return list(map(Outcome, map(names.get, class_ids), sources, confidences))


def outcomes(
    space: Workspace, learner: ProjectLearner | None, images: Collection[int] | NDArray[np.int64]
) -> Outcomes:
    """For each of `images`: a person's label, or else an audited one, or else the model's guess."""
    wanted = images if isinstance(images, np.ndarray) else np.fromiter(images, np.int64)
    labels, auditor = space.history.labels(), Auditor(space)
    audited = auditor.auto_labels()
    size = space.catalogue.last_image() + 1
    class_ids = np.full(size, _NO_CLASS)
    confidences, sources = np.zeros(size, np.float32), np.zeros(size, np.int8)

    if learner and learner.can_guess:
        guessed = learner.images.ids
        class_ids[guessed], confidences[guessed] = learner.guesses
        sources[guessed] = _SOURCES.index(Source.PREDICTED)
    if audited:
        class_ids[audited.images] = audited.classes
        confidences[audited.images] = audited.confidences
        sources[audited.images] = _SOURCES.index(Source.AUTO)
    answered = list(labels)
    class_ids[answered], confidences[answered] = list(labels.values()), 1
    sources[answered] = _SOURCES.index(Source.HUMAN)

    classes = space.history.classes()
    for absorbed, kept in classes.merged.items():
        class_ids[class_ids == absorbed] = kept
    return Outcomes(
        class_ids[wanted], confidences[wanted], sources[wanted], classes, auditor.report()
    )
