"""Measures the constants of the cost model in docs/cluster.md, checks it, and extends it.

python benchmarks/cluster_costs.py      # needs what latency.py needs
"""

import math
import sys
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from latency import MILLISECONDS, Hosts, history, launch, step_seconds

from dtsa_mpi.planning.shares import LONGEST_BLOCK
from dtsa_mpi.running.driver import BLOCK_SECONDS

WIDTH = 8 * 8  # bytes of x and y, for one agent and trial of the default problem


class Link(NamedTuple):
    latency: float
    bandwidth: float
    overhead: float  # a rank's own time for each message that it sends and receives


def ring(agents, trials=1):
    return {"W.graph": f"ring:{agents}", "trials": trials}


def ping_pong(size, hosts):
    """Seconds one way, by mpi4py's own benchmark."""
    options = ["-m", size, "-n", size, "-s", 300, "-l", 700, "--no-header"]
    line = launch([sys.executable, "-m", "mpi4py.bench", "pingpong", *options], hosts=hosts)
    return size / (float(line.split()[1]) * 1e6)


def step(a, link, agents, trials, messages, border):
    """A step of rank 0, which has `agents` of its own and the centralized recursion."""
    work = (agents + 1) * trials * a + messages * link.overhead
    return max(work, link.latency) + (border + 1) * trials * WIDTH / link.bandwidth


def rank_zero(link, ranks, trials, seconds):
    """What the two reductions and the broadcast around a block add to each of its steps."""
    block = max(1, min(LONGEST_BLOCK, BLOCK_SECONDS / seconds))
    hop = link.latency + link.overhead
    return math.log2(ranks) * (3 * hop / block + trials * WIDTH / link.bandwidth)


def row_seconds(ranks, hosts=None):
    """The first rows of a history are one step apart."""
    rows = history(ring(8), ranks, hosts)
    return np.median(np.diff(rows["seconds"])[np.diff(rows["k"]) == 1])


def main(stack):
    places = {"shared memory": None, "TCP": stack.enter_context(Hosts(2))}
    a = step_seconds(ring(1024), ranks=1) / 1025
    print(f"a = {a * 1e9:.0f} ns")
    links, alone = {}, row_seconds(1)
    for name, hosts in places.items():
        latency, bandwidth = ping_pong(64, hosts), 2**20 / ping_pong(2**20, hosts)
        overhead = step_seconds(ring(2), hosts=hosts) / 2
        links[name] = Link(latency, bandwidth, overhead)
        letter = row_seconds(2, hosts) - alone
        print(
            f"{name}: L = {latency * 1e6:.1f} µs, B = {bandwidth / 1e9:.1f} GB/s, "
            f"o = {overhead * 1e6:.1f} µs, c = {letter * 1e6:.0f} µs"
        )
    places["relay"] = stack.enter_context(Hosts(2, MILLISECONDS))
    links["relay"] = links["TCP"]._replace(latency=ping_pong(64, places["relay"]))
    print(f"relay: L = {links['relay'].latency * 1e6:.0f} µs")

    print("link, agents, trials, model µs, measured µs")
    for name, hosts in places.items():
        for agents, trials in [(8, 1)] if name == "relay" else [(256, 1), (8192, 1), (8, 256)]:
            model = step(a, links[name], agents // 2, trials, messages=2, border=2)
            measured = step_seconds(ring(agents, trials), hosts=hosts)
            print(f"{name}, {agents}, {trials}, {model * 1e6:.1f}, {measured * 1e6:.1f}")

    print("model of a ring over TCP: ranks, agents a rank, step µs, rank 0's part, row s")
    for agents in (1, 10_000):
        for ranks in (100, 10_000):
            own = step(a, links["TCP"], agents, 1, messages=4, border=2)
            shared = rank_zero(links["TCP"], ranks, 1, own)
            print(
                f"{ranks}, {agents}, {(own + shared) * 1e6:.1f}, "
                f"{(shared + a) / (own + shared):.2%}, {np.log2(ranks) * letter:.4f}"
            )


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack)
