"""What every registered strategy promises, with the model that it brings."""

import numpy as np
import pytest
import torch

from handful import JUNK, ActiveLearner
from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.features.pool import FeaturePool
from handful.models import trainer
from handful.models.abilities import Sampler
from handful.models.network_model import NetworkModel
from handful.models.student import Student
from handful.strategies import STRATEGIES

pytestmark = pytest.mark.parametrize("name", STRATEGIES.names())

ROWS = 60
LABELS = np.arange(ROWS) % 3
FEATURES = 3 * np.eye(40)[LABELS] + np.random.default_rng(0).normal(size=(ROWS, 40))


@pytest.fixture(autouse=True)
def _train_briefly(monkeypatch):
    """The contract is about ids, so it must hold however little a network has learnt."""
    monkeypatch.setattr(trainer.Training, "steps_per_epoch", lambda self, n_rows: 1)
    check_settings = trainer.Training.__post_init__

    def shortened(self):
        self.epochs, self.batch_size, self.pretrained = 2, 4, False
        check_settings(self)

    monkeypatch.setattr(trainer.Training, "__post_init__", shortened)


def taught(name, ids, labels=None, features=FEATURES, seed=0):
    learner = ActiveLearner(features, name, seed)
    learner.teach(ids, LABELS[list(ids)] if labels is None else labels)
    return learner


def ask(learner, n, exclude=()):
    """Query, and check that the batch is as full as it can be, of distinct open rows."""
    ids = learner.query(n, exclude=exclude)
    open_rows = set(range(len(learner.pool))) - set(learner.answers) - set(exclude)
    assert ids.dtype == np.int64
    assert len(ids) == len(set(ids)) == min(n, len(open_rows))
    assert set(ids) <= open_rows
    return ids.tolist()


def test_a_batch_is_distinct_unlabelled_ids_and_leaves_out_the_excluded(name):
    learner = taught(name, range(12))
    ask(learner, 7, exclude=ask(learner, 7))
    ask(learner, 1)
    assert ask(learner, 5, exclude=range(ROWS - 1)) == [ROWS - 1]


def test_a_pool_large_enough_for_half_precision_works_too(name, monkeypatch):
    monkeypatch.setattr("handful.features.blocks._HALF_PRECISION_FROM", 0)
    learner = taught(name, range(12))
    assert learner.pool.unit.dtype == torch.float16
    ask(learner, 7)
    assert learner.predict_proba(FEATURES[:3]).sum(axis=1) == pytest.approx(1)


def test_the_same_seed_gives_the_same_batch_whatever_the_global_state(name):
    torch.manual_seed(1)
    learner = taught(name, range(12), seed=5)
    first = ask(learner, 9)
    assert ask(learner, 9) == first

    state = torch.manual_seed(2).get_state()
    assert ask(taught(name, range(11, -1, -1), seed=5), 9) == first
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize(
    "labels",
    [[], ["a"], ["a"] * 4, ["a", "b"], ["a", "b"] * 3, [JUNK] * 2, ["a", JUNK], ["a", "b", JUNK]],
    ids=["none", "one", "one class", "no triplet", "two classes", "junk", "a, junk", "a, b, junk"],
)
def test_it_asks_from_the_first_few_labels(name, labels):
    learner = taught(name, range(len(labels)), labels)
    ask(learner, 6)
    if labels:
        np.testing.assert_allclose(learner.predict_proba().sum(axis=1), 1, atol=1e-4)


def test_a_class_may_come_late(name):
    learner = taught(name, range(8), ["b", "c"] * 4)
    learner.teach(ask(learner, 1), ["a"])
    ask(learner, 5)
    assert learner.predict_proba().shape == (ROWS, 3)


def test_a_batch_may_be_larger_than_the_pool(name):
    ask(taught(name, range(6)), 1000)
    ask(ActiveLearner(FEATURES[:3], name), 1000)
    ask(ActiveLearner(FEATURES[:1], name), 1000)


def test_an_empty_pool_gives_an_empty_batch(name):
    assert ask(ActiveLearner(FEATURES[:0], name), 5) == []
    assert ask(taught(name, range(ROWS)), 5) == []


@pytest.mark.parametrize("distinct", [1, 3])
def test_identical_rows_are_at_zero_distance_and_break_nothing(name, distinct):
    features = np.tile(FEATURES[:distinct].round(), (ROWS // distinct, 1))
    ask(ActiveLearner(features, name), 10)
    learner = taught(name, range(6), features=features)
    ask(learner, 20)
    assert np.isfinite(learner.predict_proba()).all()


def test_one_column_is_enough(name):
    ask(taught(name, range(6), features=FEATURES[:, :1]), 5)


def test_nan_is_refused_by_row(name):
    features = FEATURES.copy()
    features[17, 3] = np.nan
    with pytest.raises(InputError, match="row 17"):
        ActiveLearner(features, name)


def test_a_network_without_dropout_is_used_or_refused_by_name(name):
    strategy, model = STRATEGIES.create(name), Student(dropout=0)
    if isinstance(model, strategy.needs) and strategy.needs is not Sampler:
        learner = ActiveLearner(FEATURES, strategy, model=model)
        learner.teach(range(6), LABELS[:6])
        ask(learner, 5)
    else:
        with pytest.raises(InputError, match=r"no dropout|Student is not"):
            ActiveLearner(FEATURES, strategy, model=model)


def test_a_class_with_a_tail_of_two_points_is_no_trouble(name):
    ask(taught(name, range(42), ["a"] * 40 + ["b"] * 2), 5)


def test_on_images_it_asks_or_names_the_mismatch(name, monkeypatch):
    monkeypatch.setattr(NetworkModel, "network_name", lambda self, on_images: _tiny(on_images))
    pool = ImagePool(np.random.default_rng(0).integers(256, size=(18, 32, 32, 3), dtype=np.uint8))
    if STRATEGIES.create(name).default_model(pool).pool_type is FeaturePool:
        with pytest.raises(InputError, match="FeaturePool"):
            ActiveLearner(pool, name)
        return
    learner = ActiveLearner(pool, name)
    learner.teach(ask(learner, 1), ["a"])
    learner.teach(ask(learner, 4), ["a", "b", "c", "b"])
    ask(learner, 4)  # 5 labelled rows and 13 open ones each end in a batch of one


def _tiny(on_images):
    """A residual network with batch norm."""
    return "test_resnet" if on_images else "mlp"
