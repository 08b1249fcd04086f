"""Kill or freeze hosts, and whole runs, at random moments. Each run must end as an undisturbed one does.

python -m benchmarks.survival [--trials 30] [--resumes 6] [--backends zmq ray]
"""

import argparse
import random
import signal
import tempfile
from contextlib import ExitStack

import psutil

from deploy.ray.local_cluster import head
from tests.bsemu.backends.trials import Trials


def try_backend(backend: str, asked: argparse.Namespace) -> None:
    with ExitStack() as stack:
        trials = Trials(stack.enter_context(tempfile.TemporaryDirectory()), random.Random(asked.seed))
        if backend == "ray":
            trials.environment |= stack.enter_context(head())
            trials.cluster = psutil.Process()
        for trial in range(asked.trials):
            number = (signal.SIGKILL, signal.SIGSTOP)[trial % 2]
            print(backend, trial + 1, number.name, trials.lose_a_host(backend, number), flush=True)
        for trial in range(asked.resumes):
            torn = trials.lose_the_run(backend, while_writing=trial % 2 == 0)
            print(backend, "resumed after SIGKILL", *["in the middle of a checkpoint"] * torn, flush=True)
    print(f"{backend}: all {asked.trials + asked.resumes} gave the undisturbed digest, trace and time series")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--resumes", type=int, default=6)
    parser.add_argument("--backends", nargs="+", default=["zmq", "ray"])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for each in arguments.backends:
        try_backend(each, arguments)
