"""A scenario of an earlier version keeps its meaning: each default that has changed since is written out in it."""

from copy import deepcopy
from typing import Any

from bsemu.scenario.overrides import TomlTable
from simclock.formats import migrated


def up_to_date(table: TomlTable) -> TomlTable:
    """A scenario that names no version is of the latest."""
    if "version" not in table:
        return table
    return migrated(deepcopy(table), table["version"], MIGRATIONS) | {"version": len(MIGRATIONS) + 1}


def _from_version_1(table: TomlTable) -> TomlTable:
    network, traffic = _section(table, "network"), _section(table, "traffic")
    is_flows = table.get("service") == "flows"
    if network.get("layout") == "sites":
        _section(table, "radio").setdefault("model", "none")
        network.setdefault("read_as_version_1", True)
        network.setdefault("order", "file")
        network.setdefault("merge_within_m", 0)
        traffic.setdefault("load_from_sites", False)
    if traffic.get("series_file") or traffic.get("load_relative"):
        traffic.setdefault(*(("mbps", 100) if is_flows else ("erlangs", 10)))
    if traffic.get("series_file"):
        traffic.setdefault("series_relative", True)
        traffic.setdefault("series_is_total", False)
        traffic.setdefault("series_peak_span", "0s")
    if traffic.get("load_file") or traffic.get("load_column"):
        traffic.setdefault("load_relative", False)
    if not is_flows:
        network.setdefault("deal", "even")
    if any(outage.get("kind") == "down" and outage.get("stations") for outage in _outages(table)):
        traffic.setdefault("reselect", False)
    if is_flows and _is_imperfect(table):
        _section(table, "backhaul")["protocol"] = "optimistic"
    return table


def _section(table: TomlTable, name: str) -> dict[str, Any]:
    """The table with this name. A value that is not a table is left for the scenario's own checks to refuse."""
    section = table.setdefault(name, {})
    return section if isinstance(section, dict) else {}


def _outages(table: TomlTable) -> list[dict[str, Any]]:
    outages = table.get("outage")
    return [each for each in outages if isinstance(each, dict)] if isinstance(outages, list) else []


def _is_imperfect(table: TomlTable) -> bool:
    """Whether a message between stations can be late or lost."""
    backhaul = _section(table, "backhaul")
    is_late = any(digit in str(backhaul.get("delay")) for digit in "123456789")
    is_cut = any(outage.get("kind") == "cut" and outage.get("stations") for outage in _outages(table))
    return is_late or bool(backhaul.get("loss")) or is_cut


MIGRATIONS = (_from_version_1,)
