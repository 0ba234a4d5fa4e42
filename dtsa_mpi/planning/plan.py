"""An experiment, resolved and checked: everything that is known before the first step."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

from dtsa_mpi.arrays import Ints
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment
from dtsa_mpi.experiment.model import StepSettings
from dtsa_mpi.experiment.network import Links
from dtsa_mpi.inputs.text import notice
from dtsa_mpi.planning.placement import place_agents
from dtsa_mpi.planning.refusals import require_outages_exist, require_workable
from dtsa_mpi.planning.side import Side
from dtsa_mpi.planning.topology import build_topologies, find_agent, fixes_agents, with_defaults
from dtsa_mpi.problems.base import Context, Draft, Problem, Run
from dtsa_mpi.results.networks import Topology
from dtsa_mpi.theory.steps import Steps


@dataclass
class Plan:
    experiment: Experiment  # with the number of agents and the steps filled in
    problem: Problem
    W: Side
    V: Side
    steps: Steps
    rank_of_agent: Ints
    stragglers: list[int]
    period: int  # of the history's grid, which the points of a sweep share
    automatic: bool | None  # whether we chose the steps; a folder of format 1 does not say
    sized: bool  # whether the number of agents would be the same on other ranks

    @property
    def sides(self) -> list[Side]:
        return [self.W, self.V]

    @property
    def own_period(self) -> int:
        return math.lcm(self.W.period, self.V.period)

    @property
    def run(self) -> Run:
        return Run(self.experiment.trials, self.experiment.seed, self.steps, self.perfect)

    @property
    def steps_taken(self) -> Steps:
        return self.problem.steps_taken(self.steps)

    @property
    def topologies(self) -> dict[str, Topology]:
        return {side.label: side.topology for side in self.sides}

    @property
    def names(self) -> tuple[str, ...] | None:
        return _names([side.topology for side in self.sides])

    @property
    def perfect(self) -> bool:
        return self.W.perfect and self.V.perfect

    @property
    def accelerated(self) -> bool:
        return self.experiment.method == "accelerated"

    def with_steps(self, steps: Steps) -> "Plan":
        settings = StepSettings(**{name: float(value) for name, value in steps._asdict().items()})
        return replace(self, steps=steps, experiment=self.experiment.changed(steps=settings))


def _names(topologies: list[Topology]) -> tuple[str, ...] | None:
    return next((n.names for topology in topologies for n in topology.networks if n.names), None)


def _require_acceleration(sides: list[Side], problem: Problem) -> None:
    if problem.relay is not None:
        raise InputError(
            'method = "accelerated" corrects the mixing of values, and this problem\'s are copied; '
            'use method = "paper"'
        )
    for side in sides:
        if not all(network.symmetric for network in side.topology.networks):
            raise InputError(
                f'method = "accelerated" diverges on directed weights such as {side.label}\'s; '
                'use an undirected graph, or method = "paper"'
            )
        if not side.exact:
            raise InputError(
                f'method = "accelerated" corrects with the ledger, which protocol = '
                f'"{side.settings.protocol}" does not keep; use protocol = "ledger"'
            )


def _note_idle_keys(experiment: Experiment, sides: list[Side]) -> None:
    if experiment.sweep:
        notice("[sweep] has no effect here; `dtsa sweep` runs its points.")
    overridden = experiment.W.model_fields_set & experiment.V.model_fields_set
    for key in sorted(experiment.links.model_fields_set & overridden):
        # A run's folder spells out the defaults.
        if (default := getattr(Links(), key)) is None or getattr(experiment.links, key) != default:
            notice("links.%s has no effect, since W and V each set their own.", key)
    for side in sides:
        effects = side.turns[0].effects
        if side.settings.burst is not None and not effects.loss.any():
            notice("%s.burst has no effect without loss.", side.label)
        if side.settings.compress_level is not None and not effects.level.any():
            notice(
                "%s.compress_level has no effect without a compressor that takes one.", side.label
            )


def _given_steps(given: StepSettings, problem: Problem) -> Steps | None:
    if given.alpha0 is None or given.beta0 is None:
        return None
    steps = Steps(given.alpha0, given.beta0, given.offset, given.alpha_decay, given.beta_decay)
    for key, asked, taken in zip(steps._fields, steps, problem.steps_taken(steps), strict=True):
        if asked != taken and key in given.model_fields_set:
            notice("This problem, on these links, takes steps.%s = %g, not %g.", key, taken, asked)
    return steps


def make_plan(
    experiment: Experiment,
    crew: Crew,
    ranks_asked: int | None = None,
    topologies: dict[str, Topology] | None = None,
    draft: Draft | None = None,
    chosen: dict[Hashable, Steps] | None = None,
) -> Plan:
    """`topologies` and `draft` spare the work of building what the caller already has.

    `chosen` remembers automatic steps from call to call, for the same two.
    """
    draft = draft or experiment.problem.load()
    topologies = topologies or build_topologies(experiment, draft, ranks_asked)
    both, agents = list(topologies.values()), topologies["W"].agents
    rank_of_agent = place_agents(both, [experiment.W.every, experiment.V.every], crew.size)
    problem = draft.build(Context(agents, _names(both), crew, rank_of_agent))
    if problem.solution is None and problem.tape_channels != 2:
        raise InputError(
            f'kind = "{experiment.problem.kind}" gives no solution, so it is judged by its drifts; '
            "call tape_drift in its kernel, and leave tape_channels at 2"
        )
    W = Side("W", experiment.W.over(experiment.links), topologies["W"], problem, problem.shape.x)
    require_workable(W, relayed := problem.relay is not None)
    V = Side("V", experiment.V.over(experiment.links), topologies["V"], problem, problem.shape.y)
    require_workable(V, relayed)
    require_outages_exist([W, V])
    _note_idle_keys(experiment, [W, V])
    if accelerated := experiment.method == "accelerated":
        _require_acceleration([W, V], problem)
    fresh = all(side.perfect and side.period == 1 for side in (W, V))
    problem, given = problem.on_links(fresh), experiment.steps
    if (steps := _given_steps(given, problem)) is None:
        delay, chosen = max(W.longest_delay, V.longest_delay), {} if chosen is None else chosen
        if (key := (W.period, V.period, W.trail, V.trail, delay, fresh, accelerated)) not in chosen:
            chosen[key] = problem.automatic_steps(
                W.mixing(accelerated), V.mixing(accelerated), delay
            )
        steps = chosen[key]
    slow = experiment.stragglers.agents if experiment.stragglers else []
    stragglers = [find_agent(name, _names(both), agents, "stragglers.agents") for name in slow]
    period = math.lcm(W.period, V.period)
    resolved = experiment.changed(agents=agents, sweep={})
    if draft.network is None:
        resolved = resolved.changed(W=with_defaults(experiment.W))
    if problem.iterations and "iterations" not in experiment.model_fields_set:
        resolved = resolved.changed(iterations=problem.iterations)
    automatic, sized = given.alpha0 is None, fixes_agents(experiment, draft)
    return Plan(
        resolved, problem, W, V, steps, rank_of_agent, stragglers, period, automatic, sized
    ).with_steps(steps)
