"""What acts on a whole station must name all its sectors."""

import pytest

import bsemu
from bsemu.idle import build_world
from cellplan.names import stations_named
from simclock.errors import InputError
from tests.cellplan.plans import site_plan, write

SECTORS = "cell,x,y\nN1,0,0\nN2,0,0\nN3,5,0\nS1,0,900\n"


def world_with(folder, sites, **keys):
    return build_world(bsemu.load_scenario({"network": {"layout": "sites", "file": write(folder, sites)}, **keys}))


def struck(folder, sites, *names):
    world = world_with(folder, sites, outage=[{"kind": "down", "stations": names}])
    partition = world.partition(world.owners(1), 0)
    return partition.ids[partition.struck[:, 0]].tolist()


@pytest.mark.parametrize("names", [["N1"], ["N2"], ["S1", "N1", "N2"]])
def test_an_outage_of_some_sectors_does_not_take_down_the_site(tmp_path, names):
    with pytest.raises(InputError, match=r"one sector of a site that also has .*'N3'.*\[\"N1\", \"N2\", \"N3\"\]"):
        struck(tmp_path, SECTORS, *names)


def test_an_outage_of_a_whole_site(tmp_path):
    assert (struck(tmp_path, SECTORS, "n3", "N1", "N2"), struck(tmp_path, SECTORS, "S1")) == (["N1"], ["S1"])
    assert struck(tmp_path, "site,x,y\nN,0,0\nN,0,0\nS,0,900\n", "N") == ["N"]


def test_a_hot_spot_on_one_sector_does_not_raise_the_site(tmp_path):
    with pytest.raises(InputError, match="'N2' is one sector"):
        world_with(tmp_path, SECTORS, traffic={"hotspot": [{"stations": ["N2"], "factor": 3}]})


def test_a_sector_whose_id_is_used_at_another_site_can_still_be_named(tmp_path):
    plan = site_plan(tmp_path, "cell,x,y\n5,0,0\n7,0,0\n7,0,900\n")
    with pytest.raises(InputError, match="also has '7#2'"):
        stations_named(plan, ["5"], "key", whole=True)
    assert stations_named(plan, ["5", "7#2", "7"], "key", whole=True).tolist() == [0, 0, 1]


def test_an_id_is_found_however_a_program_saved_it(tmp_path):
    plan = site_plan(tmp_path, "id,q,r\n12.0,0,0\nOld\u00a0Town,1,0\n")
    assert stations_named(plan, ["old town", "12"], "key").tolist() == [1, 0]


def test_a_zone_takes_the_id_of_any_merged_row(tmp_path):
    zones = [{"stations": ["n2", "S1"], "peak_mbps": [8, 2]}]
    world = world_with(tmp_path, SECTORS, service="flows", traffic={"mbps": 5, "zone": zones})
    assert world.setup.traffic.zones(world.plan).peak_mbps[:, 1].tolist() == [8, 2]
