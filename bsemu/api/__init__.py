"""Running, comparing and resuming, for Python callers and the command line alike."""
