import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import blobs

from handful.features import blocks, geometry, neighbours
from handful.features.duplicates import group_duplicates
from handful.features.geometry import Geometry, neighbour_whitening, smooth_in_place
from handful.features.geometry_file import cached_geometry
from handful.features.neighbours import neighbour_graph
from handful.features.pool import FeaturePool


def unit_points(n, seed=0, **options):
    return FeaturePool(blobs(n, seed=seed, **options)[0]).unit


@settings(max_examples=25, deadline=None, derandomize=True)
@given(n=st.integers(2, 60), k=st.integers(1, 20), copies=st.integers(1, 4))
def test_the_graph_holds_each_points_nearest_others(n, k, copies):
    points = unit_points(n, seed=n).repeat(copies, 1)
    graph = neighbour_graph(points, k)
    cosines = (points @ points.T).fill_diagonal_(-2)
    expected = cosines.topk(min(k, len(points) - 1)).values
    torch.testing.assert_close(graph.cosines, expected)
    torch.testing.assert_close(cosines.gather(1, graph.rows), expected)


def test_the_search_by_cells_finds_most_true_neighbours(monkeypatch):
    points = unit_points(3000, classes=30, spread=0.7)
    exact = neighbour_graph(points, 10).rows
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 0)
    found = neighbour_graph(points, 10)
    assert (found.rows[:, :, None] == exact[:, None]).any(dim=2).float().mean() > 0.95
    torch.testing.assert_close(found.cosines, (points[:, None] * points[found.rows]).sum(dim=2))


def test_whitening_is_the_inverse_root_of_the_neighbours_scatter():
    points = unit_points(80)
    rows = neighbour_graph(points, 10).rows
    scatter = sum(torch.outer(d := points[i] - points[j], d) for i in range(80) for j in rows[i])
    shrunk = scatter / scatter.diagonal().mean() + 0.3 * torch.eye(32)
    whitening = neighbour_whitening(points, torch.arange(80), rows)
    torch.testing.assert_close(whitening @ shrunk @ whitening, torch.eye(32), atol=1e-4, rtol=0)


def test_smoothing_converges_to_the_dense_solution(monkeypatch):
    monkeypatch.setattr(geometry, "_SMOOTHING_STEPS", 100)
    points = unit_points(50, width=100)
    graph = neighbour_graph(points, 4)
    linked = torch.zeros(50, 50).scatter_(1, graph.rows, 1).bool()
    weights = (points @ points.T) ** 3 * (0.1 * (linked | linked.T) + 0.9 * (linked & linked.T))
    expected = torch.linalg.solve(torch.eye(50) - 0.8 * F.normalize(weights, p=1), 0.2 * points)
    smooth_in_place(points, graph, 0.8)
    torch.testing.assert_close(points, expected)


@pytest.mark.parametrize("length", [3, 40])
def test_each_burst_becomes_one_group_and_nothing_else_does(length):
    stills = unit_points(300)
    shaken = stills[:20].repeat(length, 1) + 0.004 * torch.randn(20 * length, 32)
    groups = group_duplicates(F.normalize(torch.cat([stills, shaken])), 8)
    assert groups.leaders.tolist() == list(range(300))
    assert groups.group_of[300:].tolist() == list(range(20)) * length


def test_a_slow_pan_does_not_chain_into_one_group():
    angles = torch.linspace(0, 3, 600)
    pan = F.pad(torch.stack([angles.cos(), angles.sin()], dim=1), (0, 30))
    points = torch.cat([unit_points(2000), pan])
    groups = group_duplicates(points, 16)
    assert (points * points[groups.leaders[groups.group_of]]).sum(dim=1).min() > 0.8


def test_new_points_are_placed_where_their_twins_in_the_pool_are():
    features = blobs(400, classes=5)[0]
    pool = FeaturePool(features)
    placed = pool.like(features[:50] + 0.01).smoothed(torch.arange(50))
    assert (placed * pool.smoothed(torch.arange(50))).sum(dim=1).min() > 0.97


def test_the_geometry_file_is_reused_unless_it_is_damaged_or_stale(tmp_path, monkeypatch):
    built, build = [], Geometry.of
    monkeypatch.setattr(Geometry, "of", lambda unit: built.append(1) or build(unit))
    file, features = tmp_path / "geometry", blobs()[0]

    def smoothed(x, keys=range(240)):
        return cached_geometry(file, torch.tensor(keys), FeaturePool(x).unit).smoothed.clone()

    first = smoothed(features)
    assert torch.equal(smoothed(features), first)
    assert len(built) == 1
    for damaged in (file.read_bytes()[:-9] + b"\x7f" * 9, b"", file.read_bytes()[:500]):
        file.write_bytes(damaged)
        assert torch.equal(smoothed(features), first)
    assert not torch.equal(smoothed(np.flip(features, axis=0), range(1, 241)), first)


@pytest.fixture(params=[0, 2**26], ids=["half", "single"])
def large(request, monkeypatch):
    """Pools of a thousand rows count as large, in each precision."""
    monkeypatch.setattr(geometry, "_UPDATED_FROM", 1000)
    monkeypatch.setattr(blocks, "_HALF_PRECISION_FROM", request.param)
    monkeypatch.setattr(neighbours, "_POINTS_AT_A_TIME", 500)


@pytest.mark.usefixtures("large")
def test_a_large_pool_grows_without_starting_afresh(tmp_path):
    features, labels = blobs(1500, classes=5)
    old, new = features[labels < 4], np.r_[features[labels == 4][:50], blobs(4, 5, seed=1)[0]]
    pool = FeaturePool(old)
    before = pool.smoothed(pool.rows)
    grown = pool.extended(new)
    assert torch.equal(grown.smoothed(pool.rows), before)
    added = grown.smoothed(torch.arange(1200, 1254))
    assert (added[:50] @ added[0]).min() > 0.8 > (before @ added[0]).max()
    assert (added[50:] * before[:4]).sum(dim=1).min() > 0.8
    assert grown.geometry.spare == 120 - 54
    assert grown.extended(features[:200]).geometry.spare == 145

    cached_geometry(tmp_path / "file", pool.rows.cpu(), pool.unit)
    from_file = cached_geometry(tmp_path / "file", grown.rows.cpu(), grown.unit)
    assert torch.equal(from_file.smoothed, grown.geometry.smoothed)


@pytest.mark.usefixtures("large")
def test_rows_leave_and_come_back_without_moving_the_others(tmp_path):
    features = blobs(1200, classes=5)[0]
    pool = FeaturePool(np.r_[features, features[:10]])  # ten pairs of copies

    def smoothed(rows):
        found = cached_geometry(tmp_path / "file", rows.cpu(), pool.unit[rows])
        assert torch.equal(found.group_of[found.leaders].cpu(), torch.arange(len(found.leaders)))
        assert 0 <= found.neighbours.min() <= found.neighbours.max() < len(found.leaders)
        return found.smoothed[found.group_of].float()

    before = smoothed(pool.rows)
    left = pool.rows[(pool.rows % 30 != 0) & (pool.rows != 5)]
    assert torch.equal(smoothed(left), before[left])
    again = smoothed(pool.rows)
    assert torch.equal(again[left], before[left])
    assert (again * before).sum(dim=1).min() > 0.95
    assert not torch.equal(smoothed(left), before[left])  # over a tenth has now changed


@pytest.mark.parametrize("width", [2, 32])
def test_a_small_pool_that_is_extended_is_as_if_made_whole(width):
    features = blobs(width=width)[0]
    extended = FeaturePool(features[:50]).extended(features[50:])
    torch.testing.assert_close(extended.unit, FeaturePool(features).unit)
