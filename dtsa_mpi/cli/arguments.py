"""The command line's grammar."""

import tomllib
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not KEY=VALUE, as in W.loss=0.2")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        pass
    try:
        return key.strip(), float(value)
    except ValueError:
        return key.strip(), value.strip()  # The shell has taken the quotes off.


def _count(text: str) -> int:
    try:
        if float(text) >= 1 and float(text).is_integer():
            return int(float(text))
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")


OPTIONS: dict[str, tuple[list[str], dict[str, Any]]] = {
    "experiment": (["experiment"], {"nargs": "?", "type": Path, "metavar": "EXPERIMENT.toml"}),
    "set": (
        ["--set"],
        {
            "action": "append",
            "default": [],
            "type": _setting,
            "metavar": "KEY=VALUE",
            "help": "override a key",
        },
    ),
    "ranks": (
        ["-n", "--ranks"],
        {"type": _count, "help": "processes to start, unless under a launcher"},
    ),
    "json": (["--json"], {"action": "store_true", "help": "print only JSON on standard output"}),
}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="dtsa",
        description="Distributed two-time-scale stochastic approximation over MPI.",
        epilog="Exit status: 0 done, 1 a check failed, 2 bad input, 3 the machine failed, "
        "75 stopped early with a checkpoint.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, *options: str) -> ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose.capitalize() + ".")
        for flags, settings in map(OPTIONS.__getitem__, options):
            added.add_argument(*flags, **settings)
        return added

    run = command("run", "run an experiment", "experiment", "set", "ranks", "json")
    run.add_argument("--out", type=Path, metavar="DIR", help="by default a new folder in runs/")
    run.add_argument("--resume", action="store_true", help="start or continue in --out")

    resume = command("resume", "continue or extend a run", "ranks", "json")
    resume.add_argument("folder", type=Path, metavar="DIR")
    resume.add_argument("--iterations", type=_count, metavar="TOTAL")
    resume.add_argument("--time-limit", type=float, metavar="SECONDS")

    sweep = command("sweep", "run every combination in [sweep]", "experiment", "set", "ranks")
    sweep.add_argument("--out", type=Path, metavar="DIR", required=True)
    sweep.add_argument("--report", action="store_true", help="then write the report")

    predict = command("predict", "compute the expected error", "experiment", "set")
    predict.add_argument("--out", type=Path, metavar="FILE.csv", help="by default standard output")
    predict.add_argument("--asymptotic", action="store_true", help="use the late-time formula")

    report = command("report", "write a page and figures for runs or a sweep")
    report.add_argument("folders", type=Path, nargs="+", metavar="DIR")
    report.add_argument("--out", type=Path, metavar="DIR", help="by default the first folder")

    graph = command("graph", "describe a graph and its weights", "json")
    graph.add_argument("spec", metavar="SPEC", help='a family such as "ring:16", or a file')
    graph.add_argument("--weights", metavar="RULE", help="or a matrix file")
    graph.add_argument("--radius", type=float, help="for a file of positions")
    graph.add_argument("--largest-component", action="store_true")
    graph.add_argument("--plot", type=Path, metavar="FILE")

    command("doctor", "test the MPI installation", "ranks", "json")
    return parser
