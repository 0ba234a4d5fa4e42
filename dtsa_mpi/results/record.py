"""What is known of a run: its summary, history, state and graphs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dtsa_mpi.arrays import Array
from dtsa_mpi.results.networks import Topology
from dtsa_mpi.results.verdict import describe

if TYPE_CHECKING:
    import pandas


class History(dict[str, Array]):
    """Columns by name, with a row for each recorded k."""

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self)


def _state(name: str, doc: str) -> property:
    return property(lambda self: self.state.get(name, np.empty((0, 0, 0))), doc=doc)


@dataclass(repr=False, eq=False)
class Record:
    summary: dict[str, Any]
    history: History
    state: dict[str, Array]  # the arrays of state.npz; none while a run has not ended
    topologies: dict[str, Topology]  # "W" and "V"
    prediction: History | None = None
    folder: Path | None = None
    label: str = field(default="")  # for legends

    x = _state("x", "(trials, agents, length)")
    y = _state("y", "(trials, agents, length)")
    central_x = _state("central_x", "(trials, length)")
    central_y = _state("central_y", "(trials, length)")
    x_star = _state("x_star", "The solution; NaN if it is not known.")
    y_star = _state("y_star", "The solution; NaN if it is not known.")

    @property
    def names(self) -> list[str] | None:
        """The agents' names in the graph file, in the order of `x` and `y`."""
        return self.state["names"].tolist() if "names" in self.state else None

    def to_pandas(self) -> "pandas.DataFrame":
        return self.history.to_pandas()

    def __repr__(self) -> str:
        return describe(self.summary)
