"""Trials in which a real run is disturbed at a random moment, and must still write what an undisturbed one does."""

import filecmp
import signal
import sys
import time
import zipfile
from pathlib import Path

from tests.bsemu.backends.processes import alive, bsemu, ending, hosts_under, result, until

COMPARED = ("trace.csv", "out/series.csv", "out/station-series.csv", "out/stations.csv")


class Trials:
    def __init__(self, folder, rng, duration="1h", patience="4s"):
        self.folder, self.rng, self.duration = Path(folder), rng, duration
        self.environment = {"BSEMU_PATIENCE": patience}
        self.cluster = None  # the process that Ray's actors descend from, if it is not the run
        self.count = 0
        with self._start() as run:
            self.digest = result(run)["digest"]
        self.expected = self.current

    def lose_a_host(self, backend, number):
        """Send one host the signal. Return what the clock said of it."""
        hosts = self.rng.randint(2, 4)
        with self._start("--backend", backend, "--hosts", hosts) as run:
            self._await_random_moment(run)
            victim = self.rng.choice(until(lambda: hosts_under(self.cluster or run))[-hosts:])
            victim.send_signal(number)
            said = self._check(result(run))
        until(lambda: not alive([victim]), seconds=60)
        assert "going back to" in said, "the run had ended before it was disturbed"
        return next(line for line in said.splitlines() if "going back to" in line)

    def lose_the_run(self, backend, while_writing):
        """Kill the command, and resume on other hosts. Return whether it left half a checkpoint."""
        before, after = self.rng.sample(range(1, 5), 2)
        tearing = (sys.executable, "-m", "tests.bsemu.backends.tearing", str(self.rng.randint(3, 8)))
        with self._start("--backend", backend, "--hosts", before, before=tearing * while_writing) as run:
            if not while_writing:
                self._await_random_moment(run)
                run.send_signal(signal.SIGKILL)
            status, said = ending(run)
        assert status == -signal.SIGKILL, said
        torn = not all(map(zipfile.is_zipfile, (self.current / "out" / "checkpoint").glob("checkpoint.npz*")))
        with bsemu("resume", self.current / "out", "--json", "--backend", "zmq", "--hosts", after) as run:
            self._check(result(run))
        return torn

    def _start(self, *options, before=()):
        self.count += 1
        self.current = self.folder / str(self.count)
        self.current.mkdir()
        outputs = ["--trace", self.current / "trace.csv", "--out", self.current / "out", "--no-report", "--json"]
        return bsemu("run", "--set", f"duration={self.duration}", *outputs, *options, before=before, **self.environment)

    def _await_random_moment(self, run):
        """The trace shows how far the run has come, whatever the machine's speed."""
        trace, size = self.current / "trace.csv", (self.expected / "trace.csv").stat().st_size
        wanted = self.rng.uniform(0, 0.8) * size
        until(lambda: run.poll() is not None or (trace.exists() and trace.stat().st_size > wanted))
        assert run.poll() is None, ending(run)
        time.sleep(self.rng.uniform(0, 0.05))

    def _check(self, ran):
        assert ran["digest"] == self.digest
        assert filecmp.cmpfiles(self.expected, self.current, COMPARED, shallow=False)[0] == list(COMPARED)
        return ran["said"]
