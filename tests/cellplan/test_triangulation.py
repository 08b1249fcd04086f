from itertools import combinations

import numpy as np
import pytest
from scipy.spatial import Delaunay, distance_matrix

from cellplan.sites.sphere import EARTH_RADIUS_M, flatten, to_space
from cellplan.sites.triangulation import triangulate
from tests.cellplan.plans import city, edges, plan_of

FAR = 35_000


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_edges_are_the_short_delaunay_edges(seed):
    points = city(400, seed)
    apart = distance_matrix(points, points)
    sixth = np.sort(apart, axis=1)[:, 6]
    plain = {pair for triangle in Delaunay(points).simplices.tolist() for pair in combinations(sorted(triangle), 2)}
    plain = {(a, b) for a, b in plain if apart[a, b] <= min(2 * sixth[a], 2 * sixth[b], 3000)}
    assert edges(triangulate(points, 3000)) == plain


@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (3, -7)])
@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_collinear_sites_form_a_chain(direction, count):
    points = 100.0 * np.outer(np.arange(count), direction)
    assert edges(triangulate(points, FAR)) == {(site, site + 1) for site in range(count - 1)}


def test_a_hexagonal_grid_in_whole_metres_is_recovered():
    grid = plan_of(rows=9, cols=12)
    assert edges(triangulate((grid.positions * 500).round() + 5e6, FAR)) == edges(grid.adjacency)


def test_the_ties_of_a_square_grid_fall_one_way_whatever_the_rounding():
    points = 200.0 * np.mgrid[:12, :12].reshape(2, -1).T
    graph = triangulate(points, FAR)
    assert np.count_nonzero(graph.sizes() == 6) == 100
    noise = np.random.default_rng(1).normal(0, 1e-11, points.shape)
    assert edges(triangulate(points + noise, FAR)) == edges(graph)


def test_the_ties_of_a_ring_do_not_depend_on_rounding():
    angles = np.arange(12) * np.pi / 6
    points = 900 * np.column_stack([np.cos(angles), np.sin(angles)])
    noises = np.random.default_rng(1).normal(0, 1e-11, (5, 12, 2))
    assert all(edges(triangulate(points + noise, FAR)) == edges(triangulate(points, FAR)) for noise in noises)


def test_points_in_space_agree_with_the_library():
    east, north = np.random.default_rng(1).uniform([-180, -90], [180, 90], (500, 2)).T
    a, b = np.radians(east), np.radians(north)
    expected = np.column_stack([np.cos(b) * np.cos(a), np.cos(b) * np.sin(a), np.sin(b)])
    assert np.abs(to_space(east, north) - EARTH_RADIUS_M * expected).max() < 1e-6


@pytest.mark.parametrize(("east", "north"), [(9, 45), (179.999, -17), (-70, 80)])
def test_a_city_on_the_globe_is_joined_as_on_a_map_despite_an_outlier(east, north):
    points = city(200) / 4
    degrees = np.degrees(points / EARTH_RADIUS_M) / [np.cos(np.radians(north)), 1] + [east, north]
    degrees = np.vstack([degrees, [east + 180, -north]])
    space = to_space((degrees[:, 0] + 180) % 360 - 180, degrees[:, 1])
    assert len(edges(triangulate(space, FAR)) ^ edges(triangulate(points, FAR))) <= 4
    assert np.ptp(flatten(space)[:-1] - points, axis=0).max() < 20
