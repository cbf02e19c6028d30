"""Triplet AL (Sundriyal, 2020): more training data with no person in the loop."""

import copy
import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.features.pool import FeaturePool, Pool
from handful.labels import Label
from handful.learning.learner import ActiveLearner
from handful.learning.loop import Loop, Plan, Turn, best_round
from handful.learning.pseudo import PseudoLabelling
from handful.models import Model
from handful.models.student import Student
from handful.models.student_teacher import StudentAndTeacher
from handful.models.teacher import TripletTeacher

UNLABELLED = -1


class Outcome(NamedTuple):
    learner: ActiveLearner
    """As it was in the best round, with its model fitted."""
    round: int
    turns: list[Turn]


def default_model(pool: Pool, network: str | None = None) -> StudentAndTeacher:
    """The student and teacher for users' data; `network` names the student's trunk."""
    on_features = isinstance(pool, FeaturePool)
    return StudentAndTeacher(
        Student(
            network=network, balanced=True, answer_share=0.5, max_steps=600 if on_features else None
        ),
        TripletTeacher(answer_share=0.8, max_steps=300 if on_features else None),
        smoothed=True,
    )


def triplet_al(
    pool: Pool,
    labels: Mapping[int, Label],
    *,
    rounds: int = 3,
    share: float = 1.0,
    rule: PseudoLabelling | None = None,
    model: str | Model[Any] | None = None,
    validation: tuple[Any, Any] | None = None,
    seed: int = 0,
) -> Outcome:
    """Pseudo-label `share` of the unlabelled rows in equal parts, and retrain after each."""
    if not isinstance(rounds, numbers.Integral) or rounds < 0:
        raise InputError(f"rounds must be a whole number from 0, not {rounds!r}.")
    if not isinstance(share, numbers.Real) or not 0 < share <= 1:
        raise InputError(f"share must be above 0 and at most 1, not {share!r}.")
    if not labels:
        raise InputError("Triplet AL needs some labels to start from, but every row is unlabelled.")
    model = model or default_model(pool)
    learner = ActiveLearner(pool, "random", seed, model=model, validation=validation)
    learner.teach(list(labels), list(labels.values()))
    each_round = math.ceil(share * (len(pool) - len(labels)) / max(rounds, 1))
    plan = Plan(pseudo=rule or PseudoLabelling(), pseudo_labels=each_round, rounds=rounds)
    turns: list[Turn] = []
    best, kept = 0, learner
    for turn in Loop(learner, plan).run():
        turns.append(turn)
        best = best_round([each.validation_accuracy for each in turns])
        if best == turn.round and validation is not None:
            kept = copy.deepcopy(learner, {id(pool): pool})
    return Outcome(kept, best, turns)


class TripletALClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A semi-supervised classifier: a triplet teacher pseudo-labels the rows whose y is -1.

    X is an (n, d) array of features, or an `ImagePool` to train networks on images.

    Args:
        rounds: Of pseudo-labelling and retraining. 0 trains on the given labels alone.
        share: Of the unlabelled rows, pseudo-labelled over all rounds together.
        strategy: Chooses each round's rows; any strategy's name.
        per_class: Whether each class gives the same share of its rows. Not so in the thesis.
        model: A model's name or a `Model`; by default a student and a teacher.
        random_state: As in scikit-learn.
        device: By default a CUDA GPU where there is one.

    Attributes:
        classes_: The labels, sorted.
        transduction_: The labels that the final model trained on; -1 where it had none.
        labeled_iter_: The round that labelled each row: 0 for a given label, -1 for never.
        n_iter_: The rounds that were run.
        best_round_: The round whose model predicts: the best on validation, or else the last.
        validation_scores_: Accuracy on `X_val` in each round from 0; empty without it.
        model_: The fitted model.
    """

    def __init__(
        self,
        rounds: int = 3,
        *,
        share: float = 1.0,
        strategy: str = "top-two-margin",
        per_class: bool = True,
        model: str | Model[Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        device: str | None = None,
    ) -> None:
        self.rounds = rounds
        self.share = share
        self.strategy = strategy
        self.per_class = per_class
        self.model = model
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any, *, X_val: Any = None, y_val: Any = None) -> Self:  # noqa: N803
        """With string classes, give `y` as a list or an object array, so that -1 stays a number."""
        if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
            y = np.array(y, dtype=object)
        if isinstance(X, ImagePool):
            pool: Pool = X
            y = column_or_1d(y, warn=True)
            check_consistent_length(range(len(X)), y)
        else:
            X, y = validate_data(self, X, y)
            pool = FeaturePool(X, self.device)
        if y.dtype.kind == "U" and (y == str(UNLABELLED)).any():
            raise InputError(
                "y holds the text '-1'. Give an array of dtype object, with the number."
            )
        known = np.flatnonzero(y != UNLABELLED)
        given = np.array(y[known].tolist()) if y.dtype == object else y[known]
        check_classification_targets(given)
        classes, targets = np.unique(given, return_inverse=True)
        self.classes_ = (
            classes.astype(object) if y.dtype == object and given.dtype.kind == "U" else classes
        )

        outcome = triplet_al(
            pool,
            dict(zip(known.tolist(), targets.tolist(), strict=True)),
            rounds=self.rounds,
            share=self.share,
            rule=PseudoLabelling(self.strategy, per_class=self.per_class),
            model=copy.deepcopy(self.model),
            validation=self._validation(pool, X_val, y_val),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        self._learner, self.model_ = outcome.learner, outcome.learner.model
        self.best_round_, self.n_iter_ = outcome.round, len(outcome.turns) - 1
        scores = [turn.validation_accuracy for turn in outcome.turns]
        self.validation_scores_ = np.array([score for score in scores if score is not None])
        self.transduction_, self.labeled_iter_ = y.copy(), np.where(y == UNLABELLED, -1, 0)
        for turn in outcome.turns[: outcome.round]:
            assert turn.choice is not None
            self.transduction_[turn.choice.adopted] = self.classes_[
                np.array(turn.choice.pseudo_labels)
            ]
            self.labeled_iter_[turn.choice.adopted] = turn.round + 1
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self)
        inputs = self._checked(self._learner.pool, X)
        probabilities = self._learner.predict_proba(inputs).astype(np.float64)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def _checked(self, pool: Pool, inputs: Any) -> Any:
        return inputs if isinstance(pool, ImagePool) else validate_data(self, inputs, reset=False)

    def _validation(self, pool: Pool, inputs: Any, labels: Any) -> tuple[Any, Any] | None:
        if inputs is None and labels is None:
            return None
        if inputs is None or labels is None or len(inputs) != len(labels):
            raise InputError("Give both X_val and y_val, with one label for each row.")
        number = {label: index for index, label in enumerate(self.classes_.tolist())}
        return self._checked(pool, inputs), [
            number.get(x, -1) for x in column_or_1d(labels).tolist()
        ]
