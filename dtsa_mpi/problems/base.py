"""What a kind of problem provides: its settings, each rank's kernel, and the right answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.agents import Shape
from dtsa_mpi.engine.central import Central
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.parts import Saved, blank
from dtsa_mpi.engine.product import to_panels
from dtsa_mpi.engine.worker import Worker
from dtsa_mpi.errors import InputError
from dtsa_mpi.limits import MAX_DIMENSION
from dtsa_mpi.section import Section
from dtsa_mpi.theory.steps import Mixing, Steps
from dtsa_mpi.theory.system import System

if TYPE_CHECKING:
    from dtsa_mpi.graphs import Network


class Context(NamedTuple):
    """What is settled before a problem is built."""

    agents: int
    names: tuple[str, ...] | None
    crew: Crew
    rank_of_agent: Ints


class Draft(NamedTuple):
    """A problem whose data is read, and which may yet be told how many agents there are."""

    agents: int | None
    build: Callable[[Context], "Problem"]
    network: "Network | None" = None  # if the data fixes who talks to whom
    doubt: InputError | None = None  # raised unless a setting confirms the number of agents


class ProblemSettings(Section):
    """The table [problem]."""

    kind: str

    @abstractmethod
    def load(self) -> Draft: ...

    def resolved(self) -> Self:
        """With the defaults that depend on other keys filled in, for a run's folder."""
        return self

    def user_code(self) -> Any:
        """The user's own code, which each rank keeps as `Worker.factory`."""
        return None

    def files_in(self, folder: Path) -> list[Path]:
        """What is read of a folder that a setting names. A run keeps copies of these."""
        return [path for path in folder.rglob("*") if path.is_file()]


class Run(NamedTuple):
    trials: int
    seed: int
    steps: Steps
    perfect: bool  # whether the links are


class Piece(NamedTuple):
    """A problem's part for some rows: a NamedTuple with a `drift` kernel."""

    part: Any
    saved: Mapping[str, Saved] | None = None
    prepare: Callable[[Worker], None] | None = None


class Sample(NamedTuple):
    """The iterates at a row of the history."""

    mean: Floats  # (trials, n)
    spread: Floats  # (trials, n): the variance over agents
    iterates: Callable[[], Floats]  # gathers (trials, rows, n)


class Errors(NamedTuple):
    """Squared errors of x and of y, each (trials, 2)."""

    mse: Floats
    consensus: Floats


class Additive(NamedTuple):
    """A linear problem with independent additive noise, which the theory covers."""

    A: Floats
    b: Floats
    covariance: Floats
    noise_bound: float


def columns_of(rows: Ints, each: int) -> Ints:
    """The places of these rows, when every row takes `each` in turn: its trials or unknowns."""
    return (rows[:, None] * each + np.arange(each)).ravel()


class Problem(ABC):
    tape_channels = 2  # 1 if `drift` tapes its noise, 2 if it calls `tape_drift`, 0 for no tape
    mean_matrix: Floats | None = None
    system: System | None = None
    additive: Additive | None = None
    tolerance: float | None = None  # at which to stop, if the user gives none
    iterations: int | None = None  # likewise
    resumable = True
    chooses_steps = True  # or `automatic_steps` refuses
    # If rows are not agents: the agent that holds each, and the weights that move values along.
    agent_of_row: Ints | None = None
    relay: csr_array | None = None

    def __init__(self, agents: int, fast: int, slow: int, solution: Floats | None) -> None:
        if max(fast, slow) > MAX_DIMENSION:
            raise InputError(f"x and y may have at most {MAX_DIMENSION:,} coordinates each")
        self.agents, self.fast, self.slow, self.solution = agents, fast, slow, solution
        self.shape = Shape.of(fast, slow)
        self.start = np.zeros(fast + slow)  # or one a row
        self.fingerprints: dict[str, str] = {}  # of files that are not copied

    @property
    def rows(self) -> int:
        return self.agents if self.agent_of_row is None else len(self.agent_of_row)

    @abstractmethod
    def piece(self, rows: Ints, run: Run) -> Piece: ...

    @abstractmethod
    def automatic_steps(self, W: Mixing, V: Mixing, delay: float) -> Steps: ...

    def on_links(self, perfect: bool) -> "Problem":
        """The problem as it must be solved on such links."""
        return self

    def steps_taken(self, steps: Steps) -> Steps:
        """What this kind makes of the steps that it is given."""
        return steps

    def central(self, run: Run) -> Piece | None:
        """The one agent that rank 0 runs for comparison, if any. This one needs `tape_drift`.

        Without `mean_matrix` it only adds up the agents' drifts. That is their mean on perfect
        links, and on others it is no yardstick.
        """
        if self.tape_channels != 2 or (self.mean_matrix is None and not run.perfect):
            return None
        return self._central(run.trials, np.zeros(self.fast + self.slow))

    def _central(self, trials: int, b: Floats) -> Piece:
        A = self.mean_matrix
        panels = blank(0, 0, 0, 0) if A is None else to_panels(A[None], self.shape)
        return Piece(
            Central(panels, self.shape.pad(b), 1 / self.agents, blank(trials, self.shape.width))
        )

    def halves(self, values: Floats) -> Floats:
        """(..., n) summed over the coordinates of x and of y, as (..., 2)."""
        return np.add.reduceat(values, [0, self.fast], axis=-1)

    def distance(self, z: Floats) -> Floats:
        """Squared distances of (trials, n) from the solution."""
        return self.halves((z - (np.nan if self.solution is None else self.solution)) ** 2)

    def errors(self, sample: Sample) -> Errors:
        consensus = self.halves(sample.spread)
        return Errors(self.distance(sample.mean) + consensus, consensus)

    def columns(self, sample: Sample) -> dict[str, float]:
        """What this kind adds to the history."""
        return {}

    def is_settled(self, sample: Sample) -> bool:
        """Whether the run may stop, once it is within this kind's own tolerance."""
        return True

    def reported(self, z: Floats) -> Floats:
        """The rows of (trials, rows, n) that are the answer."""
        return z

    def findings(self, x: Floats, y: Floats) -> dict[str, Any]:
        """What this kind adds to the summary."""
        return {}

    def extra_state(self, x: Floats, y: Floats) -> dict[str, Array]:
        """What this kind adds to state.npz."""
        return {}

    def files(self) -> dict[str, Callable[[Path, Floats, Floats], None]]:
        """What this kind adds to the run's folder: for each name, a writer of (path, x, y)."""
        return {}
