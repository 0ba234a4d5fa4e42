"""The `dtsa` command."""

import contextlib
import io
import os
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

from dtsa_mpi.cli.arguments import build_parser
from dtsa_mpi.engine import signals
from dtsa_mpi.errors import InputError, RunError
from dtsa_mpi.running import environment
from dtsa_mpi.running.lifeline import end_with_launcher

BAD_INPUT, MACHINE_FAILED, INTERRUPTED = 2, 3, 130
CHECKPOINTED = ("run", "resume", "sweep")
RANK_ZERO_SECONDS = 3


def _reported(command: Callable[[], int]) -> int:
    try:
        return command()
    except (InputError, RunError) as error:
        print(f"dtsa: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else MACHINE_FAILED
    except OSError as error:
        print(f"dtsa: {error}", file=sys.stderr)
        return BAD_INPUT if error.filename else MACHINE_FAILED
    except MemoryError:
        print("dtsa: out of memory; use fewer agents or trials", file=sys.stderr)
        return MACHINE_FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def _command(argv: Sequence[str] | None) -> int:
    arguments = build_parser().parse_args(argv)
    # A scheduler's signal may come while the imports and the inputs are still being read.
    with signals.caught() if arguments.command in CHECKPOINTED else contextlib.nullcontext():
        from dtsa_mpi.cli import commands
        from dtsa_mpi.running.progress import shown

        with shown():
            return int(getattr(commands, arguments.command)(arguments))


def _under_launcher(rank: int, command: Callable[[], int]) -> int:
    end_with_launcher()
    with signals.caught(for_good=True):
        from dtsa_mpi.running.launcher import on_rank_zero

        try:
            return on_rank_zero(command)
        except environment.Mismatch:
            if rank == 0:
                raise
            # Rank 0 explains, once; Open MPI's launcher would kill it if another left first.
            time.sleep(RANK_ZERO_SECONDS)
            return BAD_INPUT


def main(argv: Sequence[str] | None = None) -> int:
    for name, value in environment.ONE_THREAD.items():
        os.environ.setdefault(name, value)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has Greek.
    command = partial(_reported, partial(_command, argv))
    launch = environment.announced()
    return _reported(partial(_under_launcher, launch.rank, command)) if launch else command()
