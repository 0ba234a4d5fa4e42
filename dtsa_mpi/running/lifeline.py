"""Ends a rank whose job has been killed around it."""

import os
import threading
import time
from collections.abc import Callable


def end_with(wait: Callable[[], object]) -> None:
    """End this process as soon as `wait` returns."""

    def watch() -> None:
        wait()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def end_with_launcher() -> None:
    """Some launchers leave their ranks running when they are killed."""
    parent = os.getppid()

    def orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)

    end_with(orphaned)
