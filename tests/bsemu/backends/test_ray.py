"""Real actors, on the private cluster that the backend starts."""

import ipaddress
import os
from contextlib import suppress
from dataclasses import replace
from unittest.mock import Mock

import psutil
import pytest
import ray
from ray.autoscaler.v2.sdk import get_cluster_status

import bsemu
from bsemu.backends import ray_backend
from bsemu.backends.child import usable_cores
from bsemu.backends.cluster import cluster
from bsemu.backends.execute import execute
from bsemu.backends.spread import map_runs
from simclock.errors import InputError, RunError
from simclock.settings import MINUTE_US
from tests.bsemu.backends.jobs import once_at, small_job, witnessed
from tests.bsemu.backends.processes import alive, hosts_under, until
from tests.bsemu.backends.test_spread import die, freeze_once, refuse

HERE = psutil.Process()

pytestmark = pytest.mark.xdist_group("ray")


@pytest.fixture(scope="module", autouse=True)
def private_cluster(tmp_path_factory):
    """Started in a user's folder, whose files have the names of modules that the hosts need."""
    before, home = set(HERE.children()), os.environ.get("HOME")
    folder = tmp_path_factory.mktemp("study")
    for name in ("controller", "bsemu", "zmq"):
        (folder / f"{name}.py").write_text("raise RuntimeError('a file of the user was imported')")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.chdir(folder)
        with cluster():
            assert os.environ.get("HOME") == home
            yield
            family = set(HERE.children(recursive=True)) - before
    until(lambda: not alive(family), seconds=30)


def test_actors_give_the_local_result_though_one_dies_and_one_freezes(monkeypatch, caplog, capsys):
    monkeypatch.setenv("BSEMU_PATIENCE", "4s")
    deeds = [
        once_at(4 * MINUTE_US, lambda: hosts_under(HERE)[0].kill()),
        once_at(8 * MINUTE_US, lambda: hosts_under(HERE)[0].suspend()),
    ]
    _, seen = witnessed(small_job(), lambda time_us: [deed(time_us) for deed in deeds], backend="ray", hosts=2)
    assert seen.health[-1].recoveries >= 2
    assert "gave no sign of life" in caplog.text
    assert capsys.readouterr().out == ""
    until(lambda: not hosts_under(HERE), seconds=60)


def test_the_private_cluster_listens_on_loopback_only():
    sockets = []
    for process in HERE.children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # An earlier test's actor may be ending.
            sockets += process.net_connections()
    addresses = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"}
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses)


def test_training_on_the_cluster_gives_the_same_weights(tmp_path):
    scenario = {"duration": "10min", "policy": {"init": "zero"}}
    curves = [
        bsemu.train(scenario, days=0.1, seeds=2, backend=backend, save_weights=tmp_path / backend).curve
        for backend in ("local", "ray")
    ]
    assert curves[0] == curves[1]
    assert curves[0][0] != curves[0][-1]


def test_whole_runs_spread_over_the_cluster():
    assert dict(map_runs(abs, [-1, -2, 3], "ray")) == {0: 1, 1: 2, 2: 3}
    with pytest.raises(InputError, match=r"^no 5$"):
        list(map_runs(refuse, [5], "ray"))


def test_a_pool_that_ends_early_cancels_nothing(monkeypatch):
    """Ray aborts the calling process if a task is cancelled just as its answer arrives. Killing an actor is safe."""
    monkeypatch.setattr(ray, "cancel", cancel := Mock())
    with pytest.raises(InputError):
        list(map_runs(refuse, [1, 2, 3], "ray"))
    cancel.assert_not_called()
    until(lambda: ray.available_resources().get("CPU") == usable_cores(), seconds=60)


def test_a_frozen_workers_run_goes_to_another(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("BSEMU_PATIENCE", "3s")
    results = map_runs(freeze_once, [(tmp_path / "frozen", os.getpid(), index) for index in range(3)], "ray")
    assert sorted(results) == [(index, index) for index in range(3)]
    assert "gave no sign of life" in caplog.text


def test_a_run_that_kills_every_worker_is_given_up(monkeypatch):
    monkeypatch.setattr("bsemu.backends.ray_pool.FAILURES_IN_A_ROW", 2)
    with pytest.raises(RunError, match="lost 2 Ray workers in a row"):
        list(map_runs(die, [0], "ray"))


def test_hosts_that_lack_cores_show_the_autoscaler_their_demand_until_they_start(monkeypatch):
    def demand():
        demands = get_cluster_status(ray.get_runtime_context().gcs_address).resource_demands
        return len(demands.placement_group_demand)

    def is_growing():
        shown.append(until(lambda: demand() == 1, seconds=60))
        return really_growing()

    shown, really_growing, hosts = [], ray_backend._is_growing, usable_cores() + 1
    monkeypatch.setattr(ray_backend, "FIXED_SIZE", {"no node": "has this"})
    monkeypatch.setattr(ray_backend, "MAX_REACTION_S", 0.1)
    monkeypatch.setattr(ray_backend, "_is_growing", is_growing)
    monkeypatch.setattr(ray_backend._Actors, "start", Mock(side_effect=RunError("the hosts start")))
    with pytest.raises(RunError, match="the hosts start"):  # A large machine would start too many.
        execute(replace(small_job(network={"rows": 2, "cols": hosts}), backend="ray", hosts=hosts))
    assert shown
    until(lambda: not demand() and ray.available_resources().get("CPU") == usable_cores(), seconds=60)
