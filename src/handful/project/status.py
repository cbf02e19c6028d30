"""Where a project stands, and whether more labels will help."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from handful.labels import JUNK, Source
from handful.learning import evaluation
from handful.learning.evaluation import Accuracy, CurvePoint, RandomSample
from handful.project import spot_check
from handful.project.advice import advise
from handful.project.auditing import AuditReport
from handful.project.classes import JUNK_ID
from handful.project.history import Entry, How
from handful.project.learning import ProjectLearner, as_class_id
from handful.project.outcome import Outcomes, outcomes
from handful.project.scanning import lost_labels
from handful.project.workspace import Workspace

_SMALLEST_SAMPLE = 20
_DOUBTFUL = 10
"""Odds against a label. Chosen images are hard, so the model mildly doubts many right labels."""


@dataclass(frozen=True)
class ClassCount:
    """Files, by the source of their label."""

    name: str
    human: int
    auto: int
    predicted: int


@dataclass(frozen=True)
class Doubt:
    image: int
    path: str
    label: str
    suggestion: str
    doubt: float
    """The probability of some other class, to a model that never saw the label."""


@dataclass(frozen=True)
class Status:
    """Counts are of files, so identical copies count as many."""

    files: int
    human: int
    auto: int
    predicted: int
    skipped: int
    not_embedded: int
    classes: list[ClassCount]
    accuracy: Accuracy | None
    """Of the model over the whole folder, from random questions alone. Skips count as wrong."""
    random_pending: int
    """Random questions that have been asked but not answered."""
    curve: list[CurvePoint]
    advice: str
    audit: AuditReport | None
    doubtful: list[Doubt]
    problems: dict[str, str]
    """The files that are not used, each with the reason."""
    lost_labels: dict[str, str]
    """The label that each file had before it was replaced, since the last scan."""


def status(space: Workspace, learner: ProjectLearner) -> Status:
    present, answers = space.catalogue.images(), space.history.current()
    best = outcomes(space, learner, present.ids)
    counts = _class_counts(best, present.copies)
    skipped = [entry.image for entry in answers.values() if entry.how is How.SKIPPED]
    drawn = spot_check.sample(space, learner.images)
    accuracy, curve = None, []
    if learner.can_guess:
        sample = _usable(drawn, learner)
        accuracy = evaluation.accuracy(learner.learner, sample) if sample else None
        curve = evaluation.earlier_points(learner.learner, _order(answers, learner), sample)
        today = accuracy.estimate if accuracy else None
        curve.append(CurvePoint(len(learner.learner.answers), 1.0, today))
    audit = best.audit
    total = int(present.copies.sum()) + len(space.catalogue.unhashed())
    human = sum(count.human for count in counts)
    return Status(
        files=total,
        human=human,
        auto=sum(count.auto for count in counts),
        predicted=sum(count.predicted for count in counts),
        skipped=int(present.copies[np.isin(present.ids, skipped)].sum()),
        not_embedded=max(total - int(learner.images.copies.sum()), 0),
        classes=counts,
        accuracy=accuracy,
        random_pending=drawn.pending,
        curve=curve,
        advice=advise({count.name: count.human for count in counts}, total - human, curve, audit),
        audit=audit,
        doubtful=doubtful(space, learner),
        lost_labels=lost_labels(space),
        problems=space.catalogue.problems(),
    )


def doubtful(space: Workspace, learner: ProjectLearner) -> list[Doubt]:
    """People's labels that the other labels speak against, the most doubtful first.

    One that a person has confirmed is not doubted.
    """
    classes, found, confirmed = space.history.classes(), [], space.history.confirmed()
    for row, opinion in evaluation.doubts(learner.learner).items():
        image = int(learner.images.ids[row])
        is_doubted = opinion.confidence > _DOUBTFUL * opinion.support and image not in confirmed
        if is_doubted and (paths := space.catalogue.paths(image)):
            label = classes.name(as_class_id(learner.learner.answers[row]))
            suggestion = classes.name(as_class_id(opinion.label))
            found.append(Doubt(image, paths[0], label, suggestion, 1 - opinion.support))
    return found


def _class_counts(best: Outcomes, copies: NDArray[np.int64]) -> list[ClassCount]:
    names = best.classes.names | ({JUNK_ID: JUNK} if JUNK_ID in best.class_ids else {})
    tallies = [
        np.bincount(best.class_ids[rows], copies[rows], max(names, default=0) + 1)
        for rows in map(best.are_from, Source)
    ]
    return [ClassCount(name, *(int(tally[i]) for tally in tallies)) for i, name in names.items()]


def _usable(drawn: spot_check.Sample, learner: ProjectLearner) -> RandomSample | None:
    rows = learner.images.rows(drawn.answered)
    # A learner that is a moment behind the history lacks the latest answers.
    answered = [rows[image] for image in drawn.answered if rows[image] in learner.learner.answers]
    enough = len(answered) + drawn.skipped >= _SMALLEST_SAMPLE
    return RandomSample(answered, drawn.skipped) if enough else None


def _order(answers: dict[int, Entry], learner: ProjectLearner) -> list[int]:
    """The taught rows by time. One action's are shuffled, since imports come sorted by class."""
    entries = random.Random(0).sample(list(answers.values()), len(answers))
    rows = learner.images.rows(entry.image for entry in sorted(entries, key=lambda e: e.action))
    return [row for row in rows.values() if row in learner.learner.answers]
