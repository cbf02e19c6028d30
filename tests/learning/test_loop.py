"""The loop, with its oracles and its rules."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from synthetic import QUICK, blobs

from handful import JUNK, ActiveLearner
from handful.learning import oracles
from handful.learning.loop import Loop, Plan, best_round
from handful.learning.pseudo import PseudoLabelling, SetAside, apportion
from handful.models import MODELS
from handful.models.student import Student
from handful.models.student_teacher import StudentAndTeacher
from handful.models.teacher import TripletTeacher
from handful.strategies import STRATEGIES

FEATURES, LABELS = blobs()
PERFECT = oracles.perfect(LABELS.tolist())


def started(strategy="random", features=FEATURES, first=12, **settings):
    learner = ActiveLearner(features, strategy, **settings)
    learner.teach(range(first), LABELS[:first])
    return learner


def choices(learner, **plan):
    return [turn.choice for turn in Loop(learner, Plan(**plan)).run() if turn.choice]


def test_the_budget_counts_first_labels_and_cuts_the_last_batch():
    made = choices(started(), oracle=PERFECT, questions=10, budget=37)
    assert [len(choice.asked) for choice in made] == [10, 10, 5]


def test_the_loop_ends_with_the_pool_and_leaves_held_out_rows():
    learner = started(first=0)
    choices(learner, oracle=PERFECT, questions=100, held_out=range(30))
    assert dict(learner.answers) == {row: LABELS[row] for row in range(30, 240)}


def test_the_loop_stops_at_the_target_accuracy():
    learner = started(first=1, validation=blobs(30, seed=1))
    plan = Plan(oracle=PERFECT, questions=1, target_accuracy=0.9, rounds=100)
    *before, last = [turn.validation_accuracy for turn in Loop(learner, plan).run()]
    assert max(before) < 0.9 <= last


def test_a_rejected_image_costs_a_question_and_returns_to_the_pool():
    learner = started("min-margin")
    made = choices(
        learner, oracle=oracles.rejecting(lambda ids: [JUNK] * 4), questions=4, budget=20
    )
    assert len(made) == 2
    assert made[0].asked == made[1].asked
    assert len(learner.answers) == 12


def test_noise_has_its_share_stays_in_the_superclass_and_is_fixed():
    truth = [0, 1, 2, 3, 4] * 2000 + [JUNK, None]
    oracle = oracles.noisy(truth, 0.3, {0: 0, 1: 0, 2: 0, 3: 1, 4: 1}, seed=0)
    *heard, junk, unknown = oracle(range(len(truth)))
    swaps = [(right, said) for right, said in zip(truth, heard, strict=False) if right != said]
    assert len(swaps) == pytest.approx(3000, abs=150)
    assert set(swaps) == {(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1), (3, 4), (4, 3)}
    assert (junk, unknown) == (JUNK, None)
    assert oracle(range(100))[::-1] == oracle(range(99, -1, -1))


def test_baselines_choose_by_the_student_and_the_teacher_labels():
    model = StudentAndTeacher(Student(**QUICK), TripletTeacher(**QUICK))
    learner = started("least-certainty", blobs(spread=4)[0], model=model)
    rule = PseudoLabelling("least-certainty", per_class=False)
    choice = next(Loop(learner, Plan(pseudo=rule, pseudo_labels=40)).run()).choice
    assert choice.adopted == learner.query(40).tolist()
    nearest = model.centre_distances(learner.pool, torch.tensor(choice.adopted)).argmin(dim=1)
    assert choice.pseudo_labels == nearest.tolist() != learner.predict()[choice.adopted].tolist()


def test_each_class_gives_the_same_share_of_its_surest_rows():
    rows = np.r_[:12, 12 + np.flatnonzero(LABELS[12:] != 2), 14:44:3]
    learner = started(features=FEATURES[rows])
    probabilities = learner.predict_proba()[12:]
    rule = PseudoLabelling("most-certainty", "model")
    [choice] = choices(learner, pseudo=rule, pseudo_labels=81, rounds=1)
    taken = np.bincount(choice.pseudo_labels)
    assert taken == pytest.approx(np.bincount(probabilities.argmax(axis=1)) / 2, abs=0.5)
    surest_of_the_rare = 12 + probabilities[:, 2].argsort()[-taken[2] :]
    assert set(choice.adopted[-taken[2] :]) == set(surest_of_the_rare)


def test_shares_add_up_and_fit():
    sizes = torch.tensor([7, 0, 1, 30])
    for n in range(39):
        shares = apportion(sizes, n)
        assert shares.sum() == n
        assert ((shares - sizes * n / 38).abs() < 1).all()


@pytest.mark.parametrize("labeller", ["teacher", "model"])
@pytest.mark.parametrize(
    ("asking", "choosing"),
    [("min-margin", "top-two-margin"), ("vnn-weibull", "bald"), ("top-two-margin", "core-set")],
)
def test_any_asking_strategy_combines_with_any_rule(asking, choosing, labeller):
    learner = started(asking)
    rule = PseudoLabelling(choosing, labeller)
    [choice] = choices(
        learner, oracle=PERFECT, questions=5, pseudo=rule, pseudo_labels=30, rounds=1
    )
    assert len({*choice.asked, *choice.adopted}) == 35
    assert np.mean(LABELS[choice.adopted] == choice.pseudo_labels) > 0.8
    assert type(learner.model) is type(STRATEGIES.create(asking).default_model(learner.pool))


def test_foreign_rows_are_neither_asked_about_nor_pseudo_labelled():
    foreign = np.random.default_rng(1).normal(size=(40, 32)) * 0.3 - FEATURES.mean(axis=0) * 3
    learner = started("least-certainty", np.concatenate([FEATURES, foreign]), first=90)
    [choice] = choices(
        learner,
        oracle=oracles.perfect([*LABELS.tolist(), *[JUNK] * 40]),
        questions=10,
        pseudo=PseudoLabelling("random", "model"),
        pseudo_labels=1000,
        set_aside=SetAside(at_most=0.25, model=MODELS.create("vnn")),
        rounds=1,
    )
    assert sum(row >= 240 for row in choice.set_aside) >= 35  # of 40; chance would give 10
    assert len(choice.set_aside) <= 190 / 4
    assert sorted(choice.set_aside + choice.asked + choice.adopted) == list(range(90, 280))


@pytest.mark.parametrize("asking", ["least-certainty", "core-set", "auto"])
def test_renewed_pseudo_labels_leave_their_rows_open_to_questions(asking):
    learner = started(asking)
    rule = PseudoLabelling("most-certainty", "model", renew=True)
    plan = {"pseudo": rule, "pseudo_labels": 240, "held_out": range(12, 40), "budget": 42}
    made = choices(learner, oracle=PERFECT, questions=10, **plan)
    assert len(learner.answers) == 42
    for earlier, later in pairwise(made):
        assert sorted(later.asked + later.adopted) == sorted(earlier.adopted)
    assert min(row for choice in made for row in choice.asked + choice.adopted) == 40


def test_a_strategy_sees_no_label_on_a_row_that_it_may_choose():
    rule = PseudoLabelling("most-certainty", "model", renew=True)
    plan = {"oracle": PERFECT, "questions": 10, "rounds": 3}
    with_rule = choices(started("core-set"), pseudo=rule, pseudo_labels=150, **plan)
    without = choices(started("core-set"), **plan)
    assert [choice.asked for choice in with_rule] == [choice.asked for choice in without]


def test_the_best_round_is_the_latest_of_equals():
    assert best_round([0.5, 0.8, 0.8, 0.7]) == 2
    assert best_round([None, None]) == 1
