"""Ctrl-C and SIGTERM, put off until a checkpoint can be taken."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

GRACE_S = 5.0  # for the current window to end
_RETRY_S = 0.05  # before a signal whose exception was dropped is sent again


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run. The message says what was saved."""

    def __init__(self, message: str = "Interrupted.", number: int = signal.SIGINT) -> None:
        super().__init__(message)
        self.number = number


class Interrupts:
    """Turns both signals into `Interrupted`: at once, or inside `put_off` when the run asks for it.

    Python drops an exception that is raised in a finalizer or in a callback from C, and the compiler runs many of
    both. The signal is then sent again.
    """

    def __init__(self) -> None:
        self.pending = 0  # a signal's number
        self._putting_off = self._raised = False
        self._timer: threading.Timer | None = None

    @contextmanager
    def caught(self) -> Iterator[None]:
        with ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._on_signal) or signal.SIG_DFL)
                self._other_hook, sys.unraisablehook = sys.unraisablehook, self._on_dropped
                stack.callback(setattr, sys, "unraisablehook", self._other_hook)
                stack.callback(self.extend_grace)
            try:
                yield
            except Exception:
                if not self._raised:  # Otherwise this comes from the code that the signal cut short.
                    raise
            self.raise_pending()

    def raise_pending(self) -> None:
        if self.pending:
            raise Interrupted(number=self.pending)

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
        """Stop the grace's timer. From here on, only a second signal interrupts."""
        if self._timer:
            self._timer.cancel()

    def _on_signal(self, number: int, _: object) -> None:
        at_once, self.pending = self.pending or not self._putting_off, number
        if at_once:
            self._raised = True
            raise Interrupted(number=number)
        self._send_again(GRACE_S)

    def _on_dropped(self, dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(dropped.exc_value, Interrupted) and self.pending:
            self._send_again(_RETRY_S)
        else:
            self._other_hook(dropped)

    def _send_again(self, delay_s: float) -> None:
        self.extend_grace()
        self._timer = threading.Timer(delay_s, signal.pthread_kill, (threading.main_thread().ident, self.pending))
        self._timer.start()
