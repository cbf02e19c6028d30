import numpy as np
import pytest
import torch
import torch.nn.functional as F
from pytorch_metric_learning import distances, losses, miners, reducers

from handful.models import triplet


def batch(seed, n=24, classes=9):
    generator = torch.Generator().manual_seed(seed)
    embeddings = F.normalize(torch.randn(n, 5, generator=generator))
    return embeddings.requires_grad_(), torch.randint(classes, (n,), generator=generator)


@pytest.mark.parametrize("seed", range(5))
def test_loss_and_gradient_match_pytorch_metric_learning(seed):
    embeddings, targets = batch(seed)
    squared = distances.LpDistance(normalize_embeddings=False, power=2)
    peer = losses.TripletMarginLoss(0.2, distance=squared, reducer=reducers.MeanReducer())
    expected = peer(
        embeddings, targets, miners.BatchHardMiner(distance=squared)(embeddings, targets)
    )
    loss = triplet.batch_hard_loss(embeddings, targets, 0.2)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, embeddings) for x in (loss, expected)))


def test_mining_matches_a_search():
    embeddings, targets = batch(0)
    points = embeddings.detach()
    positive, negative = triplet.hardest_pairs(triplet.squared_distances(points, points), targets)
    assert positive.isinf().any(), "some anchor should lack a positive"
    for anchor, label in enumerate(targets):
        gaps = {i: float((x - points[anchor]).square().sum()) for i, x in enumerate(points)}
        same = [gap for i, gap in gaps.items() if targets[i] == label and i != anchor]
        other = [gap for i, gap in gaps.items() if targets[i] != label]
        assert float(positive[anchor]) == pytest.approx(max(same, default=-np.inf), abs=1e-5)
        assert float(negative[anchor]) == pytest.approx(min(other), abs=1e-5)


@pytest.mark.parametrize(
    ("targets", "expected"), [([0, 0, 0, 0], 0), ([0, 1, 2, 3], 0), ([0, 0, 1, 1], 0.2)]
)
def test_no_triplet_or_no_distance_leaves_finite_gradients(targets, expected):
    identical = torch.ones(4, 3, requires_grad=True)
    loss = triplet.batch_hard_loss(identical, torch.tensor(targets), 0.2)
    loss.backward()
    assert loss.item() == pytest.approx(expected)
    assert identical.grad.isfinite().all()


def test_centres_are_class_means():
    embeddings, targets = batch(1, classes=3)
    expected = torch.stack([embeddings[targets == label].mean(dim=0) for label in range(3)])
    torch.testing.assert_close(triplet.class_centres(embeddings, targets, 3), expected)


def test_margin_follows_algorithm_4():
    rows = np.random.default_rng(0).random((30, 6))
    scaled = [sorted((row - row.min()) / (row.max() - row.min())) for row in rows]
    margins = triplet.top_two_margin(torch.tensor(rows))
    np.testing.assert_allclose(margins, [row[1] - row[0] for row in scaled])


def test_margin_ranks_two_classes_and_survives_zero_spans():
    pairs = torch.tensor([[1.0, 3.0], [5.0, 0.0], [0.0, 0.0]])
    assert triplet.top_two_margin(pairs).tolist() == [0.5, 1, 0]
    assert triplet.top_two_margin(torch.ones(1, 4)).tolist() == [0]
