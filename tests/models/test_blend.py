import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.linalg import null_space
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from synthetic import blobs

from handful import ActiveLearner
from handful.models import blend
from handful.models.graph import GraphModel


def slow_evidence(points, targets):
    """Each contrast between classes is an independent Gaussian process, at the best scale."""
    one_hot = np.eye(3)[targets]
    contrasts = ((one_hot - one_hot.mean(axis=0)) @ null_space(np.ones((1, 3)))).T
    by_noise = []
    for noise in blend._NOISE_VARIANCES:
        kernel = points @ points.T + noise * np.eye(len(points))
        scales = np.geomspace(0.01, 10, 300)
        fits = (multivariate_normal(cov=s * kernel).logpdf(contrasts).sum() for s in scales)
        by_noise.append(max(fits))
    return logsumexp(by_noise)


def test_evidence_is_the_marginal_likelihood_up_to_a_constant():
    features, targets = blobs(18, classes=3)
    unrelated = np.random.default_rng(0).normal(size=features.shape)
    views = [F.normalize(torch.tensor(x, dtype=torch.float32)) for x in (features, unrelated)]
    fast = [float(blend.log_evidence(x, torch.tensor(targets))) for x in views]
    slow = [slow_evidence(x.double().numpy(), targets) for x in views]
    assert fast[0] - fast[1] == pytest.approx(slow[0] - slow[1], abs=0.01)
    assert fast[0] > fast[1]


def label(features, truth, model):
    learner = ActiveLearner(features, model=model)
    for _ in range(6):
        ids = learner.query(10)
        learner.teach(ids, truth[ids])
    return np.mean(learner.predict() == truth), learner.model.blend.plain_share


def test_the_answers_decide_whether_the_clusters_are_trusted():
    features, clusters = blobs(1500, classes=10, width=64)
    features[:, 0] += 2 * (crossing := np.random.default_rng(1).integers(2, size=1500))

    assert label(features, clusters, GraphModel())[1] < 0.4
    accuracy, share = label(features, crossing, GraphModel())
    assert share > 0.8
    assert accuracy > label(features, crossing, GraphModel(plain_share=0.35))[0] + 0.03
