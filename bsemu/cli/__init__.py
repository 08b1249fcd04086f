"""The `bsemu` command. Commands import what is heavy inside their bodies, so that `--help` is quick."""

import functools
import logging
import signal
import sys
from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from bsemu import __version__
from bsemu.results.text import printable
from simclock.errors import InputError, RunError

# In the order in which `--help` lists them.
COMMANDS = {
    "run": "bsemu.cli.run:run",
    "compare": "bsemu.cli.compare:compare",
    "size": "bsemu.cli.planning:size",
    "outages": "bsemu.cli.planning:outages",
    "train": "bsemu.cli.run:train",
    "resume": "bsemu.cli.run:resume",
    "reproduce": "bsemu.cli.compare:reproduce",
    "clock": "bsemu.cli.daemons:clock",
    "station": "bsemu.cli.daemons:station",
    "controller": "bsemu.cli.daemons:controller",
    "plan": "bsemu.cli.planning:plan",
    "traffic": "bsemu.cli.planning:traffic",
    "init": "bsemu.cli.scenarios:init",
    "policies": "bsemu.cli.policies:policies",
    "check": "bsemu.cli.policies:check",
    "schema": "bsemu.cli.scenarios:schema",
}

FAILED, BAD_INPUT, SIGNALLED = 1, 2, 128


def _say(text: str) -> None:
    print(f"bsemu: {printable(text)}", file=sys.stderr, flush=True)


class _StandardError(logging.Handler):
    """Looks the stream up for each message, because a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        _say(self.format(record))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bsemu {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A distributed multi-agent base-station emulator. Start with `bsemu compare`."""


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, reference in COMMANDS.items():
        app.command(name)(_with_exit_status(resolve_name(reference)))
    return app


def _with_exit_status(command: Callable[..., None]) -> Callable[..., None]:
    """End in one line and a status, not a traceback, for every failure that is not a bug."""

    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            return command(**arguments)
        except InputError as error:
            status, message = BAD_INPUT, f"error: {error}"
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader has gone.
        except (RunError, OSError, MemoryError) as error:
            status, message = FAILED, f"failed: {str(error) or 'out of memory'}"
        except KeyboardInterrupt as stop:
            status, message = SIGNALLED + getattr(stop, "number", signal.SIGINT), str(stop) or "Interrupted."
        _say(message)
        raise typer.Exit(status)

    # From Python 3.14, `wraps` copies the annotations as they were written, without `with_parameters`' changes.
    guarded.__annotations__ = command.__annotations__
    return guarded


def main(arguments: Sequence[str] | None = None) -> None:
    log, handler = logging.getLogger("bsemu"), _StandardError()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        application()(arguments, prog_name="bsemu")
    finally:
        log.removeHandler(handler)
