"""Each selector beside its formula, written the slow and obvious way."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from handful import ActiveLearner
from handful.strategies import STRATEGIES, drop_query, prob_cover
from handful.strategies.badge import gradient_geometry
from handful.strategies.drop_query import count_changes
from handful.strategies.herding import herd
from handful.strategies.typiclust import visit_clusters

LABELLED = list(range(12))


def taught(strategy, rows=150, width=40):
    rng = np.random.default_rng(0)
    labels = np.arange(rows) % 4
    features = rng.normal(size=(4, width))[labels] * 0.6 + rng.normal(size=(rows, width))
    learner = ActiveLearner(features, strategy, device="cpu")
    learner.teach(LABELLED, labels[LABELLED])
    return learner, learner.pool.unit.double()


def assert_greedy(picks, n_rows, value_of):
    """Each pick is the best there was; `value_of(chosen)` scores every row as the next."""
    chosen = list(LABELLED)
    for pick in picks:
        values = value_of(chosen)
        best = max(values[row] for row in range(n_rows) if row not in chosen)
        assert pick not in chosen
        assert float(values[pick]) == pytest.approx(float(best), rel=1e-4, abs=1e-6)
        chosen.append(int(pick))


def coverage_gains(kernel, weights=1):
    return lambda chosen: ((kernel - kernel[chosen].amax(dim=0)).clamp(min=0) * weights).sum(dim=1)


def test_core_set_is_farthest_first():
    learner, z = taught("core-set", rows=1500, width=6)  # more rows than it looks at at once
    distances = torch.cdist(z, z)
    assert_greedy(learner.query(120), 1500, lambda chosen: distances[chosen].amin(dim=0).tolist())


def test_max_herding_takes_the_largest_gain():
    learner, z = taught("max-herding", rows=1100)  # several tiles
    kernel = (-torch.cdist(z, z).square()).exp()
    assert_greedy(learner.query(25), 1100, coverage_gains(kernel))


def test_herding_starts_from_nothing_with_the_densest_point():
    z = F.normalize(torch.randn(60, 3, generator=torch.Generator().manual_seed(0)))
    density = (-torch.cdist(z, z).square() / 0.5**2).exp().sum(dim=1)
    picks = herd(z, z[:0], 60, width=0.5)
    assert picks[0] == density.argmax()
    assert sorted(picks.tolist()) == list(range(60))


def test_uncertainty_herding_weights_by_margin_and_narrows_the_kernel():
    learner, z = taught("uncertainty-herding")
    second, first = np.sort(learner.predict_proba())[:, -2:].T
    kernel = (-(torch.cdist(z, z) / F.pdist(z[LABELLED]).min()).square()).exp()
    gains = coverage_gains(kernel, torch.tensor(1 - (first - second)))
    assert_greedy(learner.query(25), 150, gains)


def test_prob_cover_takes_the_fullest_ball(monkeypatch):
    monkeypatch.setattr(prob_cover, "rim_cosine", lambda *_: 0.3)
    learner, z = taught("prob-cover")
    balls = z @ z.T > 0.3
    uncovered = lambda chosen: (balls & ~balls[chosen].any(dim=0)).sum(dim=1)  # noqa: E731
    assert_greedy(learner.query(25), 150, uncovered)


def test_prob_cover_radius_is_the_largest_that_is_pure_enough():
    z = F.normalize(torch.randn(300, 4, generator=torch.Generator().manual_seed(0)))
    clusters = z.argmax(dim=1)

    def purity(rim):
        return 1 - ((z @ z.T > rim) & (clusters[:, None] != clusters)).any(dim=1).float().mean()

    rim = prob_cover.rim_cosine(z, clusters)
    assert purity(rim) >= 0.95 > purity(rim - 1e-5)


def test_badge_distances_are_those_of_the_real_gradients():
    generator = torch.Generator().manual_seed(0)
    z = torch.randn(20, 7, generator=generator)
    weight = torch.randn(3, 7, generator=generator, requires_grad=True)
    logits = z @ weight.T
    losses = F.cross_entropy(logits, logits.argmax(dim=1), reduction="none")
    g = torch.stack([torch.autograd.grad(x, weight, retain_graph=True)[0].ravel() for x in losses])
    distances, norms = gradient_geometry(logits.detach().softmax(dim=1), z)
    torch.testing.assert_close(norms, g.square().sum(dim=1))
    expected = (g[:, None] - g).square().sum(dim=2)
    torch.testing.assert_close(
        distances(slice(20), torch.arange(20)), expected, atol=1e-4, rtol=1e-4
    )


def test_badge_starts_at_the_longest_gradient_and_then_draws_by_squared_distance():
    learner, z = taught("badge", rows=18)
    p = torch.tensor(learner.predict_proba())
    g = ((p - F.one_hot(p.argmax(dim=1), 4))[:, :, None] * z[:, None]).flatten(1)[12:]
    first = int(g.norm(dim=1).argmax())
    squared = (g - g[first]).square().sum(dim=1)
    batches = []
    for learner.seed in range(600):
        batches.append(learner.query(2) - 12)
    firsts, seconds = np.array(batches).T
    assert set(firsts) == {first}
    shares = np.bincount(seconds, minlength=6) / 600
    np.testing.assert_allclose(shares, squared / squared.sum(), atol=0.05)


def test_bait_lowers_the_trace_the_most():
    learner, z = taught("bait", rows=80)
    top = torch.tensor(learner.predict_proba()).amax(dim=1)
    fisher = (top * (1 - top))[:, None, None] * z[:, :, None] * z[:, None]
    pool = fisher[12:].mean(dim=0)

    def drops(chosen):
        known = torch.eye(40) + fisher[chosen].sum(dim=0)
        return (known.inverse() @ pool).trace() - ((known + fisher).inverse() * pool).sum((1, 2))

    assert_greedy(learner.query(40), 80, lambda chosen: drops(chosen) * 1e3)


def test_typiclust_visits_by_fewest_labels_then_size_and_takes_the_most_typical():
    z = F.normalize(torch.randn(130, 5, generator=torch.Generator().manual_seed(0)))
    clusters = torch.tensor([0] * 60 + [1] * 29 + [2] * 40 + [3])

    def by_typicality(cluster):
        members = (clusters == cluster).nonzero()[:, 0]
        neighbours = torch.cdist(z[members], z[members]).sort().values[:, 1:21]
        return iter(members[(1 / neighbours.mean(dim=1)).argsort(descending=True)].tolist())

    ranked = {cluster: by_typicality(cluster) for cluster in range(4)}
    expected = [next(ranked[cluster]) for cluster in [2, 1, 3, 2, 1, 0, 2, 1]]
    assert visit_clusters(z, clusters, torch.tensor([0, 0, 4]), 8).tolist() == expected


@pytest.mark.parametrize("name", ["typiclust", "max-herding", "prob-cover"])
def test_a_first_batch_finds_every_cluster(name):
    rng = np.random.default_rng(0)
    clusters = np.arange(200) % 10
    features = np.eye(40)[clusters] + rng.normal(size=(200, 40)) * 0.002
    assert len(set(clusters[ActiveLearner(features, name).query(10)])) == 10


@pytest.mark.parametrize(
    "name", ["badge", "bait", "typiclust", "prob-cover", "max-herding", "uncertainty-herding"]
)
def test_past_its_limit_a_selector_samples_the_whole_pool(name):
    learner, _ = taught(STRATEGIES.create(name, max_rows=20), rows=1000)
    ids = learner.query(30)
    assert len(set(ids) - set(LABELLED)) == 30
    assert ids.max() > 500


def test_drop_query_counts_changes_as_torch_dropout_does():
    learner, z = taught("drop-query", rows=16)
    head, features = learner.model.classifier(), z.float().repeat(2000, 1)
    changes = count_changes(head, features, torch.Generator().manual_seed(0))
    torch.manual_seed(0)
    passes = [head(F.dropout(features, 0.75)).argmax(dim=1) for _ in range(3)]
    expected = sum(each != head(features).argmax(dim=1) for each in passes)
    doubted = [(x >= 2).view(2000, 16).float().mean(dim=0) for x in (changes, expected)]
    torch.testing.assert_close(*doubted, atol=0.05, rtol=0)


def test_drop_query_takes_the_doubtful_row_nearest_each_centre(monkeypatch):
    learner, z = taught("drop-query")
    doubtful = z[:, 0] > 0
    doubtful[LABELLED] = False
    clustered = []

    def fixed_centres(points, k, generator):
        clustered.append(points)
        return z[[0, 0, 1, 2]].float()

    monkeypatch.setattr(drop_query, "count_changes", lambda _, x, __: 1 + (x[:, 0] > 0))
    monkeypatch.setattr(drop_query, "kmeans", fixed_centres)
    expected = []
    for distances in torch.cdist(z[[0, 0, 1, 2]], z):
        expected.append(
            next(int(i) for i in distances.argsort() if doubtful[i] and i not in expected)
        )
    assert learner.query(4).tolist() == expected
    assert len(clustered[0]) == doubtful.sum()
