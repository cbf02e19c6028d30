import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from handful.models.logistic import balancing_weights, fit_logistic


def problem(seed, rows, width, classes, spread):
    """Unit features, with a long tail of class sizes."""
    generator = torch.Generator().manual_seed(seed)
    labels = (torch.rand(rows, generator=generator) ** 3 * classes).long()
    centres = torch.randn(classes, width, generator=generator)
    noise = torch.randn(rows, width, generator=generator)
    return F.normalize(centres[labels] + spread * noise), labels


def test_it_agrees_with_scikit_learn():
    features, labels = problem(0, 300, 20, 5, 1.5)
    targets = F.one_hot(labels).float()
    head = fit_logistic(features, targets, balancing_weights(targets), 30)
    expected = LogisticRegression(C=30, class_weight="balanced", tol=1e-8, max_iter=1000)
    expected.fit(features.double(), labels)
    found = head.logits(features).softmax(dim=1)
    np.testing.assert_allclose(found, expected.predict_proba(features.double()), atol=2e-3)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 1000),
    rows=st.sampled_from([1, 2, 10, 100, 1000]),
    width=st.sampled_from([2, 40]),
    classes=st.sampled_from([1, 2, 5, 40]),
    spread=st.sampled_from([0.0, 0.1, 2.0]),
    c=st.sampled_from([0.1, 30, 300]),
    softness=st.sampled_from([0.0, 0.2]),
    balanced=st.booleans(),
)
@example(seed=0, rows=1000, width=2, classes=1, spread=0.0, c=300, softness=0.0, balanced=False)
def test_it_reaches_the_minimum(seed, rows, width, classes, spread, c, softness, balanced):
    features, labels = problem(seed, rows, width, classes, spread)
    targets = F.one_hot(labels.unique(return_inverse=True)[1]).float()
    targets = (1 - softness) * targets + softness / targets.shape[1]
    weights = balancing_weights(targets) if balanced else torch.ones(rows)
    head = [x.double().requires_grad_() for x in fit_logistic(features, targets, weights, c)]
    polish = torch.optim.LBFGS(head, max_iter=100, line_search_fn="strong_wolfe")

    def objective():
        polish.zero_grad()
        losses = F.cross_entropy(
            features.double() @ head[0] + head[1], targets.double(), reduction="none"
        )
        value = (
            c * losses @ weights.double()
            + (head[0].square().sum() + 1e-3 * head[1].square().sum()) / 2
        )
        value.backward()
        return value.item()

    reached = polish.step(objective)
    assert reached == pytest.approx(objective(), rel=5e-3, abs=1e-3)
