"""Real processes and sockets, disturbed and undisturbed."""

import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import zmq

from bsemu.backends import driver
from bsemu.backends.execute import execute
from bsemu.backends.membership import Membership
from simclock.errors import RunError
from simclock.settings import MINUTE_US
from tests.bsemu.backends.jobs import Witness, once_at, small_job, witnessed
from tests.bsemu.backends.processes import ROOT, alive, bsemu, ending, hosts_under, result, until
from tests.bsemu.backends.test_driver import interrupted
from tests.bsemu.small import SMALL_OPTIONS

HERE = psutil.Process()


@pytest.fixture(autouse=True)
def nothing_left_behind():
    before = set(HERE.children())
    yield
    assert set(HERE.children()) <= before


def test_a_process_for_each_station_and_one_for_the_controller_on_loopback_only():
    listening = []

    def look():
        hosts = hosts_under(HERE)
        assert len(hosts) == 7
        listening.extend(each for host in hosts for each in host.net_connections() if each.status == "LISTEN")

    outcome, seen = witnessed(small_job("aa-vnet"), once_at(MINUTE_US, look), backend="zmq")
    assert (outcome.hosts, seen.health[-1].hosts_up, seen.health[-1].recoveries) == (6, 6, 0)
    assert seen.health[-1].bytes_sent > seen.health[-1].messages_sent > 0
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_host_inherits_no_descriptor_of_the_hosts_before_it():
    def look():
        hosts = hosts_under(HERE)
        pipes = [sum(each.is_fifo() for each in Path(f"/proc/{host.pid}/fd").iterdir()) for host in hosts]
        assert pipes == pipes[:1] * 6
        assert hosts[0].parent().num_fds() < 12

    witnessed(small_job(), once_at(MINUTE_US, look), backend="zmq")


def test_hosts_may_need_more_descriptors_than_the_shell_allows():
    limited = ["sh", "-c", 'ulimit -S -n 32 && exec "$@"', "sh"]
    with bsemu("run", "--backend", "zmq", "--json", *SMALL_OPTIONS.split(), before=limited) as run:
        assert result(run)["hosts"] == 9


def test_a_checkpoint_moves_to_another_number_of_hosts(tmp_path):
    interrupted(job := small_job(), tmp_path, backend="zmq", hosts=2)
    witnessed(job, checkpoints=tmp_path, resume=True, backend="zmq", hosts=5)


def test_a_run_outlives_a_host_the_controller_and_their_parent(monkeypatch, caplog):
    monkeypatch.setattr(driver, "CHECKPOINT_INTERVAL_S", 0)
    monkeypatch.setattr(driver, "_CHECKPOINT_SHARE", 0.5)
    deeds = [
        once_at(4 * MINUTE_US, lambda: hosts_under(HERE)[-1].kill()),
        once_at(8 * MINUTE_US, lambda: hosts_under(HERE)[0].kill()),
        once_at(12 * MINUTE_US, lambda: hosts_under(HERE)[0].parent().kill()),
    ]
    job = small_job("aa-vnet")
    _, seen = witnessed(job, lambda time_us: [deed(time_us) for deed in deeds], backend="zmq", hosts=3)
    assert seen.health[-1].recoveries >= 3
    assert "the controller " in caplog.messages[0]
    assert "host 0 (2 stations) " in caplog.messages[1]
    assert not caplog.messages[-1].endswith("going back to 0s")


def test_large_hosts_go_back_to_a_checkpoint_that_was_kept_in_a_temporary_file(monkeypatch, caplog):
    monkeypatch.setattr(driver, "CHECKPOINT_INTERVAL_S", 0)
    monkeypatch.setattr(driver, "_CHECKPOINT_SHARE", 1e9)
    job = small_job(network={"rows": 30, "cols": 30}, duration="4min")
    witnessed(job, once_at(2 * MINUTE_US, lambda: hosts_under(HERE)[0].kill()), backend="zmq", hosts=2)
    assert "going back to" in caplog.text
    assert "going back to 0s" not in caplog.text


def test_a_frozen_host_is_replaced(monkeypatch, caplog):
    monkeypatch.setenv("BSEMU_PATIENCE", "3s")
    frozen = []

    def freeze():
        frozen.append(hosts_under(HERE)[1])
        frozen[0].suspend()

    witnessed(small_job(), once_at(6 * MINUTE_US, freeze), backend="zmq", hosts=2)
    assert "host 1 (3 stations) gave no sign of life for 3 s" in caplog.text
    assert not alive(frozen)


def test_hosts_that_are_alive_and_cannot_hear_each_other_start_again(monkeypatch, caplog):
    monkeypatch.setenv("BSEMU_PATIENCE", "2s")
    send, misled = Membership.send, []

    def mislead_once(membership, slot, message):
        if message.kind == "assign" and not misled:
            misled.append(slot)
            message = message.model_copy(update={"addresses": dict.fromkeys(message.addresses, nowhere)})
        send(membership, slot, message)

    monkeypatch.setattr(Membership, "send", mislead_once)
    with zmq.Context() as context, context.socket(zmq.PULL) as deaf:
        nowhere = f"127.0.0.1:{deaf.bind_to_random_port('tcp://127.0.0.1')}"
        witnessed(small_job(), backend="zmq", hosts=2)
    assert "gets no reports from its peers" in caplog.text


def test_a_host_that_keeps_dying_is_named(monkeypatch):
    monkeypatch.setattr(driver, "CHECKPOINT_INTERVAL_S", 3600)
    job = replace(small_job(), backend="zmq")
    witness = Witness(job, lambda time_us: time_us or hosts_under(HERE)[-1].kill())
    with pytest.raises(RunError, match=r"host 5 \(station \d\) failed 4 times in a row"):
        execute(job, [witness])


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_process_outlives_the_command_not_even_a_frozen_one(number, status):
    with bsemu("run", "--backend", "zmq", "--hosts", 3, "--speed", 60) as run:
        until(lambda: len(hosts_under(run)) == 3)
        family = run.children(recursive=True)
        hosts_under(run)[0].suspend()
        run.send_signal(number)
        assert ending(run)[0] == status
    until(lambda: not alive(family), seconds=10)


def test_a_script_needs_no_main_guard(tmp_path):
    (script := tmp_path / "study.py").write_text(
        f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
        "import bsemu\n"
        "print('started')\n"
        "print(bsemu.run(overrides={'duration': '1min'}, backend='zmq', hosts=2).hosts)\n"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True) == "started\n2\n"
