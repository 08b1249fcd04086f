"""How a run is carried out, and what is kept of it. None of this changes its result."""

# ruff: noqa: RUF009, since `_option` is only a shorter `field`.

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from bsemu.transport.addresses import LOOPBACK
from simclock.errors import InputError

BackendName = Literal["local", "zmq", "ray"]
Pathlike = str | os.PathLike[str]

SEEDS, OUTAGE_SEEDS = 16, 4
RESUME_OPTIONS = ("backend", "hosts", "speed", "window", "metrics_port", "metrics_address")  # The rest are stored.


def optional_path(path: Pathlike | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def duration_us(option: str, text: str) -> int:
    from simclock.settings import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None


def _option(default: Any, metavar: str | None, help: str) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": help})


@dataclass
class RunOptions:
    """Each field is a keyword of `bsemu.run`. One with a help text is also an option of the commands."""

    backend: BackendName = _option("local", None, "Run in this process, in ZeroMQ processes, or in Ray actors.")
    hosts: int | None = _option(None, "N", "With zmq or ray; by default one per station up to 64, else one per core.")
    speed: float | None = _option(None, "X", "Pace the run at X times real time.")
    window: str | None = _option(None, "DURATION", "The clock's window, such as 10s. Results do not change.")
    out: Path | None = _option(None, "DIR", "Keep the results and a report in a new folder.")
    report: bool = _option(True, None, "Whether --out gets a report and figures.")
    station_rows: int = _option(2_000_000, "N", "Thin the time series per station to this many rows.")
    trace: Path | None = _option(None, "FILE.csv", "Write every action to a file.")
    save_weights: Path | None = _option(None, "FILE", "Write the learned weights to a file.")
    overwrite: bool = _option(False, None, "Replace earlier output of the same name.")
    metrics_port: int | None = _option(None, "N", "Serve Prometheus metrics on this port.")
    metrics_address: str = _option(LOOPBACK, "ADDRESS", "Where the metrics are served, without authentication.")
    progress: bool = False

    def __post_init__(self) -> None:
        self.out, self.trace, self.save_weights = map(optional_path, (self.out, self.trace, self.save_weights))
        if self.backend not in get_args(BackendName):
            raise InputError(f"unknown backend {self.backend!r}: choose from {', '.join(get_args(BackendName))}")
        for name in ("hosts", "speed", "station_rows"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be a number above 0, not {value}")
        if self.metrics_port is not None and not 0 < self.metrics_port < 2**16:
            raise InputError(f"--metrics-port must be from 1 to 65535, not {self.metrics_port}")
        if self.window_us() == 0:
            raise InputError("--window must be longer than 0")

    def window_us(self) -> int | None:
        return None if self.window is None else duration_us("--window", self.window)
