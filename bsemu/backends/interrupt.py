"""Ctrl-C and SIGTERM, put off until a checkpoint can be taken."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

GRACE_S = 5.0  # for the current window to end


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run. The message says what was saved."""

    def __init__(self, message: str = "Interrupted.", number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.number = number


class Interrupts:
    """Turns both signals into `Interrupted`: at once, or inside `put_off` when the run asks for it."""

    def __init__(self) -> None:
        self.pending = 0  # a signal's number
        self._putting_off = False
        self._timer: threading.Timer | None = None

    @contextmanager
    def caught(self) -> Iterator[None]:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._on_signal) or signal.SIG_DFL)
            yield

    @contextmanager
    def put_off(self) -> Iterator[None]:
        """Let the first signal wait. A second one, or the end of the grace, does not."""
        self._putting_off = True
        try:
            yield
        finally:
            self._putting_off = False
            self.extend_grace()

    def extend_grace(self) -> None:
        """Take as long as it needs: from here on, only a second signal interrupts."""
        if self._timer:
            self._timer.cancel()

    def _on_signal(self, number: int, _: object) -> None:
        if self.pending or not self._putting_off:
            raise Interrupted(number=number)
        self.pending = number
        self._timer = threading.Timer(GRACE_S, signal.pthread_kill, (threading.get_ident(), number))
        self._timer.start()
