"""What a round does with no person: pseudo-label the confident, and set the foreign aside."""

from dataclasses import replace
from typing import Any, Literal

import torch
from torch import Tensor

from handful.errors import InputError
from handful.models import MODELS, Examples, Model
from handful.models.abilities import OpenSetModel, Teacher
from handful.strategies import STRATEGIES, Round, Strategy
from handful.strategies.entropy import entropy


class Rule:
    """Consults the learner's model, or one of its own that it fits to the same labels.

    That is how any rule combines with any asking strategy.
    """

    def __init__(self, model: Model[Any] | None) -> None:
        self.model = model
        self._fitted_to: Examples | None = None

    def view(self, state: Round) -> Round:
        """The round as this rule's model sees it."""
        model = self.model
        if model is None:
            return state

        def fitted() -> Model[Any]:
            if self._fitted_to is not state.examples:
                model.fit(state.pool, state.examples, state.generator.initial_seed())
                self._fitted_to = state.examples
            return model

        return replace(state, fitted_model=fitted)


class PseudoLabelling:
    """Which rows to label with no person, and who labels them.

    Args:
        strategy: Chooses the rows; any strategy will do.
        labeller: "teacher" gives the nearest class centre, and "model" the likeliest class.
        per_class: Whether each class gives the same share of the rows that would get its label.
            Otherwise one ranking serves all, and easy classes crowd out the rest.
        renew: Whether each round's pseudo-labels replace the earlier ones, or add to them.
        max_entropy: Only rows whose predicted entropy, in nats, is below this may be chosen. With
            `entropy_decay` taken off it each round, and `renew`, that is CEAL (Wang et al., 2016).
        model: Chooses and labels in place of the learner's model.
    """

    def __init__(
        self,
        strategy: str | Strategy = "top-two-margin",
        labeller: Literal["teacher", "model"] = "teacher",
        *,
        per_class: bool = True,
        renew: bool = False,
        max_entropy: float | None = None,
        entropy_decay: float = 0.0,
        model: Model[Any] | None = None,
    ) -> None:
        self.strategy = STRATEGIES.create(strategy) if isinstance(strategy, str) else strategy
        self.labeller = labeller
        self.per_class = per_class
        self.renew = renew
        self.max_entropy = max_entropy
        self.entropy_decay = entropy_decay
        self._named_model = model

    def join(self, learners_model: Model[Any], state: Round) -> list[Rule]:
        """Find the models that this needs, bringing only those that the learner lacks."""
        own = self._named_model
        if own is not None:
            self.strategy.check(own)
        elif not _suits(self.strategy, learners_model):
            own = self.strategy.default_model(state.pool)
        self._chooser = Rule(own)
        self._labeller = Rule(None) if self._named_model is None else self._chooser
        labelling_model = self._named_model or learners_model
        if self.labeller == "teacher" and not isinstance(labelling_model, Teacher):
            can_teach = isinstance(own, Teacher)
            self._labeller = self._chooser if can_teach else Rule(MODELS.create("teacher"))
        return list(dict.fromkeys([self._chooser, self._labeller]))

    def label(self, state: Round, rows: Tensor) -> Tensor:
        """Class numbers for `rows`."""
        state = self._labeller.view(state)
        if self.labeller == "model":
            return state.probabilities(rows).argmax(dim=1)
        teacher = state.model(Teacher)  # type: ignore[type-abstract]
        return teacher.centre_distances(state.pool, rows).argmin(dim=1)

    def choose(self, state: Round, n: int, rounds_done: int = 0) -> tuple[Tensor, Tensor]:
        """Up to `n` of the candidates, and their class numbers."""
        if self.max_entropy is not None:
            doubt = entropy(self._chooser.view(state).probabilities(state.candidates))
            sure = doubt < self.max_entropy - self.entropy_decay * rounds_done
            state = replace(state, candidates=state.candidates[sure])
        if (n := min(n, len(state.candidates))) == 0:
            return state.candidates[:0], state.candidates[:0]
        seen = self._chooser.view(state)
        if not self.per_class:
            rows = self.strategy.select(seen, n)
            return rows, self.label(state, rows)
        labels = self.label(state, state.candidates)
        quotas = apportion(labels.bincount(), n)
        chosen = [
            self.strategy.select(replace(seen, candidates=state.candidates[labels == label]), quota)
            for label, quota in enumerate(quotas.tolist())
            if quota
        ]
        return torch.cat(chosen), torch.repeat_interleave(quotas)


class SetAside:
    """Keeps rows whose outlier probability is above `threshold` from questions and pseudo-labels.

    A model of few labels finds nearly everything foreign, so only the strangest `at_most` of the
    candidates can go. They are judged afresh each round, and come back once their class is known.
    """

    def __init__(
        self, threshold: float = 0.8, at_most: float = 0.25, model: Model[Any] | None = None
    ) -> None:
        if model is not None and not isinstance(model, OpenSetModel):
            raise InputError(
                f"{type(model).__name__} gives no outlier probabilities, so it cannot set images "
                "aside. Leave the model out to get one that does."
            )
        self.threshold = threshold
        self.at_most = at_most
        self._named_model: Model[Any] | None = model

    def join(self, learners_model: Model[Any], state: Round) -> list[Rule]:
        own = self._named_model
        if own is None and not isinstance(learners_model, OpenSetModel):
            own = MODELS.create("vnn")
        self._judge = Rule(own)
        return [self._judge]

    def foreign(self, state: Round) -> Tensor:
        judge = self._judge.view(state).model(OpenSetModel)  # type: ignore[type-abstract]
        most = int(self.at_most * len(state.candidates))
        rows = state.candidates[judge.strangeness(state.pool, state.candidates).topk(most).indices]
        return rows[judge.outlier_probabilities(state.pool, rows) > self.threshold]


def apportion(sizes: Tensor, n: int) -> Tensor:
    """Whole shares of `n` in proportion to `sizes`, by largest remainder."""
    shares, remainders = sizes * n // sizes.sum(), sizes * n % sizes.sum()
    shares[remainders.argsort(descending=True, stable=True)[: n - int(shares.sum())]] += 1
    return shares


def _suits(strategy: Strategy, model: Model[Any]) -> bool:
    try:
        strategy.check(model)
    except InputError:
        return False
    return True
