import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.spatial.distance import cdist
from scipy.stats import weibull_min

from handful.models.weibull import OpenSet, fit_weibull, outlier_probability


def clusters(*sizes):
    targets = torch.repeat_interleave(torch.tensor(sizes))
    noise = torch.randn(len(targets), 8, generator=torch.Generator().manual_seed(0))
    return F.one_hot(targets, 8) + 0.2 * noise, targets


@pytest.mark.parametrize("truth", [(0.2, 0.05, 0.7), (0.0, 1.0, 1.0), (0.3, 0.1, 2.0), (1, 2, 4)])
def test_the_fit_recovers_known_parameters(truth):
    location, scale, shape = truth
    values = weibull_min(shape, location, scale).rvs(50_000, random_state=0)
    fitted = fit_weibull(torch.tensor(values))
    assert fitted.location == pytest.approx(location, abs=0.03 * scale)
    assert fitted.scale == pytest.approx(scale, rel=0.03)
    assert fitted.shape == pytest.approx(shape, rel=0.03)


def test_the_outlier_probability_is_the_least_weibull_cdf_over_classes():
    latents, targets = clusters(400, 300, 200)
    z = latents.double().numpy()
    queries = torch.cat([latents, torch.randn(50, 8, generator=torch.Generator().manual_seed(1))])
    cdfs = []
    for target in range(3):
        own = z[targets == target]
        mean = own.mean(axis=0, keepdims=True)
        tail = np.sort(cdist(own, mean, "cosine")[:, 0])[-len(own) // 20 :]
        location, scale, shape = fit_weibull(torch.tensor(tail))
        cdfs.append(weibull_min(shape, location, scale).cdf(cdist(queries, mean, "cosine")[:, 0]))

    found = outlier_probability(OpenSet(latents, targets, 0.05).strangeness(queries))
    np.testing.assert_allclose(found, np.min(cdfs, axis=0), atol=1e-3)
    assert (found[:900] > 0).float().mean() == pytest.approx(0.05, abs=0.02)
    assert found[900:].median() > 0.99


def test_a_tail_of_two_points_or_of_copies_borrows_the_pooled_fit():
    latents, targets = clusters(400, 40, 200)
    latents[440:] = latents[440]
    open_set = OpenSet(latents, targets, 0.05)
    distances = 1 - F.cosine_similarity(latents, open_set.means[targets])
    pooled = fit_weibull(distances.topk(32).values)
    assert open_set.tails[1] == open_set.tails[2] == pytest.approx(pooled, rel=1e-2)
    assert open_set.tails[0] != open_set.tails[1]


def test_copies_in_a_short_pooled_tail_lengthen_it():
    latents, targets = clusters(10, 10)
    once = OpenSet(latents, targets, 0.05)
    twice = OpenSet(latents.repeat(2, 1), targets.repeat(2), 0.05)
    assert twice.tails[0] == pytest.approx(once.tails[0], rel=1e-2)


@pytest.mark.parametrize("sizes", [(1,), (1, 1, 1), (2, 2)])
def test_with_no_tail_at_all_examples_are_still_familiar_and_their_opposite_not(sizes):
    latents, targets = clusters(*sizes)
    open_set = OpenSet(latents, targets, 0.05)
    assert outlier_probability(open_set.strangeness(latents)).max() < 0.2
    assert outlier_probability(open_set.strangeness(-latents.sum(dim=0)[None])) > 0.95
