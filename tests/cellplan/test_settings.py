import tomllib

import pytest
import tomli_w
from pydantic import ValidationError

from cellplan.settings import LAYOUTS, NetworkSettings, for_layout

AREA = {"west": 1, "south": 2, "east": 3, "north": 4}


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"layout": "hexagon", "radius": 4, "wrap": True},
        {"layout": "sites", "file": "a.csv"},
        {
            "layout": "sites",
            "file": "a.csv",
            "where": {"net": [1, "02"], "radio": "LTE"},
            "area": AREA,
            "columns": {"id": "c"},
        },
    ],
)
def test_settings_survive_json_and_toml(keys):
    settings = NetworkSettings(**keys)
    assert NetworkSettings.model_validate_json(settings.model_dump_json()) == settings
    text = tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True))
    assert NetworkSettings(**tomllib.loads(text)) == settings


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"radius": 2}, 'radius needs network.layout = "hexagon"'),
        ({"file": "a.csv"}, 'file needs network.layout = "sites"'),
        ({"layout": "hexagon", "rows": 7}, "rows needs"),
        ({"layout": "sites"}, "needs network.file"),
        ({"layout": "square"}, "choose from rhombus, hexagon, sites"),
        ({"channels": 1025}, "1024"),
    ],
)
def test_keys_that_do_not_fit_are_refused(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        NetworkSettings(**keys)


def test_only_the_spectrum_is_shared_by_all_layouts():
    owned = {key for kind in LAYOUTS.values() for key in kind.keys}
    separations = {f"{where}_separation" for where in ("station", "site", "adjacent")}
    spectrum = {"channels", "reuse_distance", "deal", "plan_file", "first_channel", *separations}
    assert set(NetworkSettings.model_fields) - owned == {"layout", *spectrum}
    assert for_layout({"rows": 3, "channels": 5, "typo": 1}, "sites") == {"channels": 5, "typo": 1}
