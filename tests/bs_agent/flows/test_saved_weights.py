"""Saved weights belong to zones, whatever the order of the stations."""

from pathlib import Path

import numpy as np
import pytest

import bsemu

SITES = ["a,0,0", "b,900,0", "c,1800,20", "d,500,800", "e,1400,700"]
ZONES = [{"stations": ["a", "*"], "peak_mbps": [9, 1]}, {"stations": ["e", "c"], "peak_mbps": [1, 8]}]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(rows, policy, **options):
    Path("sites.csv").write_text("\n".join(["id,x,y", *rows]))
    network = {"layout": "sites", "file": "sites.csv", "order": "file"}
    scenario = {"service": "flows", "duration": "10min", "network": network, "traffic": {"mbps": 12, "zone": ZONES}}
    return bsemu.run(scenario, policy=policy, overwrite=True, **options)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_loaded_weights_are_those_that_the_same_heuristic_has_in_the_new_order(seed, version):
    shuffled = np.random.default_rng(seed).permutation(SITES)
    run(SITES, "local-pg,frozen=true,init=best-peak-rate", save_weights="saved.npz")
    if version == 1:
        with np.load("saved.npz") as saved:
            np.savez("saved.npz", version=1, **{name: saved[name] for name in ("family", "ids", "weights")})
    loaded = run(shuffled, "local-pg,frozen=true,weights=saved.npz")
    assert loaded.digest == run(shuffled, "local-pg,frozen=true,init=best-peak-rate").digest
    assert loaded.digest != run(shuffled, "local-pg,frozen=true").digest


def test_weights_for_other_neighbours_are_refused():
    run(SITES, "local-pg", save_weights="saved.npz")
    swapped = ["a,0,0", "d,900,0", "c,1800,20", "b,500,800", "e,1400,700"]
    with pytest.raises(bsemu.InputError, match="other stations were adjacent"):
        run(swapped, "local-pg,weights=saved.npz")
