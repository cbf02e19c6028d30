"""What comes after the questions: audit coverage, doubtful labels, and the model to take away."""

import copy

import numpy as np
import tasks
import torch
from processes import print_table

import handful
from handful.learning import evaluation
from handful.learning.distil import Recipe, distil

CHOSEN, BOUNDS, AUDITS_A_SEED = 200, (0.01, 0.02, 0.05), 7
LABELLED, FLIPPED = 500, 50


def taught(task, seed):
    learner = handful.ActiveLearner(task.pool, seed=seed)
    while len(learner.answers) < CHOSEN:
        ids = learner.query(20)
        learner.teach(ids, task.y[ids])
    learner.predict()  # fitted once, for all of its copies
    return learner


def audited(task, learner, bound, seed):
    """The share of unanswered rows that is covered, the questions, and the true error."""
    learner = copy.deepcopy(learner, {id(task.pool): task.pool})
    learner.seed = seed
    result = learner.autolabel(lambda ids: task.y[ids], bound)
    wrong = np.sum(result.labels != task.y[result.ids]) / max(len(result.ids), 1)
    return len(result.ids) / (len(result.ids) + result.remaining), result.asked, wrong


def coverage_row(task):
    learners, cells = [taught(task, seed) for seed in range(3)], []
    for bound in BOUNDS:
        runs = [
            audited(task, learner, bound, AUDITS_A_SEED * learner.seed + n)
            for learner in learners
            for n in range(AUDITS_A_SEED)
        ]
        covered, asked, wrong = np.median(runs, axis=0)
        cells.append(f"{covered:.1%} ({asked:.0f})")
    return [task.name, *cells, f"{wrong:.1%}"]


def model_row(task):
    scores = []
    for seed in task.seeds:
        *_, learner = tasks.simulate(task, 10, seed)
        with torch.no_grad():
            columns = distil(learner, task.pool, Recipe())(task.test.unit).argmax(dim=1).cpu()
        exported = 100 * np.mean(learner.classes_[columns.numpy()] == task.y_test)
        scores.append([tasks.accuracy(task, learner), exported])
    return [task.name, *(f"{score:.1f}" for score in np.mean(scores, axis=0))]


def flips_found(task, seed):
    """Among the most doubtful, by handful and by cleanlab with each of its three scores."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    rows = np.random.default_rng(seed).permutation(len(task.y))[:LABELLED]
    labels = np.r_[task.answers(1.0, seed)[rows[:FLIPPED]], task.y[rows[FLIPPED:]]]
    learner = handful.ActiveLearner(task.pool, seed=seed)
    learner.teach(rows, labels)
    rankings = [list(evaluation.doubts(learner))]
    x = task.pool.unit[rows].cpu().numpy()
    held_out = cross_val_predict(LogisticRegression(C=30), x, labels, method="predict_proba")
    for method in ("self_confidence", "normalized_margin", "confidence_weighted_entropy"):
        rankings.append(rows[get_label_quality_scores(labels, held_out, method=method).argsort()])
    return [np.isin(ranking[:FLIPPED], rows[:FLIPPED]).sum() for ranking in rankings]


def doubts_row(task):
    return [task.name, *np.mean([flips_found(task, seed) for seed in range(30)], axis=0).round(1)]


PARTS = {
    "coverage": (coverage_row, [*(f"{bound:.0%}" for bound in BOUNDS), "true error at 5%"]),
    "doubts": (doubts_row, ["handful", "cleanlab: self-confidence", "margin", "entropy"]),
    "model": (model_row, ["learner", "trained model"]),
}


def main():
    parser = tasks.parser(__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.set_defaults(sets=[*tasks.SETS, "stl10"])
    options = parser.parse_args()
    row, header = PARTS[options.part]
    print_table(["set", *header], (row(tasks.load(options.features, s)) for s in options.sets))


if __name__ == "__main__":
    main()
