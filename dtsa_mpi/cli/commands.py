"""One function a command: calls the API, prints, and gives the exit status."""

import sys
from argparse import Namespace
from itertools import count
from pathlib import Path

from dtsa_mpi import api
from dtsa_mpi.experiment import Experiment
from dtsa_mpi.results import files
from dtsa_mpi.results.result import Result
from dtsa_mpi.running.progress import log

CHECK_FAILED, STOPPED = 1, 75


def _experiment(arguments: Namespace) -> Experiment:
    if arguments.experiment:
        return Experiment.from_file(arguments.experiment, dict(arguments.set))
    return Experiment().with_settings(dict(arguments.set))


def _new_folder(arguments: Namespace) -> Path:
    name = arguments.experiment.stem if arguments.experiment else "run"
    folders = (Path("runs", f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _conclude(result: Result, arguments: Namespace) -> int:
    status = result.summary["status"]
    advice = f"; continue with `dtsa resume {result.folder}`" if status == "stopped" else ""
    log.info("Results are in %s%s", result.folder, advice)
    print(files.to_json(result.summary) if arguments.json else f"{result}\n", end="", flush=True)
    if arguments.json and status == "diverged":
        log.warning("Diverged: %s.", result.summary["reason"])
    if any(check["state"] == "failed" for check in result.summary["checks"].values()):
        return CHECK_FAILED
    return STOPPED if status == "stopped" else 0


def run(arguments: Namespace) -> int:
    out = arguments.out or (None if arguments.resume else _new_folder(arguments))
    ranks: api.Ranks = arguments.ranks or "auto"
    result = api.run(_experiment(arguments), ranks=ranks, out=out, resume=arguments.resume)
    return _conclude(result, arguments)


def resume(arguments: Namespace) -> int:
    result = api.resume(
        arguments.folder,
        iterations=arguments.iterations,
        time_limit_seconds=arguments.time_limit,
        ranks=arguments.ranks or "auto",
    )
    return _conclude(result, arguments)


def sweep(arguments: Namespace) -> int:
    result = api.sweep(_experiment(arguments), out=arguments.out, ranks=arguments.ranks or "auto")
    print(result, flush=True)
    if result.missing:
        log.info("Run the same command again for the missing points.")
        return STOPPED
    if arguments.report:
        print(api.report(arguments.out))
    # A point that diverges is a finding; one that breaks the method's identity is a fault.
    summaries = [point.summary for point in result.points if point.summary["status"] == "done"]
    return CHECK_FAILED * any(s["checks"]["average"]["state"] == "failed" for s in summaries)


def predict(arguments: Namespace) -> int:
    curves = api.predict(_experiment(arguments), asymptotic=arguments.asymptotic)
    if arguments.out:
        with files.writing(arguments.out):
            arguments.out.parent.mkdir(parents=True, exist_ok=True)
            arguments.out.write_text(files.columns_to_csv(curves), encoding="utf-8")
    else:
        sys.stdout.write(files.columns_to_csv(curves))
    return 0


def report(arguments: Namespace) -> int:
    print(api.report(*arguments.folders, out=arguments.out))
    return 0


def graph(arguments: Namespace) -> int:
    facts = api.describe_graph(
        arguments.spec,
        weights=arguments.weights,
        radius=arguments.radius,
        largest_component=arguments.largest_component,
        plot=arguments.plot,
    )
    if arguments.json:
        print(files.to_json(facts), end="")
        return 0
    degrees, pieces = facts["degrees"], facts["pieces"]
    print(
        f"agents     {facts['agents']:,}",
        f"edges      {facts['edges']:,}{' (directed)' * facts['directed']}",
        f"degree     {degrees['min']:,} to {degrees['max']:,}, mean {degrees['mean']:.3g}",
        f"connected  {'yes' if pieces == 1 else f'no: {pieces:,} pieces'}",
        f"sigma      {facts['sigma']:.6f}{'' if facts['sigma_exact'] else ' (an estimate)'}",
        f"1 - sigma  {facts['spectral_gap']:.3g}",
        *(f"note       {note}" for note in facts["notes"]),
        sep="\n",
    )
    return 0


def doctor(arguments: Namespace) -> int:
    facts = api.doctor(ranks=arguments.ranks)
    lines = "".join(f"{name.replace('_', ' '):<22}{value}\n" for name, value in facts.items())
    print(files.to_json(facts) if arguments.json else lines, end="")
    return CHECK_FAILED if facts["ring"] == "failed" else 0
