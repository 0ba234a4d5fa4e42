"""Requests to stop, noted when they come and acted on between blocks of steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPPING = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)
received: list[int] = []


def _note(number: int, _: object) -> None:
    if number == signal.SIGINT and received.count(number) >= 2:
        raise KeyboardInterrupt  # The third Ctrl-C: the user will not wait for a checkpoint.
    received.append(number)


@contextmanager
def caught(for_good: bool = False, pass_on: bool = False) -> Iterator[None]:
    """`for_good` is for a rank that will only exit afterwards, and must not be killed first.

    `pass_on` is for a library call: afterwards SIGTERM does what the program meant it to.
    """
    in_charge = threading.current_thread() is threading.main_thread()
    if not in_charge or signal.getsignal(signal.SIGUSR1) is _note:
        yield
        return
    previous = {number: signal.signal(number, _note) for number in STOPPING}
    try:
        yield
    finally:
        terminated = signal.SIGTERM in received
        received.clear()
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_IGN if for_good else handler or signal.SIG_DFL)
        if terminated and pass_on:
            signal.raise_signal(signal.SIGTERM)
