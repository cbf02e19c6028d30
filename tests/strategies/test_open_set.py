"""The open-set paper's two rules and its baselines."""

from collections import Counter

import numpy as np
import pytest
import torch
from scipy.stats import entropy

from handful import ActiveLearner
from handful.errors import InputError
from handful.models.ensemble import Ensemble
from handful.strategies import STRATEGIES
from handful.strategies.vaal import Vaal
from handful.strategies.vnn import VnnWeibull

LABELS = np.arange(400) % 4
FEATURES = 4 * np.eye(40)[LABELS] + np.random.default_rng(0).normal(size=(400, 40))
KNOWN = np.flatnonzero(LABELS < 3)[:150]


def taught(strategy, **options):
    learner = ActiveLearner(FEATURES, strategy, device="cpu", **options)
    learner.teach(KNOWN, LABELS[KNOWN])
    return learner


def test_vnn_uncertainty_asks_for_the_lowest_top_probabilities():
    learner = taught("vnn-uncertainty")
    order = learner.predict_proba().max(axis=1).argsort()
    assert learner.query(10).tolist() == [row for row in order if row not in KNOWN][:10]


def test_weibull_takes_the_band_then_below_it_then_above_it():
    learner = taught("vnn-weibull")
    found = learner.outlier_probabilities()[learner.query(400)].tolist()
    band = sorted((p for p in found if 0.5 <= p <= 0.8), reverse=True)
    below = sorted((p for p in found if p < 0.5), reverse=True)
    above = sorted(p for p in found if p > 0.8)
    assert min(map(len, [band, below, above])) > 0
    assert found == pytest.approx(band + below + above, abs=1e-4)


def test_a_ceiling_of_one_is_algorithm_3_and_finds_the_unseen_class():
    learner = taught(VnnWeibull(ceiling=1))
    ids = learner.query(400)
    assert (np.diff(learner.outlier_probabilities()[ids]) <= 1e-4).all()
    assert (LABELS[ids[:30]] == 3).mean() > 0.8


@pytest.mark.parametrize("strategy", [Vaal(max_steps=150), "discriminative"], ids=["vaal", "dal"])
def test_discriminators_ask_for_what_is_unlike_the_labelled_set(strategy):
    assert (LABELS[taught(strategy).query(10)] == 3).mean() >= 0.9  # 40% of the candidates


def test_discriminative_spreads_a_batch_over_two_unseen_groups():
    features = np.repeat(np.eye(40)[:3], [50, 30, 20], axis=0)
    learner = ActiveLearner(features, "discriminative")
    learner.teach(range(10), ["a"] * 10)
    assert set(features[learner.query(2)].argmax(axis=1)) == {1, 2}


def votes(samples):
    return np.array(list(Counter(samples.argmax(axis=1)).values()))


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("mc-dropout", lambda samples: samples.var(axis=0).sum()),
        ("dbal", lambda samples: entropy(samples.mean(axis=0))),
        ("committee", lambda samples: entropy(votes(samples))),
        ("ensemble-varr", lambda samples: 1 - votes(samples).max() / len(samples)),
    ],
)
def test_a_disagreement_matches_its_formula(name, formula):
    samples = torch.randn(7, 30, 4, generator=torch.Generator().manual_seed(0)).softmax(dim=2)
    expected = [formula(samples[:, row].numpy()) for row in range(30)]
    np.testing.assert_allclose(STRATEGIES.create(name).disagreement(samples), expected, atol=1e-4)


def test_among_equal_votes_the_less_certain_row_comes_first():
    samples = torch.tensor([[0.9, 0.1], [0.6, 0.4]]).expand(5, 2, 2)
    assert STRATEGIES.create("committee").disagreement(samples).argmax() == 1


def test_ensemble_members_differ_and_predict_together():
    learner = taught("ensemble-varr", model=Ensemble(members=3, min_steps=60))
    each = learner.model.sampled_probabilities(learner.pool, learner.pool.rows, 5, seed=0)
    assert len(each) == 3
    np.testing.assert_allclose(each.mean(dim=0), learner.predict_proba(), atol=1e-5)
    assert all(len(each[:, row].argmax(dim=1).unique()) > 1 for row in learner.query(5))


@pytest.mark.parametrize(
    ("name", "model", "needed"),
    [
        ("vnn-weibull", "linear", "VariationalModel"),
        ("vnn-uncertainty", "student", "VariationalModel"),
        ("ensemble-varr", "student", "Ensemble"),
        ("mc-dropout", "linear", "Sampler"),
    ],
)
def test_a_model_that_does_not_fit_is_named(name, model, needed):
    with pytest.raises(InputError, match=needed):
        ActiveLearner(FEATURES, name, model=model)
