"""The HTTP endpoint. It remembers who reads it, so that each reader can be waited for at the end."""

import logging
import socket
import socketserver
import sys
import threading
import time
from dataclasses import dataclass
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler

from simclock.errors import InputError

DEFAULT_INTERVAL_S = 15.0  # assumed for a reader that has scraped only once
MAX_INTERVAL_S = 60.0
_LATENESS_S = 2.0

log = logging.getLogger("bsemu.metrics")


@dataclass(frozen=True)
class _Visit:
    began_s: float
    next_by_s: float  # when the reader is taken to have left


class _Handler(MetricsHandler):
    server: "Server"
    timeout = 10

    def do_GET(self) -> None:
        began_s, self.registry = time.monotonic(), self.server.registry
        super().do_GET()
        self.server.note_visit((self.client_address[0], self.headers.get("User-Agent", "")), began_s)


class Server(socketserver.ThreadingTCPServer):
    """Not an `HTTPServer`, which asks DNS for its own name."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, address: str, port: int, registry: CollectorRegistry) -> None:
        self.registry = registry
        self._visits: dict[tuple[str, str], _Visit] = {}
        self._visited = threading.Condition()
        try:
            self.address_family, *_, place = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
            super().__init__(place, _Handler)  # type: ignore[arg-type]
        except (OSError, UnicodeError) as error:
            raise InputError(
                f"cannot serve metrics on {address}:{port} ({getattr(error, 'strerror', error)}): "
                "choose another --metrics-port or --metrics-address"
            ) from None
        threading.Thread(target=self.serve_forever, args=(0.02,), name="metrics", daemon=True).start()

    def note_visit(self, reader: tuple[str, str], began_s: float) -> None:
        with self._visited:
            last = self._visits.get(reader)
            interval_s = min(began_s - last.began_s, MAX_INTERVAL_S) if last else DEFAULT_INTERVAL_S
            self._visits = {
                other: visit
                for other, visit in self._visits.items()
                if began_s - visit.began_s < MAX_INTERVAL_S + _LATENESS_S
            }
            self._visits[reader] = _Visit(began_s, began_s + interval_s + _LATENESS_S)
            self._visited.notify_all()

    def wait_for_readers(self, since_s: float) -> None:
        """Return when each recent reader has come once more, or is overdue. With none, that is at once."""
        with self._visited:
            if self._patience_s(since_s) > 0:
                log.info("waiting for a last scrape of the metrics; Ctrl-C skips it")
            while (patience_s := self._patience_s(since_s)) > 0:
                self._visited.wait(patience_s)

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A reader may hang up at any time.
            super().handle_error(request, client_address)

    def _patience_s(self, since_s: float) -> float:
        due_s = [visit.next_by_s for visit in self._visits.values() if visit.began_s < since_s]
        return max(due_s, default=0) - time.monotonic()
