"""The loop that the page, the command line and the experiment runner all drive."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from handful.errors import InputError, NotReadyError
from handful.features.blocks import block_rows
from handful.features.pool import FeaturePool, Pool
from handful.labels import Label
from handful.learning import answers
from handful.learning.audit import MAX_QUESTIONS
from handful.learning.autolabel import Ask, AutoLabels, autolabel
from handful.models import MODELS, Examples, Model
from handful.models.abilities import OpenSetModel
from handful.models.base import Validation
from handful.models.estimator import check_estimator
from handful.strategies import STRATEGIES, Round, Strategy
from handful.strategies.cold_start import typical_rows


class ActiveLearner:
    """Chooses what to label, learns from the answers, and labels the rest.

    Args:
        features: An (n, d) array or tensor, or a `Pool`. Its row numbers are the ids.
        strategy: A strategy's name, or a `Strategy`.
        seed: The same seed and the same answers give the same questions.
        model: A model's name, a `Model`, or a scikit-learn classifier to serve as the head.
            By default the strategy brings its own.
        validation: Inputs and labels from outside the pool, for models that stop early.
        device: By default a CUDA GPU where there is one.
    """

    def __init__(
        self,
        features: Any,
        strategy: str | Strategy = "auto",
        seed: int = 0,
        *,
        model: Any = None,
        validation: tuple[Any, Any] | None = None,
        device: str | torch.device | None = None,
    ) -> None:
        self.strategy = STRATEGIES.create(strategy) if isinstance(strategy, str) else strategy
        self.seed = seed
        self.pool = features if isinstance(features, Pool) else FeaturePool(features, device)
        self._model = self._choose_model(model)
        self._validation = validation
        self._answers: dict[int, Label] = {}
        self._pseudo_labels: dict[int, Label] = {}
        self._audits_tried = 0
        self._examples: Examples | None = None
        self._is_fitted = False

    @property
    def answers(self) -> Mapping[int, Label]:
        """The labels taught so far, by id."""
        return MappingProxyType(self._answers)

    @property
    def pseudo_labels(self) -> Mapping[int, Label]:
        """The labels adopted from a model so far, by id."""
        return MappingProxyType(self._pseudo_labels)

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes seen so far, sorted, with `JUNK` last once it has been taught."""
        return answers.label_array(self._classes())

    @property
    def examples(self) -> Examples:
        """What the model learns from."""
        if self._examples is None:
            self._examples = answers.make_examples(
                self._answers, self._pseudo_labels, self.pool.device, self._encoded_validation()
            )
        return self._examples

    @property
    def chosen_model(self) -> Model[Any]:
        """The model as it stands, which may not have seen the current labels."""
        return self._model

    @property
    def model(self) -> Model[Any]:
        """The model, fitted to the current labels."""
        if not self._answers:
            raise NotReadyError("There are no labels yet. Teach a few first.")
        if not self._is_fitted:
            self._model.fit(self.pool, self.examples, self._round_seed())
            self._is_fitted = True
        return self._model

    def query(self, n: int = 1, exclude: Any = ()) -> NDArray[np.int64]:
        """The ids of up to `n` unlabelled rows, most useful first. It reserves nothing."""
        answers.check_batch_size(n)
        state = self.round(exclude)
        n = min(int(n), len(state.candidates))
        if n == 0:
            return np.empty(0, dtype=np.int64)
        ready = state.examples.n_classes >= self.strategy.classes_needed
        select: Callable[[Round, int], Tensor] = self.strategy.select if ready else typical_rows
        return select(state, n).cpu().numpy()

    def teach(self, ids: Any, labels: Any) -> None:
        """Give answers for any rows. A later answer replaces an earlier one."""
        given = answers.paired(ids, labels, len(self.pool))
        self._set(self._answers | given, self._pseudo_labels)

    def adopt(self, ids: Any, labels: Any) -> None:
        """Train on a model's labels for some rows, and stop asking about them. Answers win."""
        given = answers.paired(ids, labels, len(self.pool))
        self._set(self._answers, self._pseudo_labels | given)

    def forget(self, ids: Any) -> None:
        """Take back the answers or pseudo-labels of some rows."""
        for row in answers.as_rows(ids, len(self.pool)):
            self._answers.pop(row, None)
            self._pseudo_labels.pop(row, None)
        self._changed()

    def extend(self, more_features: Any) -> NDArray[np.int64]:
        """Add rows to the pool, numbered on from the last, and return their ids."""
        before = len(self.pool)
        self.pool = self.pool.extended(more_features)
        self._changed()
        return np.arange(before, len(self.pool))

    def predict_proba(self, features: Any = None) -> NDArray[np.float32]:
        """Probabilities in the order of `classes_`, for new features or else for the pool."""
        pool = self._pool_of(features)
        return self.model.probabilities(pool, pool.rows).cpu().numpy()

    def predict(self, features: Any = None) -> NDArray[Any]:
        """The likeliest labels, for new features or else for the pool."""
        pool = self._pool_of(features)
        labels: NDArray[Any] = self.classes_[self._likeliest(pool, pool.rows)[0]]
        return labels

    def outlier_probabilities(self, features: Any = None) -> NDArray[np.float32]:
        """From 0 to 1, how unlike every known class each new row or else each pool row is."""
        model = self.model
        if not isinstance(model, OpenSetModel):
            raise InputError(
                f"{type(model).__name__} gives no outlier probabilities. "
                "Use the strategy 'vnn-weibull', or the model 'vnn'."
            )
        pool = self._pool_of(features)
        return model.outlier_probabilities(pool, pool.rows).cpu().numpy()

    def autolabel(
        self,
        ask: Ask,
        max_error: float = 0.05,
        *,
        max_questions: int = MAX_QUESTIONS,
        method: str = "auto",
    ) -> AutoLabels:
        """Label as many unanswered rows as an audit shows to be at most `max_error` wrong.

        Args:
            ask: Given ids, returns their labels. None counts as an error. Answers are taught.
            max_error: The share of the returned labels that may be wrong.
            max_questions: The most ids that `ask` is given in all.
            method: "auto" labels by this learner's model, and "triplet-al" by Triplet AL.
        """
        earlier_tries = self._audits_tried

        def ask_and_count(ids: NDArray[np.int64]) -> Any:
            self._audits_tried = earlier_tries + 1
            return ask(ids)

        return autolabel(self, ask_and_count, max_error, max_questions, method, earlier_tries)

    def likeliest(self, ids: Any = None) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """For some rows or all, the likeliest class's place in `classes_`, and its probability."""
        return self._likeliest(self.pool, self.pool.rows if ids is None else self._rows(ids))

    def round(self, exclude: Any = ()) -> Round:
        """What a strategy may see now."""
        is_open = torch.ones(len(self.pool), dtype=torch.bool, device=self.pool.device)
        is_open[self.examples.rows] = False
        is_open[self._rows(exclude)] = False
        generator = torch.Generator().manual_seed(self._round_seed())
        return Round(
            self.pool, self.examples, is_open.nonzero()[:, 0], generator, lambda: self.model
        )

    def _likeliest(self, pool: Pool, rows: Tensor) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        model = self.model
        blocks = rows.split(16 * block_rows(self.examples.n_classes))
        best = [model.probabilities(pool, block).max(dim=1) for block in blocks]
        return (
            torch.cat([block.indices for block in best]).cpu().numpy(),
            torch.cat([block.values for block in best]).cpu().numpy(),
        )

    def _pool_of(self, features: Any) -> Pool:
        return self.pool if features is None else self.pool.like(features)

    def _rows(self, ids: Any) -> Tensor:
        rows = answers.as_rows(ids, len(self.pool))
        return torch.tensor(rows, dtype=torch.long, device=self.pool.device)

    def _choose_model(self, choice: Any) -> Model[Any]:
        model: Model[Any]
        if choice is None:
            model = self.strategy.default_model(self.pool)
        elif isinstance(choice, str | Model):
            model = MODELS.create(choice) if isinstance(choice, str) else choice
        else:
            check_estimator(choice)
            model = self.strategy.model_around(choice)
        self.strategy.check(model)
        if not isinstance(self.pool, model.pool_type):
            raise InputError(
                f"{type(model).__name__} works on a {model.pool_type.__name__}, "
                f"not on a {type(self.pool).__name__}."
            )
        return model

    def _set(self, taught: dict[int, Label], adopted: dict[int, Label]) -> None:
        adopted = {row: label for row, label in adopted.items() if row not in taught}
        answers.ordered_classes([*taught.values(), *adopted.values()])  # refuses mixed types
        self._answers, self._pseudo_labels = taught, adopted
        self._changed()

    def _changed(self) -> None:
        self._examples = None
        self._is_fitted = False

    def _classes(self) -> list[Label]:
        return answers.ordered_classes([*self._answers.values(), *self._pseudo_labels.values()])

    def _encoded_validation(self) -> Validation | None:
        if self._validation is None:
            return None
        inputs, labels = self._validation
        known = map(answers.as_label, answers.as_list(labels))
        return Validation(
            self.pool.like(inputs), answers.encode(known, self._classes(), self.pool.device)
        )

    def _round_seed(self) -> int:
        entropy = [self.seed % 2**64, len(self._answers), len(self._pseudo_labels)]
        return int(np.random.SeedSequence(entropy).generate_state(1)[0])
