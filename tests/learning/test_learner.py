import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits, make_circles
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC
from synthetic import blobs

from handful import JUNK, ActiveLearner
from handful.errors import InputError, NotReadyError

X, Y = blobs(600, classes=6)


def run(features, labels, rounds=3, batch=10, **options):
    learner = ActiveLearner(features, **options)
    for _ in range(rounds):
        ids = learner.query(batch)
        learner.teach(ids, [labels[i] for i in ids])
    return learner


def test_auto_labels_real_digits_far_better_than_random_does():
    digits, truth = load_digits(return_X_y=True)
    auto, random = (run(digits[300:], truth[300:], strategy=s) for s in ("auto", "random"))
    assert (auto.predict() == truth[300:]).mean() > 0.9
    assert (auto.predict(digits[:300]) == truth[:300]).mean() > 0.85
    assert (random.predict() == truth[300:]).mean() < 0.8


def test_few_columns_keep_the_distance_from_the_centre():
    rings, ring = make_circles(600, noise=0.03, factor=0.4, random_state=0)
    assert (run(rings, ring).predict() == ring).mean() > 0.95
    line = np.linspace(0, 1, 300)
    assert (run(line[:, None], (line > 0.8) * 1).predict() == (line > 0.8)).mean() > 0.9


@pytest.mark.parametrize("given", [torch.tensor(X), X.tolist(), X.astype("f8"), X.T.copy().T])
def test_any_array_or_tensor_gives_the_same_questions(given):
    assert ActiveLearner(given).query(8).tolist() == ActiveLearner(X).query(8).tolist()


def test_labels_keep_their_type_and_junk_comes_last():
    learner = ActiveLearner(X)
    learner.teach([0, 1, 2], [10, JUNK, 2])
    assert learner.classes_.tolist() == [2, 10, JUNK]
    assert learner.predict()[6:9].tolist() == [10, JUNK, 2]
    assert learner.predict()[7] is JUNK
    probabilities = learner.predict_proba(X[:20])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert learner.classes_[probabilities.argmax(axis=1)].tolist() == list(learner.predict(X[:20]))


def test_forgetting_restores_the_learner_exactly():
    learner = run(X, Y, rounds=1)
    before = learner.query(5).tolist(), learner.predict_proba().tolist()
    learner.teach(ids := learner.query(2), [JUNK, 99])
    learner.forget(ids)
    assert (learner.query(5).tolist(), learner.predict_proba().tolist()) == before


def test_extending_keeps_ids_and_finds_a_class_in_the_new_rows():
    learner = run(X[Y < 5], Y[Y < 5])
    answers = dict(learner.answers)
    new = learner.extend(X[Y == 5])
    assert new.tolist() == list(range(500, 600))
    assert learner.answers == answers
    assert np.isin(learner.query(5), new).any()


def test_junk_is_recognised_and_no_longer_asked_about():
    features, clusters = blobs(1200, classes=8, spread=1.2)
    labels = [JUNK if cluster >= 4 else cluster for cluster in clusters.tolist()]
    learner = run(features, labels, rounds=2, batch=12)
    assert np.mean(learner.predict() == np.array(labels, dtype=object)) > 0.93
    assert np.mean(clusters[learner.query(30)] >= 4) < 0.25  # half of the pool is junk


def test_a_rare_class_is_still_found_after_junk_has_been_taught():
    features, clusters = blobs(1500, classes=5)
    kept = (clusters < 4) | (np.arange(1500) < 100)
    labels = [JUNK if cluster == 3 else cluster for cluster in clusters[kept].tolist()]
    learner = ActiveLearner(features[kept])
    first = [row for row in range(20) if labels[row] != 4]
    learner.teach(first, [labels[row] for row in first])
    assert 4 in clusters[kept][learner.query(10)]


def test_bursts_neither_share_a_batch_nor_cost_accuracy():
    digits, truth = load_digits(return_X_y=True)
    shots = np.r_[np.arange(900), np.arange(900).repeat(np.arange(900) % 3 * 10)]
    shaken = digits[shots] + np.random.default_rng(0).normal(0, 0.2, (len(shots), 64))
    learner = run(shaken, truth[shots], rounds=4)
    assert len(set(shots[list(learner.answers)])) == 40
    assert (learner.predict()[:900] == truth[:900]).mean() > 0.9


@pytest.mark.parametrize("strategy", ["auto", "min-margin"])
@pytest.mark.parametrize("head", [RandomForestClassifier(20), LinearSVC()])
def test_a_scikit_learn_classifier_can_be_the_head(strategy, head):
    first, second = (run(X, Y, strategy=strategy, model=head) for _ in range(2))
    assert (first.predict(X) == Y).mean() > 0.7
    assert first.answers == second.answers
    assert not hasattr(head, "classes_")
    usual = run(X, Y, strategy=strategy)
    assert not np.allclose(first.predict_proba(), usual.predict_proba(), atol=0.01)


@pytest.mark.parametrize(
    ("ids", "labels", "message"),
    [
        ([1, 600], [0, 1], "no row 600"),
        ([1, -1], [0, 1], "no row -1"),
        ([1.0], [0], "whole row numbers"),
        ([1, 2], [0], "2 ids but 1 labels"),
        ([1, 1], [0, 1], "two labels"),
        ([1, 2], [0, None], "not None"),
        ([1, 2], [0, float("nan")], "not nan"),
        ([1], {1: 0}, "not a mapping"),
        ([1], ["0"], "all str or all int"),
    ],
)
def test_bad_answers_are_refused_whole(ids, labels, message):
    learner = ActiveLearner(X)
    learner.teach(0, 0)
    with pytest.raises(InputError, match=message):
        learner.teach(ids, labels)
    assert learner.answers == {0: 0}


def test_other_mistakes_are_named():
    with pytest.raises(InputError, match="Did you mean 'min-margin'"):
        ActiveLearner(X, "min_margin")
    with pytest.raises(InputError, match=r"shape \(n, d\)"):
        ActiveLearner(Y)
    with pytest.raises(InputError, match="is not a model"):
        ActiveLearner(X, model=LinearSVC)
    with pytest.raises(NotReadyError, match="no labels yet"):
        ActiveLearner(X).predict()
    with pytest.raises(InputError, match="5 columns"):
        run(X, Y).predict(X[:, :5])
