"""`bsemu.run` and `bsemu.resume`."""

from pathlib import Path
from typing import Any

from bsemu.api.inputs import scenario_file
from bsemu.api.options import RESUME_OPTIONS, Pathlike, RunOptions
from bsemu.api.session import resume_session, run_session
from bsemu.results.run import RunResult
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.overrides import Overrides


def run(
    scenario: Source = "thesis",
    *,
    policy: str | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
    controller: str | None = None,
    **options: Any,
) -> RunResult:
    """Run one scenario: a built-in name, a TOML file, a dictionary or a `Scenario`.

    The arguments are the options of `bsemu run`; `overrides` is `--set`, as in `{"traffic.erlangs": 8}`.
    Raises `InputError` for bad input, and `RunError` for a run that failed.
    """
    checked = RunOptions(**options)
    loaded = load_scenario(scenario, policy=policy, controller=controller, seed=seed, overrides=overrides)
    return run_session(loaded, checked, inputs=scenario_file(scenario))


def resume(folder: Pathlike, **options: Any) -> RunResult:
    """Go on with the run that was writing to `folder`, on any backend and number of hosts."""
    if unknown := options.keys() - {*RESUME_OPTIONS, "progress"}:
        raise TypeError(f"resume() got an unexpected keyword argument {min(unknown)!r}")
    return resume_session(Path(folder).expanduser(), RunOptions(**options))
