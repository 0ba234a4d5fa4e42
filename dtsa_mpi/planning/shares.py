"""Cuts a plan into one share a rank, and one for the centralized recursion."""

import numpy as np

from dtsa_mpi.arrays import Floats, Ints
from dtsa_mpi.engine import runtime
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.loop import LINK_HOOKS, PROBLEM_HOOKS, Loop, Straggler, TimeScale
from dtsa_mpi.engine.moments import Moments
from dtsa_mpi.engine.parts import Part, Saved, blank
from dtsa_mpi.engine.philox import key_for, stream_names
from dtsa_mpi.engine.schedule import Schedule
from dtsa_mpi.engine.share import SIDES, LinkShare, Share
from dtsa_mpi.limits import require_memory
from dtsa_mpi.planning.placement import Placement
from dtsa_mpi.planning.plan import Plan
from dtsa_mpi.planning.side import Side
from dtsa_mpi.planning.wiring import Wired, wire
from dtsa_mpi.problems.base import Piece, columns_of

TAPE_BYTES = 1 << 20
LONGEST_BLOCK = 1 << 14


def require_room(plan: Plan) -> None:
    """Rank 0 gathers the whole state, for checkpoints and for the result."""
    problem, experiment = plan.problem, plan.experiment
    links = sum(s.bytes_per_trial for s in plan.sides if not s.perfect or plan.accelerated)
    require_memory(
        experiment.trials * (6.0 * 8 * (problem.rows + 2) * problem.shape.width + 3.0 * links),
        f"a run of {experiment.trials:,} trials with {problem.agents:,} agents",
        "use fewer trials or agents" + (", or a shorter delay" if not plan.perfect else ""),
    )


def tape_steps(plan: Plan) -> int:
    step = 8 * plan.experiment.trials * plan.problem.shape.width * plan.problem.tape_channels
    return min(LONGEST_BLOCK, 1 << max(2, (TAPE_BYTES // max(step, 1)).bit_length() - 1))


def _agents(plan: Plan, rows: Ints, start: Floats, ghosts: int, audited: bool) -> Agents:
    problem, trials = plan.problem, plan.experiment.trials
    width, columns = problem.shape.width, len(rows) * trials
    z, first = blank(2, columns + ghosts * trials, width), blank(columns, width)
    if start.any():
        first = np.repeat(
            np.broadcast_to(problem.shape.pad(start), (len(rows), width)), trials, axis=0
        )
        z = z.copy()
        z[0, :columns] = first
    return Agents(
        z=z,
        rows=len(rows),
        trials=trials,
        shape=problem.shape,
        streams=stream_names(rows, trials),
        key=key_for(plan.experiment.seed, "noise"),
        tape=blank(tape_steps(plan), trials, problem.tape_channels * width),
        unmixed=first if audited else blank(0, width),
        average=first if plan.accelerated else blank(0, width),
        runtime=blank(runtime.SLOTS, dtype=np.int64),
    )


def _share(
    plan: Plan, rows: Ints, start: Floats, piece: Piece, wired: dict[str, list[Wired]], pause: float
) -> Share:
    ghosts = max((link.ghosts for side in wired.values() for link in side), default=0)
    audited = bool(wired["W"]) and not plan.perfect
    agents, steps, slow = (
        _agents(plan, rows, start, ghosts, audited),
        plan.steps,
        plan.experiment.stragglers,
    )

    def time_scale(side: Side, step0: float, decay: float) -> TimeScale:
        hooks = blank(len(wired[side.label]), 2 + len(LINK_HOOKS), dtype=np.int64)
        schedule = Schedule.of(step0, steps.offset, decay)
        return TimeScale(side.span, schedule, side.every, hooks, side.kappa * plan.accelerated)

    loop = Loop(
        problem=blank(1, 2 + len(PROBLEM_HOOKS), dtype=np.int64),
        x=time_scale(plan.W, steps.alpha0, steps.alpha_decay),
        y=time_scale(plan.V, steps.beta0, steps.beta_decay),
        straggler=Straggler(
            round(pause * 1e6),
            slow.probability if slow else 0.0,
            key_for(plan.experiment.seed, "straggler"),
        ),
        stop=blank(1, dtype=np.int64),
    )
    sums = blank(agents.trials, agents.shape.width)
    columns = Saved(columns_of(rows, agents.trials))
    saved = {name: columns for name in ("unmixed", "average") if len(getattr(agents, name))}
    hooks = [name for name in PROBLEM_HOOKS if hasattr(piece.part, name)]
    return Share(
        rows=rows,
        agents=Part.of(agents, saved=saved),
        loop=Part.of(loop, agents, ["advance"]),
        moments=Part.of(Moments(sums, sums, sums), agents, ["measure"]),
        problem=Part.of(piece.part, agents, hooks, piece.saved),
        links={
            side: [
                LinkShare(Part.of(w.part, agents, LINK_HOOKS, w.saved), list(w.outages), w.ends)
                for w in wired[side]
            ]
            for side in SIDES
        },
        prepare=piece.prepare,
    )


def cut(plan: Plan, ranks: int) -> list[Share]:
    problem, experiment = plan.problem, plan.experiment
    owner = plan.rank_of_agent
    placement = Placement(
        owner if problem.agent_of_row is None else owner[problem.agent_of_row], ranks
    )
    wirings = {
        side.label: [wire(plan, side, turn, placement) for turn in range(len(side.turns))]
        for side in plan.sides
    }
    slow_ranks = set(owner[plan.stragglers].tolist())
    return [
        _share(
            plan,
            rows,
            problem.start[rows] if problem.start.ndim == 2 else problem.start,
            problem.piece(rows, plan.run),
            {label: [next(wiring) for wiring in turns] for label, turns in wirings.items()},
            experiment.stragglers.seconds if experiment.stragglers and rank in slow_ranks else 0.0,
        )
        for rank, rows in enumerate(placement.rows)
    ]


def central_share(plan: Plan) -> Share | None:
    piece = plan.problem.central(plan.run)
    if piece is None:
        return None
    start = np.atleast_2d(plan.problem.start).mean(0)
    return _share(plan, np.zeros(1, np.int64), start, piece, {side: [] for side in SIDES}, 0.0)
