"""A distributed multi-agent base-station emulator."""

import pkgutil
from typing import TYPE_CHECKING, Any

from bsemu.siblings import prefer_siblings

if TYPE_CHECKING:
    from bsemu.api.checking import check as check
    from bsemu.api.comparing import compare as compare
    from bsemu.api.offered import traffic as traffic
    from bsemu.api.outages import outages as outages
    from bsemu.api.planning import plan as plan
    from bsemu.api.session import resume as resume
    from bsemu.api.session import run as run
    from bsemu.api.sizing import size as size
    from bsemu.api.training import train as train
    from bsemu.results.comparison import Comparison as Comparison
    from bsemu.results.folder import load_results as load_results
    from bsemu.results.outages import OutageRanking as OutageRanking
    from bsemu.results.plan import Plan as Plan
    from bsemu.results.run import RunResult as RunResult
    from bsemu.results.sizing import Sizing as Sizing
    from bsemu.results.training import Training as Training
    from bsemu.scenario.load import load_scenario as load_scenario
    from bsemu.scenario.model import Scenario as Scenario
    from simclock.errors import InputError as InputError
    from simclock.errors import RunError as RunError

__version__ = "0.1.0"

prefer_siblings()

# Imported on first use, so that `bsemu --help` and the hosts load none of it.
_HOMES = {
    "run": "bsemu.api.session",
    "resume": "bsemu.api.session",
    "compare": "bsemu.api.comparing",
    "train": "bsemu.api.training",
    "size": "bsemu.api.sizing",
    "outages": "bsemu.api.outages",
    "plan": "bsemu.api.planning",
    "traffic": "bsemu.api.offered",
    "check": "bsemu.api.checking",
    "load_scenario": "bsemu.scenario.load",
    "load_results": "bsemu.results.folder",
    "Scenario": "bsemu.scenario.model",
    "RunResult": "bsemu.results.run",
    "Comparison": "bsemu.results.comparison",
    "Training": "bsemu.results.training",
    "Sizing": "bsemu.results.sizing",
    "OutageRanking": "bsemu.results.outages",
    "Plan": "bsemu.results.plan",
    "InputError": "simclock.errors",
    "RunError": "simclock.errors",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bsemu' has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
