"""What a run says as it goes. Everything is logged to "dtsa_mpi"; `shown` prints it."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger("dtsa_mpi")


class Console(logging.Handler):
    """On a terminal each progress line replaces the last; in a batch log they are few."""

    def __init__(self, terminal: bool) -> None:
        super().__init__()
        self.terminal = terminal
        self._started = self._shown = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        passing, now = hasattr(record, "passing"), time.monotonic()
        if passing:
            pause = 0.1 if self.terminal else min(300, max(1, (now - self._started) / 2))
            if now - self._shown < pause:
                return
            self._shown = now
        text = record.getMessage()
        if self.terminal:
            text = "\r\x1b[K" + text
        print(text, end="" if passing and self.terminal else "\n", file=sys.stderr, flush=True)


def console() -> Console | None:
    return next((handler for handler in log.handlers if isinstance(handler, Console)), None)


@contextmanager
def shown(wanted: bool = True, terminal: bool | None = None) -> Iterator[None]:
    if not wanted or console():
        yield
        return
    handler, level = Console(sys.stderr.isatty() if terminal is None else terminal), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        if handler.terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def passing(message: str, *values: object) -> None:
    log.info(message, *values, extra={"passing": True})


@contextmanager
def held() -> Iterator[list[str]]:
    """Collect notices, each once, for the caller to give when they are wanted."""
    notices: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        if record.getMessage() not in notices:
            notices.append(record.getMessage())
        return False

    log.addFilter(hold)
    try:
        yield notices
    finally:
        log.removeFilter(hold)
