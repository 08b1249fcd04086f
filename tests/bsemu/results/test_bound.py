import math

import pytest

from bsemu.results.bound import erlang_b, least_blocking
from tests.bsemu.small import command
from tests.hosts import run_hosts, world_of


@pytest.mark.parametrize(("erlangs", "channels"), [(10, 10), (0.5, 1), (70, 70)])
def test_erlang_b_is_the_last_term_of_a_truncated_poisson_law(erlangs, channels):
    terms = [erlangs**calls / math.factorial(calls) for calls in range(channels + 1)]
    assert erlang_b(erlangs, channels) == pytest.approx(terms[-1] / sum(terms))


def test_the_bound_is_reached_where_every_station_interferes_with_every_other():
    traffic = {"erlangs": 20, "handoff_probability": 0}
    world = world_of("random", network={"rows": 2, "cols": 2}, traffic=traffic, duration="200h")
    assert least_blocking(world.plan, 20) == pytest.approx(erlang_b(80, 70))
    assert run_hosts(world).blocking == pytest.approx(erlang_b(80, 70), abs=0.005)


def test_two_cliques_in_a_row_put_all_the_loss_on_the_station_that_they_share():
    plan = world_of("random", network={"rows": 1, "cols": 3, "reuse_distance": 2}).plan
    assert least_blocking(plan, 40) == pytest.approx(2 * erlang_b(80, 70) / 3)


def test_a_comparison_shows_the_bound_where_it_holds(tmp_path, capsys):
    (tmp_path / "loads.csv").write_text("id,erlangs\n0,50\n1,30\n2,5\n")
    keys = "--set network.rows=1 --set network.cols=3 --set network.reuse_distance=2 --set traffic.load_file="
    line = f"compare --policy fixed --seeds 2 --jobs 1 {keys}{tmp_path / 'loads.csv'}"
    printed = " ".join(command(capsys, f"{line} --set traffic.handoff_probability=0").out.split())
    assert f"no policy can block less than {100 * erlang_b(80, 70) * 80 / 85:.2f}" in printed
    for other in ("", "--set traffic.handoff_probability=0 --set duration=1h"):
        assert "no policy" not in command(capsys, f"{line} {other}").out
