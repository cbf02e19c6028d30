"""The best label that a project has for each image."""

from typing import NamedTuple

from handful.labels import Source
from handful.project.auditing import Auditor
from handful.project.learning import ProjectLearner
from handful.project.workspace import Workspace


class Outcome(NamedTuple):
    label: str
    source: Source
    confidence: float


def outcomes(space: Workspace, learner: ProjectLearner | None) -> dict[int, Outcome]:
    """By image: a person's label, or else an audited one, or else the model's guess."""
    labels = space.history.labels()
    classes = space.history.classes()
    found: dict[int, Outcome] = {}
    if learner and learner.can_guess:
        guesses = learner.guess()
        names = {class_id: classes.name(class_id) for class_id in learner.class_ids.tolist()}
        for image, class_id, confidence in zip(
            learner.images.ids.tolist(),
            guesses.classes.tolist(),
            guesses.confidences.tolist(),
            strict=True,
        ):
            found[image] = Outcome(names[class_id], Source.PREDICTED, confidence)
    for image, (class_id, confidence) in Auditor(space).auto_labels().items():
        found[image] = Outcome(classes.name(class_id), Source.AUTO, confidence)
    for image, class_id in labels.items():
        found[image] = Outcome(classes.name(class_id), Source.HUMAN, 1.0)
    return found
