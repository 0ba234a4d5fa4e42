"""The `dtsa` command."""

import contextlib
import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial

from dtsa_mpi.cli.arguments import build_parser
from dtsa_mpi.errors import InputError, RunError
from dtsa_mpi.running import environment

BAD_INPUT, MACHINE_FAILED, INTERRUPTED = 2, 3, 130


def _reported(command: Callable[[], int]) -> int:
    try:
        return command()
    except (InputError, RunError) as error:
        print(f"dtsa: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else MACHINE_FAILED
    except MemoryError:
        print("dtsa: out of memory; use fewer agents or trials", file=sys.stderr)
        return MACHINE_FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def _command(arguments: Namespace) -> int:
    from dtsa_mpi.cli import commands
    from dtsa_mpi.running.progress import shown

    with shown():
        return int(getattr(commands, arguments.command)(arguments))


def main(argv: Sequence[str] | None = None) -> int:
    for name, value in environment.ONE_THREAD.items():
        os.environ.setdefault(name, value)
    launch = environment.announced()
    with contextlib.ExitStack() as quiet:
        if launch and launch.rank:  # Help and refusals come once, from rank 0.
            quiet.enter_context(contextlib.redirect_stdout(io.StringIO()))
            quiet.enter_context(contextlib.redirect_stderr(io.StringIO()))
        arguments = build_parser().parse_args(argv)
        try:
            environment.inherited()
        except InputError as error:
            print(f"dtsa: {error}", file=sys.stderr)
            return BAD_INPUT
    from dtsa_mpi.running.launcher import on_rank_zero

    return on_rank_zero(partial(_reported, partial(_command, arguments)))
