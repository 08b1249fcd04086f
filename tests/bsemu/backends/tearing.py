"""`python -m tests.bsemu.backends.tearing N python -m bsemu ...` is killed halfway through its Nth checkpoint."""

import io
import itertools
import signal
import sys

import numpy as np

from bsemu.backends import driver
from bsemu.cli import main

whole_savez, counts = np.savez, itertools.count(1)


def savez(file, **arrays):
    if next(counts) < int(sys.argv[1]):
        return whole_savez(file, **arrays)
    whole_savez(content := io.BytesIO(), **arrays)
    file.write(content.getvalue()[: content.tell() // 2])
    file.flush()
    return signal.raise_signal(signal.SIGKILL)


if __name__ == "__main__":
    np.savez = savez
    driver.CHECKPOINT_INTERVAL_S, driver._CHECKPOINT_SHARE = 0.0, 1e9  # a checkpoint after every window
    main(sys.argv[sys.argv.index("bsemu") + 1 :])
