"""Our step on two ranks and on one, and its bare messages: give it two ranks and JSON settings.

With the further argument `alone`, rank 0 also runs by itself. All take turns within one job,
because the time for a message between two virtual cores can halve or double from one minute to
the next. Prints the seconds a step of each turn, as JSON.
"""

import json
import sys
import time
from functools import partial

from mpi4py import MPI

from benchmarks.baselines.bare import Bare
from benchmarks.timing import REPEATS, steps_for, stopwatch
from dtsa_mpi import Experiment, run
from dtsa_mpi.engine.crew import Crew
from dtsa_mpi.engine.links.post import BYTES
from dtsa_mpi.planning.plan import make_plan
from dtsa_mpi.planning.shares import cut

WORLD = MPI.COMM_WORLD


def seconds_a_step(experiment: Experiment, steps: int, comm: MPI.Intracomm) -> float:
    summary = run(experiment.with_settings({"iterations": steps}), comm=comm).summary
    return float(summary["loop_seconds"] / steps)


def message_bytes(experiment: Experiment) -> int:
    crew = Crew()
    crew.size = WORLD.size
    share = cut(make_plan(experiment, crew), WORLD.size)[WORLD.rank]
    return int(share.links["W"][0].part.fields["post.peers"][-1, BYTES])


def main(experiment: Experiment, alone: bool) -> None:
    bare = Bare(WORLD, message_bytes(experiment))
    floors = {"polled": bare.polled} | ({} if alone else {"persistent": bare.persistent})
    for messages in floors.values():
        messages(1)
    steps = steps_for(lambda steps: seconds_a_step(experiment, steps, WORLD))
    turns = []
    for _ in range(2 * REPEATS - 1):
        turn = {"two": seconds_a_step(experiment, steps, WORLD)}
        for name, messages in floors.items():
            WORLD.Barrier()
            turn[name] = stopwatch(partial(messages, steps))() / steps
        if alone and WORLD.rank == 0:
            turn["one"] = seconds_a_step(experiment, steps, MPI.COMM_SELF)
        finished = WORLD.Ibarrier()
        while not finished.Test():
            time.sleep(0.01)
        turns.append(turn)
    if WORLD.rank == 0:
        print(json.dumps(turns))


if __name__ == "__main__":
    main(Experiment(**json.loads(sys.argv[1])), alone=len(sys.argv) > 2)
