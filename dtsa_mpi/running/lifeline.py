"""Ends a rank whose job has been killed around it."""

import contextlib
import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable
from pathlib import Path

PR_SET_PDEATHSIG = 1


def end_with(wait: Callable[[], object]) -> None:
    """End this process as soon as `wait` returns."""

    def watch() -> None:
        wait()
        # After a mere exit before MPI_Init, MPICH's launcher leaves the others waiting in it.
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def end_with_launcher() -> None:
    """Some launchers leave their ranks running when they are killed."""
    parent = os.getppid()
    # No thread runs while C code holds Python's lock, as MPI_Finalize does, so ask Linux too. Its
    # signal follows the thread that started us, and only the parent's first is sure to last.
    with contextlib.suppress(OSError, AttributeError):
        if str(os.getpid()) in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
            ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))

    def orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)

    end_with(orphaned)
