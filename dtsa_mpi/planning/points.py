"""The points of a sweep, planned so that they differ only in what is swept."""

import importlib.metadata
import math
from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment
from dtsa_mpi.experiment.content import Digests
from dtsa_mpi.planning.plan import Plan, make_plan
from dtsa_mpi.planning.shares import require_room
from dtsa_mpi.planning.topology import build_topologies
from dtsa_mpi.problems.base import Context, Draft, Problem
from dtsa_mpi.problems.private import is_private
from dtsa_mpi.results.networks import Topology
from dtsa_mpi.theory.steps import Steps, most_cautious

MAX_POINTS = 100_000
GRAPH_KEYS = ("graph", "weights", "largest_component", "radius")


class Point(NamedTuple):
    settings: dict[str, Any]  # fit for JSON
    plan: Plan
    name: str  # a digest of everything that decides its result


def shown_values(values: list[Any]) -> list[Any]:
    """Arrays and graph objects go by their place in the list."""

    def shown(value: Any, place: int) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, list | tuple):
            return [shown(member, place) for member in value]
        if isinstance(value, dict):
            return {key: shown(member, place) for key, member in value.items()}
        if isinstance(value, str | int | float | None):
            return value
        return str(value) if hasattr(value, "__fspath__") else f"{type(value).__name__} {place + 1}"

    return [shown(value, place) for place, value in enumerate(values)]


def _built_once(draft: Draft) -> Draft:
    built: dict[Any, Problem] = {}

    def build(context: Context) -> Problem:
        key = context.agents, context.names
        if key not in built:
            built[key] = draft.build(context)
        return built[key]

    return draft._replace(build=build)


def _harmonise(plans: list[Plan], share_steps: bool) -> list[Plan]:
    period = math.lcm(*(plan.period for plan in plans))
    automatic = [plan.steps for plan in plans if plan.automatic]
    if automatic and share_steps and all(steps.decay_as_in_paper for steps in automatic):
        steps = most_cautious(automatic)
        plans = [plan.with_steps(steps) if plan.automatic else plan for plan in plans]
    return [replace(plan, period=period) for plan in plans]


def plan_points(experiment: Experiment) -> list[Point]:
    """Every point is checked before any runs."""
    axes = experiment.sweep
    if not axes:
        raise InputError(
            'there is nothing to sweep; add a table such as [sweep] "V.every" = [1, 10]'
        )
    if (size := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(
            f"the sweep has {size:,} points, and the limit is {MAX_POINTS:,}; split it"
        )
    keys = [key.strip() for joined in axes for key in joined.split(",")]
    for key in (key for key in keys if keys.count(key) > 1):
        raise InputError(f'"{key}" is swept twice; list it under one key of [sweep]')
    experiment = experiment.changed(sweep={})
    digests, settings, plans = Digests(), [], []
    drafts: dict[str, Draft] = {}
    topologies: dict[str, dict[str, Topology]] = {}
    known_steps: dict[tuple[str, str], dict[Any, Steps]] = defaultdict(dict)
    problems: dict[Any, list[int]] = defaultdict(list)
    for choice in product(
        *(zip(values, shown_values(values), strict=True) for values in axes.values())
    ):
        settings.append({keys: shown for keys, (_, shown) in zip(axes, choice, strict=True)})
        changes = {
            key.strip(): value
            for keys, (value, _) in zip(axes, choice, strict=True)
            for key in keys.split(",")
        }
        try:
            # A table comes before the keys within it, or it would undo them.
            point = experiment.with_settings({key: changes[key] for key in sorted(changes)})
            if any(is_private(value) for _, value in point.problem):
                raise InputError(
                    "a sweep runs each point on one rank, so its data cannot be private"
                )
            problem = digests.of(point.problem)
            if problem not in drafts:
                drafts[problem] = _built_once(point.problem.load())
            draft = drafts[problem]
            recipe = [getattr(side, key) for side in (point.W, point.V) for key in GRAPH_KEYS]
            graphs = digests.of([*recipe, point.agents, draft.agents, draft.network and problem])
            if graphs not in topologies:
                topologies[graphs] = build_topologies(point, draft, None)
            known = known_steps[problem, graphs]
            plans.append(make_plan(point, Crew(), None, topologies[graphs], draft, known))
            require_room(plans[-1])
        except InputError as error:
            where = ", ".join(f"{key} = {value}" for key, value in settings[-1].items())
            raise InputError(f"at the point {where}: {error}") from None
        # The same matrix is the same problem, whatever its noise or its number of agents.
        system = plans[-1].problem.system
        problems[
            problem if system is None else (system.fast, np.float32(system.A).tobytes())
        ].append(len(plans) - 1)
    for members in problems.values():
        together = _harmonise(
            [plans[index] for index in members], experiment.sweep_steps == "shared"
        )
        for index, plan in zip(members, together, strict=True):
            plans[index] = plan
    patient = {"time_limit_seconds": None, "checkpoint_seconds": None, "stall_seconds": None}
    release = importlib.metadata.version("dtsa_mpi")  # Another's rules may differ.
    return [
        Point(
            chosen,
            plan,
            digests.of([plan.experiment.changed(**patient), plan.period, release])[:12],
        )
        for chosen, plan in zip(settings, plans, strict=True)
    ]
