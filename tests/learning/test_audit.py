from itertools import combinations

import numpy as np
import pytest
from scipy.stats import binomtest
from synthetic import blobs

from handful import JUNK, ActiveLearner
from handful.errors import InputError, NotReadyError
from handful.learning.audit import Audit, Verdict
from handful.learning.evaluation import Accuracy
from handful.learning.sequential_test import passing_draws


@pytest.mark.parametrize(("files", "allowed", "horizon"), [(16, 3, 12), (14, 5, 14), (20, 2, 15)])
def test_every_order_counted_gives_a_false_pass_within_the_risk(files, allowed, horizon):
    draws = passing_draws(files, allowed, horizon, risk=0.2)

    def false_passes(errors):
        return np.mean(
            [
                any(sum(place < n for place in places) <= e for e, n in enumerate(draws))
                for places in combinations(range(files), errors)
            ]
        )

    assert 0.08 < false_passes(allowed + 1) <= 0.2
    assert false_passes(allowed + 2) < false_passes(allowed + 1)


def audit(wrong, copies, seed, skip=False):
    """The true error of what is promised, or None."""
    plan = Audit.design(np.ones(len(wrong)), copies, 0.1, 0.05, 120, np.random.default_rng(seed))
    verdicts = np.where(wrong, Verdict.SKIPPED if skip else Verdict.WRONG, Verdict.RIGHT)
    promised, asked = plan.conduct(lambda ranks: verdicts[ranks], batch=30)
    assert len(asked) <= 120
    left = np.setdiff1d(np.arange(promised.images if promised else 0), list(asked))
    return np.average(wrong[left], weights=copies[left]) if promised else None


@pytest.mark.parametrize("kind", ["just above", "errors have copies", "errors are skipped"])
def test_the_promise_is_broken_no_more_often_than_it_says(kind):
    wrong, copies = np.arange(2000) % 19 < 2, np.ones(2000, int)
    if kind == "errors have copies":
        wrong = np.arange(2000) % 80 == 0
        copies[wrong] = 10
    errors = [audit(wrong, copies, seed, kind == "errors are skipped") for seed in range(200)]
    broken = sum(error is not None and error > 0.1 for error in errors)
    assert binomtest(broken, 200, 0.05, alternative="greater").pvalue > 0.01


def test_a_good_pool_nearly_always_passes():
    errors = [audit(np.arange(2000) % 60 == 0, np.ones(2000, int), seed) for seed in range(30)]
    assert sum(error is not None for error in errors) >= 28


def test_answers_behind_an_unanswered_question_do_not_count():
    plan = Audit.design(
        np.ones(3000), np.ones(3000, int), 0.05, 0.05, 300, np.random.default_rng(0)
    )
    first, *rest = plan.standing({}).questions
    assert plan.standing(dict.fromkeys(rest, Verdict.RIGHT)) == (0, [first])
    assert plan.standing(dict.fromkeys([first, *rest], Verdict.RIGHT)) == (len(plan.sets), [])


X, Y = blobs(3000, spread=1.5)


@pytest.fixture
def learner():
    learner = ActiveLearner(X)
    learner.teach(range(30), Y[:30])
    return learner


@pytest.mark.parametrize("method", ["auto", "triplet-al"])
def test_autolabel_labels_the_rest_and_keeps_the_answers(learner, method):
    result = learner.autolabel(lambda ids: Y[ids], method=method)
    assert np.mean(result.labels != Y[result.ids]) <= 0.05
    assert len(result.ids) > 1000
    assert len(learner.answers) == 30 + result.asked
    assert not set(result.ids) & set(learner.answers)
    assert len(result.ids) + result.remaining + len(learner.answers) == 3000
    assert str(result) == (
        f"{len(result.ids):,} images labelled automatically; with 95% confidence at most 5% are "
        f"wrong; {result.remaining:,} remain."
    )


@pytest.mark.parametrize("reply", [None, float("nan"), JUNK])
def test_skips_and_junk_count_as_errors(learner, reply):
    result = learner.autolabel(lambda ids: [reply if i % 5 == 0 else Y[i] for i in ids])
    assert (len(result.ids), result.remaining) == (0, 3000 - len(learner.answers))
    assert str(result).startswith("Nothing was labelled automatically")


def test_a_second_try_does_not_spend_the_risk_again(learner):
    learner.autolabel(lambda ids: [None] * len(ids))
    second = learner.autolabel(lambda ids: Y[ids])
    assert second.confidence == pytest.approx(0.925)
    assert "92.5% confidence" in str(second)


def test_a_bound_out_of_reach_asks_nothing_and_costs_no_risk(learner):
    assert learner.autolabel(lambda ids: pytest.fail("asked"), max_error=0.001).asked == 0
    assert learner.autolabel(lambda ids: Y[ids]).confidence == 0.95


def test_answers_survive_an_interruption(learner):
    def tire(ids):
        if len(learner.answers) > 30:
            raise KeyboardInterrupt
        return Y[ids]

    with pytest.raises(KeyboardInterrupt):
        learner.autolabel(tire)
    assert len(learner.answers) == 40


def test_mistakes_are_named(learner):
    with pytest.raises(InputError, match=r"such as 0\.05, not 5"):
        learner.autolabel(list, max_error=5)
    with pytest.raises(InputError, match="Unknown method"):
        learner.autolabel(list, method="triplet")
    with pytest.raises(NotReadyError, match="two classes"):
        ActiveLearner(X).autolabel(list)


@pytest.mark.parametrize("right", [0, 37, 50])
def test_the_accuracy_interval_is_scipys_exact_one(right):
    found = Accuracy.of(right, 50)
    assert (found.low, found.high) == pytest.approx(binomtest(right, 50).proportion_ci())
