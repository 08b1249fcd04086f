"""The committed dashboards, as Grafana reads them."""

import json

from deploy.grafana.source.__main__ import FOLDER

BOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}


def queries(uid):
    """Each query of a dashboard with its panel's title, and with the variable at its default."""
    (window,) = BOARDS[uid]["templating"]["list"]
    for panel in BOARDS[uid]["panels"]:
        for target in panel["targets"]:
            yield (panel["title"], target | {"expr": target["expr"].replace("$window", window["current"]["value"])})
