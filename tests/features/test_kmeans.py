from collections import Counter
from itertools import permutations

import torch
from scipy.stats import chisquare
from sklearn.cluster import KMeans

from handful.features.kmeans import euclidean, kmeans, lloyd, nearest_centre, plus_plus


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def test_nearest_centre_is_the_nearest():
    points, centres = torch.randn(300, 5, generator=seeded()).split([280, 20])
    assert nearest_centre(points, centres).equal(torch.cdist(points, centres).argmin(dim=1))


def test_lloyd_agrees_with_scikit_learn():
    points = torch.randn(400, 6, generator=seeded())
    expected = KMeans(7, init=points[:7].numpy(), max_iter=4, tol=0).fit(points.numpy())
    torch.testing.assert_close(
        lloyd(points, points[:7], 4), torch.tensor(expected.cluster_centers_)
    )


def test_a_centre_without_points_stays_put():
    centres = lloyd(torch.tensor([[0.0], [2.0]]), torch.tensor([[50.0], [0.0], [90.0]]), 2)
    assert centres.tolist() == [[50], [1], [90]]


def test_seeding_has_the_distribution_of_one_draw_at_a_time():
    points = torch.tensor([[0.0], [1.0], [2.0], [2.5], [3.0]])
    squared = torch.cdist(points, points).square().double()

    def chance(order):
        picks, product = [0], 1.0
        for pick in order:
            nearest = squared[picks].amin(dim=0)
            product *= float(nearest[pick] / nearest.sum())
            picks.append(pick)
        return product

    generator, first, runs = seeded(), torch.tensor([0]), 2000
    seen = Counter(
        tuple(plus_plus(euclidean(points), 5, first, 4, generator)[1:].tolist())
        for _ in range(runs)
    )
    orders = list(permutations(range(1, 5), 3))
    assert chisquare([seen[o] for o in orders], [runs * chance(o) for o in orders]).pvalue > 0.01


def test_seeding_takes_every_distinct_point_before_a_copy():
    points = torch.randn(4, 50, generator=seeded()).repeat(10, 1)
    picks = plus_plus(euclidean(points), 40, torch.tensor([0]), 9, seeded())
    assert len(picks.unique()) == 9
    assert sorted((picks[:4] % 4).tolist()) == [0, 1, 2, 3]


def test_kmeans_follows_its_own_seed_alone():
    points = torch.randn(200, 4, generator=seeded())
    torch.manual_seed(1)
    first = kmeans(points, 8, seeded(3))
    torch.manual_seed(2)
    assert kmeans(points, 8, seeded(3)).equal(first)
    assert not kmeans(points, 8, seeded(4)).equal(first)
