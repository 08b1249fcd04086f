"""The largest networks that are accepted."""

MAX_STATIONS = 2_000_000
MAX_CHANNELS = 1024
MAX_REUSE_DISTANCE = 100
MAX_ADJACENT = 250
