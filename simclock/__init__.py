"""Time: random streams, demand, the event schedule and the clock. Also the tools for compiled code."""

import time

# Every compiled module is imported after this, so a source file that is older holds the code that runs.
IMPORTED_NS = time.time_ns()
