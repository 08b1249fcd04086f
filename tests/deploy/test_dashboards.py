import configparser
import itertools
import json

import pytest
import yaml
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.cog.plugins import register_default_plugins
from grafana_foundation_sdk.models.dashboard import Dashboard

from deploy.grafana.source.__main__ import FOLDER, rendered
from deploy.grafana.source.boards import COLUMNS, GRAFANA_VERSION
from deploy.rehearsal.image import ROOT
from tests.deploy.dashboards import BOARDS


def test_the_json_is_current():
    committed = {path: path.read_text() for path in FOLDER.iterdir()}
    assert committed == rendered(), "run `python -m deploy.grafana.source`"


@pytest.mark.parametrize("uid", BOARDS)
def test_the_sdk_reads_back_every_key(uid):
    """Its parser drops any key that Grafana's schema does not have."""
    register_default_plugins()
    read = json.loads(JSONEncoder().encode(Dashboard.from_json(BOARDS[uid])))
    assert read["panels"] == BOARDS[uid]["panels"]
    assert read["templating"] == BOARDS[uid]["templating"]


@pytest.mark.parametrize("uid", BOARDS)
def test_panels_fill_the_grid_without_gap_or_overlap(uid):
    cells = [
        cell
        for box in (panel["gridPos"] for panel in BOARDS[uid]["panels"])
        for cell in itertools.product(range(box["y"], box["y"] + box["h"]), range(box["x"], box["x"] + box["w"]))
    ]
    assert sorted(cells) == list(itertools.product(range(max(cells)[0] + 1), range(COLUMNS)))


def test_provisioning_leads_to_the_dashboards_and_their_data():
    def read(name):
        return yaml.safe_load((FOLDER.parent / name).read_text())

    grafana = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["grafana"]
    assert grafana["image"] == f"grafana/grafana:{GRAFANA_VERSION}"
    folder = read("dashboards.yml")["providers"][0]["options"]["path"]
    assert f"./{FOLDER.relative_to(ROOT).as_posix()}:{folder}:ro" in grafana["volumes"]
    settings = configparser.ConfigParser()
    settings.read(FOLDER.parent / "grafana.ini")
    assert settings["dashboards"]["default_home_dashboard_path"] in {f"{folder}/{uid}.json" for uid in BOARDS}
    used = {panel["datasource"]["uid"] for board in BOARDS.values() for panel in board["panels"]}
    assert used == {source["uid"] for source in read("datasources.yml")["datasources"]}
