import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from bsemu.backends import spread
from bsemu.backends.spread import map_runs
from simclock.errors import InputError, RunError


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(spread, "usable_cores", lambda: 3)
    before = set(psutil.Process().children())
    yield
    assert set(psutil.Process().children()) <= before


def refuse(item):
    raise InputError(f"no {item}")


def die(_):
    signal.raise_signal(signal.SIGKILL)


def meet(item):
    """Wait until three processes hold an item; then, unless this is the caller, do the deed."""
    folder, caller, deed, value = item
    Path(folder, str(os.getpid())).touch()
    while len(list(folder.iterdir())) < 3:
        time.sleep(0.01)
    return value if os.getpid() == caller else deed(value)


def test_every_item_is_done_once_and_every_core_takes_part(tmp_path):
    results = list(map_runs(meet, [(tmp_path, os.getpid(), abs, 10 * index) for index in range(20)]))
    assert sorted(results) == [(index, 10 * index) for index in range(20)]


@pytest.mark.parametrize(("deed", "error", "text"), [(refuse, InputError, "no 7"), (die, RunError, "signal 9")])
def test_a_workers_failure_comes_out(deed, error, text, tmp_path):
    with pytest.raises(error, match=text):
        list(map_runs(meet, [(tmp_path, os.getpid(), deed, 7)] * 3))


def test_closing_early_ends_busy_workers(tmp_path):
    runs = map_runs(meet, [(tmp_path, os.getpid(), time.sleep, 3600)] * 3)
    next(runs)
    workers = {int(path.name) for path in tmp_path.iterdir()} - {os.getpid()}
    runs.close()
    assert [psutil.pid_exists(worker) for worker in workers] == [False, False]
