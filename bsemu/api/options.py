"""How a run is carried out, and what is kept of it. None of this changes its result."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, get_args

from simclock.errors import InputError

BackendName = Literal["local", "zmq", "ray"]
Pathlike = str | os.PathLike[str]

LOOPBACK = "127.0.0.1"
STATION_ROWS = 2_000_000
SEEDS = 16


def optional_path(path: Pathlike | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def check_backend(backend: str) -> None:
    if backend not in get_args(BackendName):
        raise InputError(f"unknown backend {backend!r}: choose from {', '.join(get_args(BackendName))}")


class ResumeKeywords(TypedDict, total=False):
    """The fields of `RunOptions` that `bsemu.resume` takes, as type checkers see them."""

    backend: BackendName
    hosts: int | None
    speed: float | None
    window: str | None
    metrics_port: int | None
    metrics_address: str
    progress: bool


class RunKeywords(ResumeKeywords, total=False):
    """`bsemu.run` also takes the outputs."""

    trace: Pathlike | None
    out: Pathlike | None
    save_weights: Pathlike | None
    overwrite: bool
    report: bool
    station_rows: int


def run_keywords(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The run options among a command's arguments."""
    return {name: value for name, value in arguments.items() if name in RunKeywords.__optional_keys__}


@dataclass(frozen=True)
class RunOptions:
    backend: BackendName = "local"
    hosts: int | None = None  # None: the backend's default
    speed: float | None = None  # times real time; None: as fast as possible
    window: str | None = None  # a duration; None: the clock chooses
    trace: Path | None = None
    out: Path | None = None
    save_weights: Path | None = None
    overwrite: bool = False
    report: bool = True
    station_rows: int = STATION_ROWS  # the most rows of the time series per station
    metrics_port: int | None = None
    metrics_address: str = LOOPBACK
    progress: bool = False

    @staticmethod
    def of(keywords: Mapping[str, Any]) -> "RunOptions":
        paths: dict[str, Any] = {name: optional_path(keywords.get(name)) for name in ("trace", "out", "save_weights")}
        return RunOptions(**{**keywords, **paths})

    def __post_init__(self) -> None:
        check_backend(self.backend)
        for name in ("hosts", "speed", "station_rows"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be a number above 0, not {value}")
        if self.metrics_port is not None and not 0 < self.metrics_port < 2**16:
            raise InputError(f"--metrics-port must be from 1 to 65535, not {self.metrics_port}")
        self.window_us()

    def window_us(self) -> int | None:
        from simclock.settings import parse_duration

        if self.window is None:
            return None
        try:
            window_us = parse_duration(self.window)
        except ValueError as error:
            raise InputError(f"--window: {error}") from None
        if window_us == 0:
            raise InputError("--window must be longer than 0")
        return window_us
