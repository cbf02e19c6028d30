"""The one loop of both papers: set the foreign aside, ask a person, pseudo-label, retrain."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from handful.errors import InputError
from handful.labels import Label
from handful.learning.learner import ActiveLearner
from handful.learning.oracles import Oracle
from handful.learning.pseudo import PseudoLabelling, SetAside
from handful.models import Model
from handful.strategies import Round


@dataclass(frozen=True)
class Plan:
    """What each round does, and when to stop. The loop also stops when nothing is left to do."""

    oracle: Oracle | None = None
    questions: int = 0
    """In each round, chosen by the learner's strategy."""
    pseudo: PseudoLabelling | None = None
    pseudo_labels: int = 0
    """In each round."""
    set_aside: SetAside | None = None
    held_out: Sequence[int] = ()
    """Rows that are never chosen."""
    rounds: int | None = None
    budget: int | None = None
    """The first labels and all questions together, whether or not they were answered."""
    target_accuracy: float | None = None
    """On the learner's validation set, from 0 to 1."""


@dataclass
class Choice:
    """All that a round decided. Applying a run's choices in order restores its labels."""

    asked: list[int] = field(default_factory=list)
    answers: list[Label | None] = field(default_factory=list)
    adopted: list[int] = field(default_factory=list)
    pseudo_labels: list[Label] = field(default_factory=list)
    set_aside: list[int] = field(default_factory=list)


@dataclass
class Turn:
    round: int
    """How many choices the model has learned from."""
    validation_accuracy: float | None = None
    choice: Choice | None = None
    """What comes next; None in the last turn."""
    seconds: dict[str, float] = field(default_factory=dict)


class Loop:
    def __init__(self, learner: ActiveLearner, plan: Plan) -> None:
        self.learner = learner
        self.plan = plan
        self.round = 0
        self.spent = len(learner.answers)
        parts = [part for part in (plan.pseudo, plan.set_aside) if part is not None]
        rules = [
            rule for part in parts for rule in part.join(learner.chosen_model, learner.round())
        ]
        own = [rule.model for rule in rules if rule.model is not None]
        self.models: list[Model[Any]] = [learner.chosen_model, *own]
        for model in own:
            if not isinstance(learner.pool, model.pool_type):
                raise InputError(f"{type(model).__name__} needs a {model.pool_type.__name__}.")

    def run(self) -> Iterator[Turn]:
        """Yield each turn while the learner's model is still the one that made its choice."""
        while True:
            turn = Turn(self.round)
            if self.learner.answers:
                with self.timed(turn, "train"):
                    model = self.learner.model
                with self.timed(turn, "evaluate"):
                    turn.validation_accuracy = self._validation_accuracy(model)
            if not self._is_over(turn):
                choice = self._choose(turn)
                turn.choice = choice if choice.asked or choice.adopted else None
            yield turn
            if turn.choice is None:
                return
            self.apply(turn.choice)

    def apply(self, choice: Choice) -> None:
        pairs = zip(choice.asked, choice.answers, strict=True)
        answered = {row: answer for row, answer in pairs if answer is not None}
        self.learner.teach(list(answered), list(answered.values()))
        if self._has_lapsing_labels:
            self.learner.forget(list(self.learner.pseudo_labels))
        self.learner.adopt(choice.adopted, choice.pseudo_labels)
        self.spent += len(choice.asked)
        self.round += 1

    @contextmanager
    def timed(self, turn: Turn, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if self.learner.pool.device.type == "cuda":
            torch.cuda.synchronize(self.learner.pool.device)
        turn.seconds[stage] = turn.seconds.get(stage, 0) + time.perf_counter() - start

    @property
    def _has_lapsing_labels(self) -> bool:
        """Whether there are pseudo-labels that this round's will replace."""
        return bool(self.plan.pseudo and self.plan.pseudo.renew and self.learner.pseudo_labels)

    def _is_over(self, turn: Turn) -> bool:
        plan, accuracy = self.plan, turn.validation_accuracy
        limits = [(self.round, plan.rounds), (self.spent, plan.budget)]
        return any(
            reached is not None and limit is not None and reached >= limit
            for reached, limit in [*limits, (accuracy, plan.target_accuracy)]
        )

    def _choose(self, turn: Turn) -> Choice:
        plan, learner, choice = self.plan, self.learner, Choice()
        can_judge = learner.examples.n_classes >= 2
        if plan.set_aside and can_judge:
            with self.timed(turn, "set aside"):
                choice.set_aside = plan.set_aside.foreign(self._open_round(plan.held_out)).tolist()
        closed = [*plan.held_out, *choice.set_aside]

        if plan.oracle:
            left = plan.questions if plan.budget is None else plan.budget - self.spent
            with self.timed(turn, "choose questions"):
                choice.asked = self._questions(min(plan.questions, left), closed)
            choice.answers = list(plan.oracle(choice.asked))

        if plan.pseudo and can_judge:
            state = self._open_round([*closed, *choice.asked])
            with self.timed(turn, "train labeller"):
                plan.pseudo.label(state, state.candidates[:1])  # so that training is timed apart
            with self.timed(turn, "choose pseudo-labels"):
                rows, targets = plan.pseudo.choose(state, plan.pseudo_labels, self.round)
            choice.adopted = rows.tolist()
            choice.pseudo_labels = learner.classes_[targets.cpu().numpy()].tolist()
        return choice

    def _open_round(self, closed: Sequence[int]) -> Round:
        """The round, in which a row whose pseudo-label is about to lapse is a candidate again."""
        state = self.learner.round(closed)
        if not self._has_lapsing_labels:
            return state
        lapsing = state.candidates.new_tensor(list(self.learner.pseudo_labels.keys() - set(closed)))
        return replace(state, candidates=torch.cat([state.candidates, lapsing]).sort().values)

    def _questions(self, n: int, closed: Sequence[int]) -> list[int]:
        if not self._has_lapsing_labels:
            return list(self.learner.query(n, closed).tolist())
        state = self._open_round(closed)
        if (n := min(n, len(state.candidates))) == 0:
            return []
        # The model has learned from the lapsing labels, but to a strategy their rows have none.
        taught, given = state.examples, ~state.examples.pseudo
        answers = replace(
            taught,
            rows=taught.rows[given],
            targets=taught.targets[given],
            pseudo=taught.pseudo[given],
        )
        return self.learner.strategy.select(replace(state, examples=answers), n).tolist()

    def _validation_accuracy(self, model: Model[Any]) -> float | None:
        if (validation := self.learner.examples.validation) is None:
            return None
        predicted = model.probabilities(validation.pool, validation.pool.rows).argmax(dim=1)
        return int((predicted == validation.targets).sum()) / len(predicted)


def best_round(validation_accuracies: Sequence[float | None]) -> int:
    """The round that is best on validation: the latest of equals, and so the last with no set."""
    scores = [-1 if accuracy is None else accuracy for accuracy in validation_accuracies]
    return max(range(len(scores)), key=lambda index: (scores[index], index))
