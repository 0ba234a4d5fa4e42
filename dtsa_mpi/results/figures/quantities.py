"""What can be plotted from a history, and its name on an axis."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats
from dtsa_mpi.results.figures.style import literal
from dtsa_mpi.results.findings import TITLES, own_keys
from dtsa_mpi.results.record import Record


class Quantity(NamedTuple):
    label: str
    columns: tuple[str, ...]  # of the history, to be added

    def of(self, history: Mapping[str, Array], pattern: str = "{}") -> Floats:
        """NaN if the history lacks it. "{}_se" gives its standard error, or for a sum a bound."""
        absent = np.full(len(history["k"]), np.nan)
        parts = [history.get(pattern.format(column), absent) for column in self.columns]
        with np.errstate(over="ignore"):
            return np.asarray(np.sum(parts, axis=0, dtype=float))

    def final(self, result: Record, pattern: str = "{}") -> float:
        return float(self.of(result.history, pattern)[-1])

    def known(self, results: Sequence[Record]) -> bool:
        return any(np.isfinite(self.of(result.history)).any() for result in results)


STEP = Quantity("Step $k$", ("k",))
BYTES = Quantity("Bytes sent", ("bytes_W", "bytes_V"))
SECONDS = Quantity("Measured time (s)", ("seconds",))
MODELLED_SECONDS = Quantity("Modelled time (s)", ("modelled_seconds",))
ERROR = Quantity("Mean squared error", ("mse_x", "mse_y"))
CONSENSUS = Quantity("Consensus error", ("consensus_x", "consensus_y"))
RESIDUAL = Quantity("Squared residual", ("residual",))
ERRORS = [Quantity(rf"Mean of $\Vert {z}^i - {z}^* \Vert^2$", (f"mse_{z}",)) for z in "xy"]
CONSENSUSES = [
    Quantity(rf"Mean of $\Vert {z}^i - \bar{{{z}}} \Vert^2$", (f"consensus_{z}",)) for z in "xy"
]


def error_of(results: Sequence[Record]) -> Quantity:
    """The residual stands in where no solution is known."""
    return ERROR if ERROR.known(results) else RESIDUAL


def own_columns(results: Sequence[Record]) -> list[Quantity]:
    """Those that the runs' problems add to the history."""
    keys = dict.fromkeys(key for result in results for key in own_keys(result.summary))
    columns = (Quantity(literal(TITLES.get(key, key)), (key,)) for key in keys)
    return [column for column in columns if column.known(results)]


def headlines(results: Sequence[Record]) -> list[Quantity]:
    """The quantities by which runs are compared."""
    wanted = ERROR, RESIDUAL, *own_columns(results), CONSENSUS
    return [q for q in wanted if q.known(results)] or [ERROR]


def diverged(result: Record) -> bool:
    return bool(result.summary["status"] == "diverged")


def period_of(result: Record) -> int:
    sides = result.topologies.items()
    return math.lcm(*(result.summary[f"every_{side}"] * len(t.networks) for side, t in sides))


def loggable(values: Floats) -> Floats:
    """NaN, which is not drawn, for zeros and for what would overflow a logarithmic axis."""
    return np.where((values > 1e-200) & (values < 1e100), values, np.nan)


def band(mean: Floats, standard_error: Floats) -> tuple[Floats, Floats]:
    """Two standard errors of the mean's logarithm on each side, so that it stays positive."""
    factor = np.exp(2 * np.minimum(standard_error / mean, 1))
    return mean / factor, mean * factor
