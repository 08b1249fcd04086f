"""Write each dashboard's JSON where Grafana's provisioning finds it."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.source.calls import backhaul, comparison, stations
from deploy.grafana.source.emulator import health, learning
from deploy.grafana.source.flows import flows

FOLDER = Path(__file__).parent.with_name("dashboards")


def rendered() -> dict[Path, str]:
    boards = (build() for build in (comparison, stations, learning, flows, backhaul, health))
    encoder = JSONEncoder(sort_keys=True, indent=1)
    return {FOLDER / f"{board.uid}.json": encoder.encode(board) + "\n" for board in boards}


if __name__ == "__main__":
    for path, text in rendered().items():
        path.write_text(text, encoding="utf-8")
