"""`Result`: what a run gives back, whether it has just ended or is read from its folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from dtsa_mpi.results import files
from dtsa_mpi.results.networks import load_networks
from dtsa_mpi.results.record import History, Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(Record):
    def plot(self) -> "Figure":
        """Error and consensus against k."""
        from dtsa_mpi.results.figures import overview

        return overview(self)


def load_run(folder: Path, *, state: bool = True) -> Result:
    """The state can be far larger than the rest, and may be left out."""
    summary = files.read_json(folder / "summary.json")
    history = History(files.read_columns(folder / "history.csv"))
    predicted = folder / "prediction.csv"
    if running := summary["status"] == "running":
        summary |= {
            "iterations": int(history["k"][-1]),
            "loop_seconds": float(history["seconds"][-1]),
            "reason": "it has not ended, or was killed",
        }
    return Result(
        summary,
        history,
        files.read_arrays(folder / "state.npz") if state and not running else {},
        load_networks(folder / "networks.npz"),
        History(files.read_columns(predicted)) if predicted.exists() else None,
        folder,
        folder.absolute().name,
    )
