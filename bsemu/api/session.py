"""`bsemu.run` and `bsemu.resume`: the one place where a job is run with its observers and output files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from bs_agent.host.state import State
from bsemu.api import training
from bsemu.api.manifest import Manifest, begun, differing, publish, read_manifest
from bsemu.api.options import RESUME_OPTIONS, Pathlike, RunOptions
from bsemu.api.outputs import (
    Drafts,
    Input,
    check_files_free,
    check_outputs,
    files_claimed,
    scenario_file,
    write_weights,
)
from bsemu.api.progress import Meter, RunProgress
from bsemu.api.scoring import result_of
from bsemu.backends import checkpoint
from bsemu.backends.execute import check_hosts, execute
from bsemu.backends.interrupt import Interrupts
from bsemu.backends.job import Job, Observer, Outcome
from bsemu.idle import build_world
from bsemu.results import folder as out
from bsemu.results.run import RunResult
from bsemu.results.sampling import Recorder
from bsemu.scenario.load import Source, load_scenario
from bsemu.scenario.model import Scenario
from bsemu.scenario.objects import Policy
from bsemu.scenario.overrides import Overrides
from bsemu.world import World
from simclock.errors import InputError
from simclock.settings import format_duration

Execute = Callable[[Job, Sequence[Observer]], Outcome]


log = logging.getLogger("bsemu")


def run(
    scenario: Source = "thesis",
    *,
    policy: Policy | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
    controller: Policy | None = None,
    **options: Any,
) -> RunResult:
    """Run one scenario: a built-in name, a TOML file, a dictionary or a `Scenario`.

    The arguments are the options of `bsemu run`; `overrides` is `--set`, as in `{"traffic.erlangs": 8}`.
    Raises `InputError` for bad input, and `RunError` for a run that failed.
    """
    checked = RunOptions(**options)
    loaded = load_scenario(scenario, policy=policy, controller=controller, seed=seed, overrides=overrides)
    return run_session(loaded, checked, inputs=scenario_file(scenario))


def resume(folder: Pathlike, **options: Any) -> Any:
    """Go on with the run or training that was writing to `folder`, on any backend and number of hosts."""
    if unknown := options.keys() - {*RESUME_OPTIONS, "progress"}:
        raise TypeError(f"resume() got an unexpected keyword argument {min(unknown)!r}")
    return resume_session(Path(folder).expanduser(), RunOptions(**options))


def run_session(
    scenario: Scenario,
    options: RunOptions,
    *,
    inputs: Sequence[Input] = (),
    execute: Execute = execute,
    rejoin: bool = False,
) -> RunResult:
    """Run a scenario. With `rejoin`, an `out` folder that holds the same scenario is resumed.

    `inputs` are the files that the caller reads besides those that the scenario names.
    """
    if rejoin and (folder := options.out) and not options.overwrite and _holds_a_run(folder):
        with out.locked(folder):
            manifest = read_manifest(out.latest(folder))
        keys = ["being a training"] if manifest.training else differing(scenario, manifest.scenario)
        if keys:
            raise InputError(
                f"{folder} holds a run of another scenario (it differs in {', '.join(keys)}): "
                "choose another --out folder"
            )
        return resume_session(folder, options, execute=execute)
    check_outputs(scenario, options, inputs)
    with Interrupts().caught():
        world = build_world(scenario)
    check_hosts(_job(world, options))
    with out.reserved(options.out, options.overwrite), files_claimed(options):
        check_files_free(options)
        place = options.out and out.place_for_new(options.out)
        return _carry_out(world, options, place, Drafts.of(options), execute, is_new=True)


def _holds_a_run(folder: Path) -> bool:
    return (folder / out.MANIFEST).exists() or out.is_unfinished(folder)


def resume_session(folder: Path, options: RunOptions, *, execute: Execute = execute) -> Any:
    """Go on from the checkpoint in an `out` folder. A finished run just gives its results."""
    if not _holds_a_run(folder):
        raise InputError(f"{folder} is not the --out folder of a run: it has no {out.MANIFEST}")
    with out.locked(folder), ExitStack() as stack:
        manifest = read_manifest(place := out.latest(folder))
        options, drafts = manifest.restore(options, folder), manifest.drafts
        if manifest.training and any((options.hosts, options.speed, options.window, options.metrics_port)):
            raise InputError(f"{folder} holds a training, which takes no --hosts, --speed, --window or --metrics-port")
        finished = (place / out.RESULTS).exists()
        if not finished or drafts.unpublished(options):
            stack.enter_context(files_claimed(options))
            drafts.check_unchanged(options, finished)
        if finished:
            log.info("the run in %s had finished; these are its results", folder)
            if (
                options.report
                and not (place / out.REPORT).exists()
                and isinstance(ran := out.load_results(place), RunResult)
            ):
                _write_report(place, ran, build_world(manifest.scenario, is_new=False))
            publish(options, place, drafts)
            return out.load_results(folder)
        with Interrupts().caught():
            world = build_world(manifest.scenario, is_new=False)
        if manifest.training:
            return training.carry_out(world, manifest.training, options, place, drafts)
        return _carry_out(world, options, place, drafts, execute, is_new=False)


def _job(world: World, options: RunOptions, place: Path | None = None, resume: bool = False) -> Job:
    beside = world.scenario.under_controller()
    return Job(
        world=world,
        controller=world.under(beside) if beside else None,
        backend=options.backend,
        hosts=options.hosts,
        speed=options.speed,
        window_us=options.window_us(),
        trace=options.trace is not None,
        checkpoints=place and place / out.CHECKPOINT,
        resume=resume,
        keep_state=bool(options.out or options.save_weights),
    )


def _carry_out(
    world: World, options: RunOptions, place: Path | None, drafts: Drafts, execute: Execute, is_new: bool
) -> RunResult:
    """Run the job, write its results to `place` and the drafts, and then let them replace earlier ones."""
    saved = not is_new and place is not None and (place / out.CHECKPOINT / checkpoint.FILE_NAME).exists()
    if not (is_new or saved):
        log.info("%s holds no checkpoint, so the run starts from the beginning", options.out)
    job = _job(world, options, place, resume=saved)
    recorder, exporters = Recorder(job), []
    with ExitStack() as stack:
        if options.metrics_port is not None:  # This comes before anything is written, since the port may be refused.
            from bsemu.metrics.exporter import Exporter

            exporter = Exporter(job, options.metrics_address, options.metrics_port, recorder.warm)
            exporters.append(stack.enter_context(exporter))
        stack.enter_context(Interrupts().caught())
        if is_new:
            manifest = Manifest.of(world.scenario, options, options.out, drafts) if options.out else None
            stack.enter_context(begun(manifest, options, place, drafts, lambda: recorder.started))
        with (
            _writers(job, options, place, drafts) as writers,
            Meter(world.scenario.duration, options.progress) as meter,
        ):
            outcome = execute(job, [recorder, *writers, *exporters, RunProgress(meter, recorder)])
        result = result_of(recorder, outcome)
        if options.save_weights:
            _save_weights(drafts.path(options, "save_weights"), world, outcome.states["stations"])
            if job.controller and job.controller.setup.policy.learns():
                log.info("%s has the stations' weights; --out keeps the controller's too", options.save_weights)
        if place:
            for side in job.worlds:
                _save_weights(place / out.WEIGHTS[side], job.worlds[side], outcome.states[side])
            from bsemu.results.saving import save_run

            save_run(place, result)
            if options.report:
                _write_report(place, result, world)
        publish(options, place, drafts)
    return result


@contextmanager
def _writers(job: Job, options: RunOptions, place: Path | None, drafts: Drafts) -> Iterator[Sequence[Observer]]:
    if options.trace or place:  # Only then is it worth importing Polars.
        from bsemu.results.writers import StationSeriesWriter, TraceWriter
    writers: list[TraceWriter | StationSeriesWriter] = []
    if options.trace:
        writers.append(TraceWriter(job.world, drafts.path(options, "trace"), job.checkpoints))
    if place:
        writers.append(series := StationSeriesWriter(job, place / out.STATION_SERIES, options.station_rows))
        if series.interval_us > job.world.sample_us:
            interval = format_duration(min(series.interval_us, job.world.scenario.duration))
            log.info("%s has a row per station every %s; --station-rows allows more", out.STATION_SERIES, interval)
    with ExitStack() as stack:
        for writer in writers:
            stack.callback(writer.file.close)
        yield writers
        for writer in writers:
            writer.file.finish()


def _save_weights(path: Path, world: World, state: State) -> None:
    if world.setup.policy.learns():
        write_weights(path, world, world.setup.policy.learned(state))


def _write_report(folder: Path, result: RunResult, world: World) -> None:
    from bsemu.pages.page import write_page
    from bsemu.pages.run import run_page

    write_page(folder, run_page(result, world))
