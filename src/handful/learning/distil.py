"""A model to take away: one network that needs neither the pool nor its graph."""

import math
from typing import Any, NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from handful.errors import check_choice
from handful.features.image_pool import ImagePool
from handful.features.pool import Pool
from handful.learning.learner import ActiveLearner
from handful.models.abilities import TorchClassifier
from handful.models.network_model import NetworkModel
from handful.models.student import Student
from handful.models.variational import VariationalModel

METHODS = ("auto", "triplet-al", "open-set")


class Recipe(NamedTuple):
    method: str = "auto"
    network: str | None = None
    """A trunk to train end to end. Without one, a head is trained on the learner's features."""
    epochs: int | None = None
    """Each has the steps of a pass over the whole pool, however few rows a method trains on."""


def check_method(method: str) -> None:
    check_choice("method", method, METHODS)


def distil(learner: ActiveLearner, pool: Pool, recipe: Recipe) -> nn.Sequential:
    """Layers from what `pool.take` gives to logits, in the order of the learner's classes.

    `pool` holds the learner's rows, as its own features or as images.
    """
    check_method(recipe.method)
    train = {"auto": _from_pseudo_labels, "triplet-al": _triplet_al, "open-set": _open_set}
    layers = train[recipe.method](learner, pool, recipe).classifier()
    assert isinstance(layers, nn.Sequential)
    return layers


def teach_student(student: Student, learner: ActiveLearner, pool: Pool, rows: Tensor) -> None:
    """Fit to `rows` of `pool`: to the learner's labels, and elsewhere to its probabilities."""
    examples = learner.examples
    targets = learner.model.probabilities(learner.pool, learner.pool.rows)
    targets[examples.rows] = F.one_hot(examples.targets, examples.n_classes).float()
    student.fit_targets(pool, rows, targets[rows], examples.n_classes, learner.seed)


def _from_pseudo_labels(learner: ActiveLearner, pool: Pool, recipe: Recipe) -> TorchClassifier:
    if isinstance(pool, ImagePool):
        student = Student(network=recipe.network, balanced=True)
    else:
        student = Student(network="mlp", balanced=True, dropout=0.2, rate=2e-3, batch_size=256)
        student.epochs, student.min_steps, student.max_steps = 15, 600, 3_000
    _adapt(student, pool, recipe)
    teach_student(student, learner, pool, pool.rows)
    return student


def _triplet_al(learner: ActiveLearner, pool: Pool, recipe: Recipe) -> TorchClassifier:
    from handful.learning.triplet_al import default_model, triplet_al

    model = default_model(pool, recipe.network)
    _adapt(model.student, pool, recipe)
    _adapt(model.teacher, pool, recipe)
    fitted = triplet_al(pool, learner.answers, model=model, seed=learner.seed).learner.model
    assert isinstance(fitted, TorchClassifier)
    return fitted


def _open_set(learner: ActiveLearner, pool: Pool, recipe: Recipe) -> TorchClassifier:
    """The open-set paper's best variant. As in the paper, it learns from answers alone."""
    model = VariationalModel(network=recipe.network, decoder=True, balanced=True)
    _adapt(model, pool, recipe)
    model.fit(pool, learner.examples, learner.seed)
    return model


def _adapt(model: NetworkModel[Any], pool: Pool, recipe: Recipe) -> None:
    if isinstance(pool, ImagePool):
        model.size = pool.size
        # Large images take too much memory at the usual 128.
        model.batch_size = min(max(128 * 112**2 // pool.size**2, 16), 128)
    if recipe.epochs is not None:
        steps = recipe.epochs * math.ceil(len(pool) / model.batch_size)
        model.epochs, model.min_steps, model.max_steps = recipe.epochs, steps, steps
