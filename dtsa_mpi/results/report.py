"""`report.html`: one page that needs no other file, and its figures as PNG and PDF."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import jinja2

from dtsa_mpi.results import files
from dtsa_mpi.results.figures import catalogue
from dtsa_mpi.results.figures.grid import Grid
from dtsa_mpi.results.figures.style import WIDTH, save
from dtsa_mpi.results.record import Record
from dtsa_mpi.results.report_tables import Labelled, tables
from dtsa_mpi.results.sweep import Sweep
from dtsa_mpi.results.verdict import counted, describe


def distinct_labels(results: list[Record]) -> list[str]:
    """Equal labels gain their parent folder, and if that is not enough, their place."""
    labels = [result.label or "run" for result in results]
    uses = Counter(labels)
    labels = [
        f"{run.folder.absolute().parent.name}/{label}" if uses[label] > 1 and run.folder else label
        for label, run in zip(labels, results, strict=True)
    ]
    if len(set(labels)) == len(labels):
        return labels
    return [f"{place}: {label}" for place, label in enumerate(labels, 1)]


def _saved(entries: Iterable[catalogue.Entry], folder: Path) -> Iterator[dict[str, Any]]:
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for entry in entries:
        picture, vector = (folder / f"{entry.name}.{suffix}" for suffix in ("png", "pdf"))
        if entry.figure is None:
            files.remove(picture)  # An earlier report's would pass for this one's.
            files.remove(vector)
        else:
            save(entry.figure, picture, vector)
            yield entry._asdict() | {
                "figure": b64encode(picture.read_bytes()).decode(),
                "percent": round(100 * min(1, entry.figure.get_figwidth() / WIDTH)),
            }


def write_report(results: list[Record], out: Path, sweep: Sweep | None) -> Path:
    """For one run, for several to compare, or for the points of `sweep` in their order."""
    runs: Labelled
    labels = distinct_labels(results)
    entries = catalogue.of_runs(list(zip(labels, results, strict=True)))
    if sweep:
        grid = Grid(sweep, results)
        title, entries = sweep.folder.absolute().name, catalogue.of_sweep(grid)
        runs = [
            ({key.name: key.labels[i] for key, i in zip(grid.keys, place, strict=True)}, result)
            for place, result in grid.results.items()
        ]
        statuses = Counter(result.summary["status"] for result in results)
        verdict = (
            f"A sweep of {counted(len(results) + sweep.missing, 'point')}: "
            f"{statuses['done']:,} done, {statuses['diverged']:,} diverged, "
            f"{sweep.missing:,} missing. Every point's summary is in sweep.csv."
        )
    elif len(results) == 1:
        title, runs, verdict = labels[0], [({}, results[0])], describe(results[0].summary)
    else:
        title, verdict = f"{len(results):,} runs compared", ""
        runs = [({"Run": label}, result) for label, result in zip(labels, results, strict=True)]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("dtsa_mpi.results", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template("report.html.jinja").render(
        title=title,
        verdict=verdict.splitlines(),
        alone=len(runs) == 1,
        tables=tables(runs),
        figures=list(_saved(entries, out / "figures")),
        versions=results[0].summary["versions"],
    )
    files.write_text(out / "report.html", page, durable=False)
    return out / "report.html"
