"""A distributed multi-agent base-station emulator."""
