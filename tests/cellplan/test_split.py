import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellplan.split import locality_order, split
from simclock.errors import InputError
from tests.cellplan.plans import as_csv, edges, plan_of, site_plan


def border(plan, owners):
    return sum(owners[a] != owners[b] for a, b in edges(plan.adjacency))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from([0.0, 1.0, 1e6]), min_size=20, max_size=20), st.integers(1, 20))
def test_no_host_is_empty(weights, hosts):
    owners = split(plan_of(rows=4, cols=5), np.array(weights), hosts)
    assert owners.dtype == np.int32
    assert set(owners) == set(range(hosts))


def test_a_rhombus_is_halved_along_a_row():
    plan = plan_of(rows=40, cols=40)
    owners = split(plan, np.ones(1600), 2)
    assert np.bincount(owners).tolist() == [800, 800]
    assert border(plan, owners) <= 2 * 40 - 1


@pytest.mark.parametrize("hosts", [2, 3, 7])
def test_scattered_sites_are_balanced_by_traffic_with_short_borders(tmp_path, hosts):
    plan = site_plan(tmp_path, as_csv(np.random.default_rng(1).uniform(-9000, 9000, (3000, 2))))
    weights = np.where(plan.positions[:, 0] > 0, 5.0, 1.0)
    owners = split(plan, weights, hosts)
    assert np.bincount(owners, weights) == pytest.approx(weights.sum() / hosts, rel=0.01)
    # Half as long again as square tiles need: a border crosses about 2.2 edges per spacing of the sites.
    assert border(plan, owners) < 1.5 * 2.2 * 2 * (np.sqrt(hosts) - 1) * np.sqrt(3000)


def test_pairs_without_coordinates_split_well(tmp_path):
    grid = plan_of(rows=30, cols=30)
    pairs = np.random.default_rng(1).permutation(sorted(edges(grid.adjacency)))
    (tmp_path / "pairs.csv").write_text(as_csv(pairs, "from,to"))
    plan = plan_of(layout="sites", adjacent_file=tmp_path / "pairs.csv")
    assert border(plan, split(plan, np.ones(900), 2)) < 90


def test_more_hosts_than_stations_are_refused():
    with pytest.raises(InputError, match="49"):
        split(plan_of(), np.ones(49), 50)


@pytest.mark.parametrize("tile", [16, 64])
def test_runs_of_the_locality_order_are_compact(tile):
    plan = plan_of(rows=50, cols=45)
    order = locality_order(plan)
    assert sorted(order) == list(range(plan.stations))
    runs = plan.positions[order[: plan.stations // tile * tile]].reshape(-1, tile, 2)
    assert np.ptp(runs, axis=1).max(axis=1).mean() < 1.25 * np.sqrt(tile)
