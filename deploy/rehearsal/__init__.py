"""The compose stack without a Docker engine: its commands run as processes, on Linux."""
