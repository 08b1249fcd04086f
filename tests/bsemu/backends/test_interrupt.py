"""A signal ends the run, wherever its handler happens to run."""

import ctypes
import signal
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from bsemu.backends.execute import execute
from bsemu.backends.interrupt import Interrupted, Interrupts
from simclock.settings import MINUTE_US
from tests.bsemu.backends.jobs import Witness, once_at, small_job, witnessed


def terminate():
    signal.raise_signal(signal.SIGTERM)


class Finalized:
    def __del__(self):
        terminate()


def swallow():
    with suppress(BaseException):
        terminate()


@pytest.mark.parametrize("drop", [Finalized, ctypes.CFUNCTYPE(None)(terminate)], ids=["finalizer", "callback"])
def test_a_signal_whose_exception_is_dropped_comes_again(drop, capsys):
    went_on = False
    with pytest.raises(Interrupted) as stop, Interrupts().caught():
        drop()
        time.sleep(60)
        went_on = True
    assert (stop.value.number, went_on, capsys.readouterr().err) == (signal.SIGTERM, False, "")


def test_a_failure_that_follows_from_a_signal_counts_as_the_signal():
    with pytest.raises(Interrupted), Interrupts().caught():
        swallow()
        raise RuntimeError("no compiled object yet")


def test_a_swallowed_signal_ends_the_run_at_the_next_window():
    job = replace(small_job(), window_us=MINUTE_US)
    witness = Witness(job, once_at(4 * MINUTE_US, swallow))
    with pytest.raises(Interrupted):
        execute(job, [witness])
    assert len(witness.kept["stations.events"]) == 3


def test_a_signal_in_the_last_window_is_not_lost(tmp_path):
    job = small_job()
    with pytest.raises(Interrupted, match="up to 20min"):
        execute(replace(job, checkpoints=tmp_path), [Witness(job, once_at(20 * MINUTE_US, terminate))])
    witnessed(job, checkpoints=tmp_path, resume=True)
