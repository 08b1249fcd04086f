"""Windows, checkpoints and signals, on the local backend."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from bsemu.backends import interrupt
from bsemu.backends.checkpoint import FILE_NAME
from bsemu.backends.execute import execute
from bsemu.backends.interrupt import Interrupted
from bsemu.backends.job import Job
from simclock.errors import InputError, RunError
from simclock.settings import MINUTE_US
from tests.bsemu.backends.jobs import Witness, once_at, small_job, witnessed
from tests.bsemu.backends.processes import ROOT
from tests.hosts import world_of


def interrupted(job, folder, number=signal.SIGINT, **changes):
    witness = Witness(job, once_at(8 * MINUTE_US, lambda: signal.raise_signal(number)))
    with pytest.raises(Interrupted) as stop:
        execute(replace(job, checkpoints=folder, window_us=MINUTE_US, **changes), [witness])
    return stop.value


def test_the_window_changes_nothing():
    _, seen = witnessed(small_job("aa-vnet"), window_us=7_000_001)
    assert len(seen.kept["controller.events"]) == 11


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_a_checkpoint_from_which_the_run_goes_on(number, tmp_path):
    job, handler, times_us = small_job("aa-vnet"), signal.getsignal(number), []
    stop = interrupted(job, tmp_path, number)
    assert (stop.number, str(stop)) == (number, "Interrupted. The checkpoint holds the run up to 9min.")
    assert signal.getsignal(number) == handler
    witnessed(job, times_us.append, checkpoints=tmp_path, resume=True)
    assert min(times_us) > 9 * MINUTE_US


def test_a_run_that_does_not_come_to_a_windows_end_is_interrupted_anyway(tmp_path, monkeypatch):
    monkeypatch.setattr(interrupt, "GRACE_S", 0.01)
    job = small_job()
    hang = once_at(8 * MINUTE_US, lambda: (signal.raise_signal(signal.SIGINT), time.sleep(3600)))
    with pytest.raises(Interrupted):
        execute(replace(job, checkpoints=tmp_path), [Witness(job, hang)])
    witnessed(job, checkpoints=tmp_path, resume=True)


def test_a_finished_run_resumes_to_its_outcome(tmp_path):
    job = small_job()
    first, _ = witnessed(job, checkpoints=tmp_path, keep_state=True)
    again, _ = witnessed(job, checkpoints=tmp_path, keep_state=True, resume=True)
    np.testing.assert_equal(again.states["stations"].rows, first.states["stations"].rows)
    assert again.run_seconds >= first.run_seconds


def test_a_checkpoint_refuses_other_settings_and_changed_files(tmp_path):
    (file := tmp_path / "sites.csv").write_text("id,q,r\na,0,0\nb,0,1\n")
    network = {"layout": "sites", "file": str(file)}
    interrupted(small_job(network=network), tmp_path)
    file.write_text("id,q,r\na,0,0\nb,0,2\n")
    with pytest.raises(InputError, match=r"have changed: network\.file, seed$"):
        execute(replace(small_job(network=network, seed=2), checkpoints=tmp_path, resume=True))


def with_members(path, **members):
    with np.load(path) as archive:
        kept = dict(archive)
    np.savez(path, **kept | members)


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"\x93NUMPY", data.index(b"mark/witness/trace")) + 200] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda path: os.truncate(path, path.stat().st_size // 2), "is truncated or damaged"),
        (lambda path: os.truncate(path, 0), "is truncated or damaged"),
        (flip_a_byte, "is truncated or damaged"),
        (lambda path: with_members(path, **{"mark/witness/x": np.array([print])}), "is truncated or damaged"),
        (lambda path: with_members(path, header=json.dumps({"version": 99})), "its format has version 99"),
        (os.unlink, "cannot read the checkpoint"),
    ],
    ids=["half", "empty", "flipped", "pickled", "newer", "missing"],
)
def test_a_bad_checkpoint_is_named(damage, complaint, tmp_path):
    interrupted(job := small_job(), tmp_path)
    damage(tmp_path / FILE_NAME)
    with pytest.raises(InputError, match=complaint):
        execute(replace(job, checkpoints=tmp_path, resume=True))


def test_a_full_disk_is_named_and_spares_the_last_checkpoint(tmp_path, monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    interrupted(job := small_job(), tmp_path)
    with monkeypatch.context() as patch, pytest.raises(RunError, match=r"cannot write the checkpoint .*No space"):
        patch.setattr(os, "fsync", no_room)
        execute(replace(job, checkpoints=tmp_path, resume=True), [Witness(job)])
    assert [path.name for path in tmp_path.iterdir()] == [FILE_NAME]
    witnessed(job, checkpoints=tmp_path, resume=True)


@pytest.mark.parametrize(
    ("policy", "backend", "hosts", "complaint"),
    [("fixed", "local", 2, "needs --backend"), ("fixed", "zmq", 50, "from 1 to 49"), ("aa-vnet", "ray", 2, "one host")],
)
def test_impossible_numbers_of_hosts_are_refused(policy, backend, hosts, complaint):
    with pytest.raises(InputError, match=complaint):
        execute(Job(world_of(policy), backend=backend, hosts=hosts))


def test_the_local_backend_loads_neither_zeromq_nor_ray():
    script = "import sys, bsemu; bsemu.run(overrides={'duration': '1min'}); print({'zmq', 'ray'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"
