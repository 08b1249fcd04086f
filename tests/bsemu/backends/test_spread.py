import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from bsemu.backends import spread
from bsemu.backends.spread import map_runs, worker_pool
from simclock.errors import InputError, RunError
from tests.bsemu.backends.processes import until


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


def freeze_once(item):
    """The first worker to get an item freezes. The caller waits for that, so that it does not take them all."""
    frozen, caller, value = item
    if os.getpid() != caller:
        with suppress(FileExistsError):
            frozen.touch(exist_ok=False)
            signal.raise_signal(signal.SIGSTOP)
    until(frozen.exists)
    return value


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


def test_a_frozen_workers_item_goes_to_another(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("BSEMU_PATIENCE", "2s")
    results = map_runs(freeze_once, [(tmp_path / "frozen", os.getpid(), index) for index in range(4)])
    assert sorted(results) == [(index, index) for index in range(4)]
    assert "gave no sign of life" in caplog.text


def process_id(_):
    return os.getpid()


def test_a_pool_keeps_its_workers_while_they_are_idle(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("BSEMU_PATIENCE", "2s")
    workers = []
    with worker_pool(meet, 3) as results_of:
        for pause_s in (3, 0):
            (folder := tmp_path / str(pause_s)).mkdir()
            workers.append({each for _, each in results_of([(folder, os.getpid(), process_id, 0)] * 3)})
            time.sleep(pause_s)
    assert workers[0] == workers[1]
    assert (len(workers[0]), caplog.text) == (3, "")
