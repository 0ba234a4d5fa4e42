"""The functions that users call."""

import math
import operator
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dtsa_mpi import graphs
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.runtime import usable_cores
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment
from dtsa_mpi.experiment.network import Graph
from dtsa_mpi.monitor import expectation
from dtsa_mpi.monitor.grid import rows_until
from dtsa_mpi.planning.plan import make_plan
from dtsa_mpi.planning.topology import count_agents
from dtsa_mpi.results import sweep as sweeps
from dtsa_mpi.results.folder import holds_run, read_summary
from dtsa_mpi.results.record import History
from dtsa_mpi.results.result import Result, load_run
from dtsa_mpi.results.sweep import Sweep
from dtsa_mpi.running import launcher
from dtsa_mpi.running.doctor import examine
from dtsa_mpi.running.progress import held, shown
from dtsa_mpi.running.reporting import report_on
from dtsa_mpi.running.single import run_job
from dtsa_mpi.running.sweep import sweep_job
from dtsa_mpi.theory import prediction

if TYPE_CHECKING:
    from mpi4py import MPI

Ranks = int | Literal["auto"] | None
Source = Experiment | str | Path
RANK_AN_AGENT_UP_TO = 16


def _experiment(source: Source) -> Experiment:
    return source if isinstance(source, Experiment) else Experiment.from_file(source)


def _default_ranks(experiment: Experiment | None, folder: Path | None = None) -> int:
    """One an agent up to 16 agents, and beyond that one a core."""
    if folder and (experiment is None or holds_run(folder)):
        agents = int(read_summary(folder)["agents"])
    else:
        assert experiment is not None
        with held():
            agents = count_agents(experiment)
    return agents if agents <= RANK_AN_AGENT_UP_TO else min(agents, len(usable_cores()))


def _count(ranks: Ranks, comm: "MPI.Intracomm | None", default: Callable[[], int]) -> int | None:
    if ranks != "auto":
        return None if ranks is None else operator.index(ranks)
    return None if launcher.given_ranks(comm) else default()


def run(
    experiment: Source | None = None,
    *,
    ranks: Ranks = None,
    comm: "MPI.Intracomm | None" = None,
    out: str | Path | None = None,
    resume: bool = False,
    progress: bool = False,
) -> Result:
    """Run an experiment, and write the folder `out` if one is given.

    `ranks` starts that many processes; "auto" is the command's default. `comm` runs
    collectively on a communicator, and every rank gets the result. With neither, the launcher's
    ranks are used, or else this process alone. `resume` continues `out` if it holds a run.
    """
    experiment = Experiment() if experiment is None else _experiment(experiment)
    if resume and out is None:
        raise InputError("resuming needs the folder to continue; give --out")
    folder = None if out is None else Path(out)
    job = partial(
        run_job,
        experiment=experiment,
        out=folder,
        resume=resume,
        changes={},
        ranks_asked=launcher.given_ranks(comm) if ranks is None or ranks == "auto" else int(ranks),
        began=time.time(),
    )
    count = _count(ranks, comm, lambda: _default_ranks(experiment, folder if resume else None))
    with shown(progress):
        return launcher.perform(job, count, comm, experiment.problem.user_code())


def resume(
    folder: str | Path,
    *,
    iterations: int | None = None,
    time_limit_seconds: float | None = None,
    ranks: Ranks = None,
    comm: "MPI.Intracomm | None" = None,
    progress: bool = False,
) -> Result:
    """Continue a run from its folder, or extend it to a total of `iterations`."""
    asked = {"iterations": iterations, "time_limit_seconds": time_limit_seconds}
    changes = {key: value for key, value in asked.items() if value is not None}
    job = partial(
        run_job,
        experiment=None,
        out=Path(folder),
        resume=True,
        changes=changes,
        ranks_asked=None,
        began=time.time(),
    )
    with shown(progress):
        return launcher.perform(
            job, _count(ranks, comm, lambda: _default_ranks(None, Path(folder))), comm
        )


def sweep(
    experiment: Source,
    *,
    out: str | Path,
    ranks: Ranks = None,
    comm: "MPI.Intracomm | None" = None,
    progress: bool = False,
) -> Sweep:
    """Run those points of the experiment's `sweep` that `out` does not hold yet."""
    experiment = _experiment(experiment)
    job = partial(sweep_job, experiment=experiment, out=Path(out), began=time.time())
    points = math.prod(map(len, experiment.sweep.values()))
    with shown(progress):
        return launcher.perform(
            job, _count(ranks, comm, lambda: min(points, len(usable_cores()))), comm
        )


def load_sweep(folder: str | Path) -> Sweep:
    """The finished points of the sweep in a folder."""
    return sweeps.load_sweep(Path(folder))


def load(folder: str | Path) -> Result:
    """The result of the run in a folder."""
    read_summary(Path(folder))  # Says what is wrong with a folder that holds no run.
    return load_run(Path(folder))


def predict(experiment: Source, *, asymptotic: bool = False) -> History:
    """The expected errors at the k of a run's history, with no sampling."""
    plan = make_plan(_experiment(experiment), Crew())
    ks = rows_until(plan.experiment.iterations, plan.period)
    formula = prediction.asymptotic if asymptotic else prediction.predict
    return History(formula(expectation.model_of(plan), ks))


def report(*folders: str | Path, out: str | Path | None = None) -> Path:
    """Write report.html and its figures for a run, a sweep or several runs. Returns the page."""
    if not folders:
        raise InputError("name at least one folder to report on")
    return report_on([Path(folder) for folder in folders], Path(folders[0] if out is None else out))


def describe_graph(
    graph: Any, *, plot: str | Path | None = None, **settings: Any
) -> dict[str, Any]:
    """Agents, edges, σ and more, for a graph given with the keys of [W]; `plot` names a picture."""
    given: Graph = Experiment(W={"graph": graph, **settings}).W
    network = graphs.build_network(
        given.graph,
        graphs.DEFAULT_RULE if given.weights is None else given.weights,
        largest_component=given.largest_component,
        radius=given.radius,
    )
    if plot is not None:
        from dtsa_mpi.results.figures import save_graph

        save_graph(network, Path(plot))
    return graphs.describe(network)


def doctor(*, ranks: int | None = None) -> dict[str, Any]:
    """Facts about the MPI installation, from a test on the launcher's ranks or on two new ones."""
    return launcher.perform(examine, _count(ranks or "auto", None, lambda: 2), None)
