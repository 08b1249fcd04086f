"""The one place where a job is run with the usual observers and output files."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from bs_agent.weights import LearnerSettings, save_weights
from bsemu.api.manifest import Manifest, differing, read_manifest
from bsemu.api.options import RunOptions
from bsemu.api.progress import Meter, RunProgress
from bsemu.api.scoring import result_of
from bsemu.backends import checkpoint
from bsemu.backends.execute import check_hosts, execute
from bsemu.backends.job import Job, Observer, Outcome, Side
from bsemu.idle import refuse_idle_keys
from bsemu.results import folder as out
from bsemu.results.files import check_writable, replacing, write_whole
from bsemu.results.run import RunResult
from bsemu.results.sampling import Recorder
from bsemu.scenario.model import Scenario
from bsemu.scenario.write import resolved_toml
from bsemu.world import World
from simclock.errors import InputError
from simclock.settings import format_duration

Execute = Callable[[Job, Sequence[Observer]], Outcome]

log = logging.getLogger("bsemu")


def build_world(scenario: Scenario, *, is_new: bool = True) -> World:
    """Read the user's files, and say how they were understood. A new run may have no key that is without effect."""
    world = World(scenario)
    if is_new:
        refuse_idle_keys([world])
    log_notes(world.notes)
    return world


def log_notes(notes: Sequence[str]) -> None:
    for note in notes:
        log.warning("%s", note)


def run_session(
    scenario: Scenario, options: RunOptions, *, execute: Execute = execute, rejoin: bool = False
) -> RunResult:
    """Run a scenario. With `rejoin`, an `out` folder that holds the same scenario is resumed."""
    if rejoin and options.out and (options.out / out.MANIFEST).exists() and not options.overwrite:
        if keys := differing(scenario, read_manifest(options.out).scenario):
            raise InputError(
                f"{options.out} holds a run of another scenario (it differs in {', '.join(keys)}): "
                "choose another --out folder"
            )
        return resume_session(options.out, options, execute=execute)
    _check_outputs(scenario, options)
    world = build_world(scenario)
    job = _job(world, options, resume=False)
    check_hosts(job)
    recorder = Recorder(job)
    # All that can be refused comes before the folder is cleared, so that a slip in an option loses nothing.
    with _exporters(job, recorder, options) as exporters, _fresh_folder(scenario, options, recorder):
        return _carry_out(job, recorder, exporters, options, execute)


@contextmanager
def _exporters(job: Job, recorder: Recorder, options: RunOptions) -> Iterator[list[Observer]]:
    if options.metrics_port is None:
        yield []
        return
    from bsemu.metrics.exporter import Exporter

    with Exporter(job, options.metrics_address, options.metrics_port, recorder.warm) as exporter:
        yield [exporter]


@contextmanager
def _fresh_folder(scenario: Scenario, options: RunOptions, recorder: Recorder) -> Iterator[None]:
    if (folder := options.out) is None:
        yield
        return
    with out.locked(folder):
        out.check_free(folder, options.overwrite)  # Again, since another run may have come and gone.
        out.clear(folder)
        try:
            write_whole(folder / out.MANIFEST, Manifest.of(scenario, options, folder).model_dump_json(indent=1))
            write_whole(folder / out.SCENARIO, resolved_toml(scenario))
            yield
        except BaseException:
            if not recorder.started:  # A run that never began must not stand in the way of the next try.
                out.clear(folder)
            raise


def resume_session(folder: Path, options: RunOptions, *, execute: Execute = execute) -> RunResult:
    """Go on from the checkpoint in an `out` folder. A finished run just gives its results."""
    manifest = read_manifest(folder)
    options = manifest.restore(options, folder)
    with out.locked(folder):
        if (folder / out.RESULTS).exists():
            log.info("the run in %s had finished; these are its results", folder)
            result = out.load_results(folder)
            assert isinstance(result, RunResult)
            if options.report and not (folder / out.REPORT).exists():
                _write_report(folder, result, build_world(manifest.scenario, is_new=False))
            return result
        world = build_world(manifest.scenario, is_new=False)
        saved = (folder / out.CHECKPOINT / checkpoint.FILE_NAME).exists()
        if not saved:
            log.info("%s holds no checkpoint, so the run starts from the beginning", folder)
        job = _job(world, options, resume=saved)
        recorder = Recorder(job)
        with _exporters(job, recorder, options) as exporters:
            return _carry_out(job, recorder, exporters, options, execute)


def _check_outputs(scenario: Scenario, options: RunOptions) -> None:
    if options.save_weights and not isinstance(scenario.policy, LearnerSettings):
        raise InputError(f"--save-weights: {scenario.policy.name} does not learn, so it has no weights")
    taken = set()
    if options.out:
        out.check_free(options.out, options.overwrite)
        taken = {(options.out / name).resolve() for name in ("", *out.OWN_NAMES)}
    for path in filter(None, (options.trace, options.save_weights)):
        check_writable(path, options.overwrite)
        if path.resolve() in taken:
            raise InputError(f"{path} is already one of this run's outputs: choose another name")
        taken.add(path.resolve())


def _job(world: World, options: RunOptions, resume: bool) -> Job:
    beside = world.scenario.under_controller()
    return Job(
        world=world,
        controller=world.under(beside) if beside else None,
        backend=options.backend,
        hosts=options.hosts,
        speed=options.speed,
        window_us=options.window_us(),
        trace=options.trace is not None,
        checkpoints=options.out and options.out / out.CHECKPOINT,
        resume=resume,
        keep_state=bool(options.out or options.save_weights),
    )


def _carry_out(
    job: Job, recorder: Recorder, exporters: list[Observer], options: RunOptions, execute: Execute
) -> RunResult:
    with ExitStack() as stack:
        observers = [recorder, *_writers(job, options, stack), *exporters]
        with Meter(job.world.scenario.duration, options.progress) as meter:
            outcome = execute(job, [*observers, RunProgress(meter, recorder)])
        result = result_of(recorder, outcome)
        _save_weights(job, outcome, options)
        if options.out:
            out.save_run(options.out, result)
            if options.report:
                _write_report(options.out, result, job.world)
    return result


def _writers(job: Job, options: RunOptions, stack: ExitStack) -> list[Observer]:
    if not (options.trace or options.out):
        return []
    from bsemu.results.writers import StationSeriesWriter, TraceWriter

    world = job.world
    writers: list[TraceWriter | StationSeriesWriter] = [TraceWriter(world, options.trace)] if options.trace else []
    if options.out:
        writers.append(series := StationSeriesWriter(job, options.out / out.STATION_SERIES, options.station_rows))
        if series.interval_us > world.sample_us:
            interval = format_duration(min(series.interval_us, world.scenario.duration))
            log.info("%s has a row per station every %s; --station-rows allows more", out.STATION_SERIES, interval)
    for writer in writers:
        stack.enter_context(closing(writer.file))
    return list(writers)


def _save_weights(job: Job, outcome: Outcome, options: RunOptions) -> None:
    wanted: dict[Path, Side] = {options.save_weights: "stations"} if options.save_weights else {}
    if options.out:
        wanted |= {options.out / out.WEIGHTS[side]: side for side in job.worlds}
    for path, side in wanted.items():
        world = job.worlds[side]
        if isinstance(world.scenario.policy, LearnerSettings):
            with replacing(path) as draft:
                save_weights(draft, world.scenario.policy, world.plan, outcome.states[side])


def _write_report(folder: Path, result: RunResult, world: World) -> None:
    from bsemu.report.page import write_page
    from bsemu.report.run import run_page

    write_page(folder, run_page(result, world))
