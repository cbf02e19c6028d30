"""The peers' learning curves: scikit-activeml's selectors, and uncertainty herding.

All fit logistic regression (C = 30) on centred unit features. All but random start with a
max-herding batch, which is far better than the random start that they are usually given.
"""

import warnings

import numpy as np
from skactiveml import pool as selectors
from skactiveml.classifier import SklearnClassifier
from sklearn.linear_model import LogisticRegression

import handful

BADGE_CANDIDATES = 2_500
"""Its gradient embeddings are classes times features wide; more would take hours."""

SELECTORS = {
    "random": selectors.RandomSampling,
    "margin": lambda **common: selectors.UncertaintySampling("margin_sampling", **common),
    "dropquery": selectors.DropQuery,
    "falcun": selectors.Falcun,
    "badge": selectors.Badge,
}


def names(task):
    return [name for name in [*SELECTORS, "uherding"] if name != "badge" or task.n_classes < 100]


def curve(task, name, rounds, seed, noise):
    x, x_test = task.pool.unit.cpu().numpy(), task.test.unit.cpu().numpy()
    answers, known = task.answers(noise, seed), np.full(len(x), -1)
    rng, scores, classifier = np.random.default_rng(seed), [], None
    for _ in range(rounds):
        ids = _choose(task, name, x, known, classifier, rng)
        known[ids] = answers[ids]
        classifier = SklearnClassifier(LogisticRegression(C=30, max_iter=300), missing_label=-1)
        with warnings.catch_warnings(action="ignore"):
            classifier.fit(x[known >= 0], known[known >= 0])
        scores.append(100 * float(np.mean(classifier.predict(x_test) == task.y_test)))
    return scores


def _choose(task, name, x, known, classifier, rng):
    seed, labelled = int(rng.integers(2**31)), np.flatnonzero(known >= 0)
    if name == "uherding" or (name != "random" and classifier is None):
        strategy = "max-herding" if classifier is None else "uncertainty-herding"
        learner = handful.ActiveLearner(task.pool, strategy, seed)
        learner.teach(labelled, known[labelled])
        return learner.query(task.batch)
    options = {} if name == "random" else {"clf": classifier, "fit_clf": False}
    if name == "badge":
        options["candidates"] = rng.permutation(np.flatnonzero(known < 0))[:BADGE_CANDIDATES]
    selector = SELECTORS[name](missing_label=-1, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        return selector.query(x, known, batch_size=task.batch, **options)
