"""`bsemu.train`: checking what is asked, running the rounds with checkpoints, and writing the weights."""

import logging
import math
import shlex
from pathlib import Path

from bsemu.api.manifest import Budget, Manifest, begun, publish
from bsemu.api.options import SEEDS, BackendName, Pathlike, RunOptions, optional_path
from bsemu.api.outputs import (
    Drafts,
    check_files_free,
    check_outputs,
    files_claimed,
    not_a_learner,
    scenario_file,
    write_weights,
)
from bsemu.api.progress import Meter
from bsemu.api.rounds import Rounds, run_episode
from bsemu.backends.checkpoint import CheckpointFile
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.spread import worker_pool
from bsemu.idle import build_world
from bsemu.results import folder
from bsemu.results.files import write_whole
from bsemu.results.text import value_text
from bsemu.results.training import Training
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.objects import Policy
from bsemu.scenario.overrides import Overrides
from bsemu.scenario.services import users_file
from bsemu.world import World
from simclock.errors import InputError
from simclock.settings import DAY_US, SECOND_US, format_duration

MAX_RUNS, MAX_SEEDS = 10_000_000, 10_000
_DEFAULT_EVENTS = 1.2e9  # about two minutes on two cores
_DEFAULT_RUNS = 40, 2400  # the fewest and the most

log = logging.getLogger("bsemu")


def train(
    scenario: Source = "thesis",
    *,
    save_weights: Pathlike | None = None,
    policy: Policy | None = None,
    days: float | None = None,
    seeds: int = SEEDS,
    seed: int | None = None,
    overrides: Overrides = (),
    backend: BackendName = "local",
    out: Pathlike | None = None,
    overwrite: bool = False,
    report: bool = True,
    progress: bool = False,
) -> Training:
    """Improve a policy's weights over many runs of the scenario, `days` of simulated time in all.

    The learning curve is measured on `seeds` seeds from `seed` up, which the training never meets. The weights go to
    `save_weights`, to the folder `out`, or to both. With `out`, `bsemu.resume` goes on after an interruption.
    """
    files = {"out": optional_path(out), "save_weights": optional_path(save_weights)}
    options = RunOptions(backend=backend, overwrite=overwrite, report=report, progress=progress, **files)  # type: ignore[arg-type]
    loaded = load_scenario(scenario, policy=policy, seed=seed, overrides=overrides)
    loaded = loaded.model_copy(update={"controller": None})
    if not loaded.policy.learns():
        raise InputError(f"{not_a_learner(loaded.policy.name)}, so it cannot be trained")
    if dict(loaded.policy).get("frozen"):
        raise InputError("policy.frozen keeps the weights as they are: leave it out to train them")
    if not (options.out or options.save_weights):
        raise InputError("the trained weights need a place: give --save-weights FILE or --out DIR")
    check_outputs(loaded, options, scenario_file(scenario))
    with Interrupts().caught():
        world = build_world(loaded, foreseen={"policy.same_weights"})
    budget = _budget(world, days, seeds)
    with folder.reserved(options.out, overwrite), files_claimed(options):
        check_files_free(options)
        place, drafts = options.out and folder.place_for_new(options.out), Drafts.of(options)
        manifest = Manifest.of(loaded, options, options.out, drafts, budget) if options.out else None
        with begun(manifest, options, place, drafts, lambda: bool(place and (place / folder.CHECKPOINT).exists())):
            return carry_out(world, budget, options, place, drafts)


def _budget(world: World, days: float | None, seeds: int) -> Budget:
    duration_us = world.scenario.duration
    if not 2 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be from 2, which an interval needs, to {MAX_SEEDS:,}, not {seeds}")
    if days is None:
        runs = _DEFAULT_EVENTS / max(world.events_per_second * duration_us / SECOND_US, 1)
        return Budget(runs=int(min(max(runs, _DEFAULT_RUNS[0]), _DEFAULT_RUNS[1])), seeds=seeds)
    runs = days * DAY_US / duration_us
    if not (math.isfinite(runs) and 2 <= round(runs, 6) <= MAX_RUNS):
        raise InputError(
            f"--days {days:g} must make from 2 to {MAX_RUNS:,} runs of {format_duration(duration_us)}: "
            "change --days or duration"
        )
    return Budget(runs=int(round(runs, 6)), seeds=seeds)


def carry_out(world: World, budget: Budget, options: RunOptions, place: Path | None, drafts: Drafts) -> Training:
    """Train from the checkpoint in `place`, if it has one, and let the results replace earlier ones."""
    with Interrupts().caught():
        rounds = Rounds(world, budget)
        if world.scenario.has_objective and not rounds.trainer.follows_objective:
            log.warning("%s learns for its own reward: [objective] only measures it", world.scenario.policy.name)
        saved = CheckpointFile(place / folder.CHECKPOINT, world.scenario) if place else None
        if saved and saved.path.exists():
            rounds.restore(saved.read())
        _run_rounds(rounds, options, saved)
        result, weights = rounds.result(), rounds.trainer.arrays["result"]
        if options.save_weights:
            write_weights(drafts.path(options, "save_weights"), world, weights)
        if place:
            write_weights(place / folder.WEIGHTS["stations"], world, weights)
            if options.report:
                from bsemu.pages.page import write_page
                from bsemu.pages.training import training_page

                write_page(place, training_page(result))
            write_whole(place / folder.RESULTS, result.model_dump_json(indent=1))
        publish(options, place, drafts)
    file = options.save_weights or Path(str(options.out), folder.WEIGHTS["stations"])
    frozen = " --set policy.frozen=true" * getattr(rounds.trainer.steady, "frozen", False)
    own = f"--policy {shlex.quote(name)} " if users_file(name := world.scenario.policy.name) else ""
    log.info("to use the weights, add %s--set %s%s", own, shlex.quote(f"policy.weights={file}"), frozen)
    return result


def _run_rounds(rounds: Rounds, options: RunOptions, saved: CheckpointFile | None) -> None:
    def describe(done: int) -> str:
        metric, latest = rounds.result().lead(), rounds.curve[-1]
        value = value_text(latest.metrics[metric.name].mean, metric.unit)
        return f"round {done} of {rounds.count}, {metric.label.lower()} {value} after {latest.days:,.4g} days"

    most = max(rounds.runs_each, len(rounds.seeds))
    with Meter(rounds.count, options.progress) as meter, worker_pool(run_episode, most, options.backend) as run_all:
        while rounds.done < rounds.count:
            rounds.step(run_all)
            if saved:
                saved.write(rounds.checkpoint())
            meter.update(rounds.done, describe)
