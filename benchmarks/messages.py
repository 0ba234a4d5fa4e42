"""The cost of a step against its messages, its rivals and a perfect network."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import baseline, medians, ours, paired, row, table

LOSSY = {"loss": 0.1, "delay": [0, 5]}


def steps() -> None:
    turns = paired(agents=2)
    table("Ring, d = 4, 2 ranks", "µs a step", "Ours over theirs", "Least", "Most")
    row("dtsa", np.median(turns["two"]) * 1e6, "", "", "")
    for kind in ("persistent", "polled"):
        ratios = np.percentile(turns["two"] / turns[kind], [50, 0, 100])
        row(f"Bare messages, {kind}", np.median(turns[kind]) * 1e6, *ratios)
    table("Ring, d = 4", "µs a step", "Theirs over ours")
    rivals = {"plain": "plain mpi4py + NumPy", "disropt": "DISROPT"}
    for ranks, kinds in ((2, list(rivals)), (8, ["plain"])):
        mine, *theirs = medians(
            ours(ranks), *(baseline("ring", kind, ranks=ranks) for kind in kinds)
        )
        row(f"{ranks} ranks: dtsa", mine * 1e6, "")
        for kind, seconds in zip(kinds, theirs, strict=True):
            row(f"{ranks} ranks: {rivals[kind]}", seconds * 1e6, seconds / mine)


def links() -> None:
    table(
        "10 % loss, delay 0 to 5",
        "Perfect, µs",
        "Lossy over perfect",
        "With 4 bits too",
        "tvopt over lossy",
    )
    for agents, ranks in ((2, 2), (16, 1), (1024, 1), (1024, 2)):
        effects = [{}, LOSSY, LOSSY | {"compress": "quantize:4"}]
        timers = [ours(ranks, agents=agents, links=effect) for effect in effects]
        perfect, lossy, quantized, tvopt = medians(
            *timers, baseline("vectorised", "tvopt", f"ring:{agents}", 4, 1)
        )
        row(
            f"{agents:,} agents, -n {ranks}",
            perfect * 1e6,
            lossy / perfect,
            quantized / perfect,
            tvopt / lossy,
        )


def gtd() -> None:
    table("GTD2 on Boyan's chain, 2 ranks", "µs a step", "Plain script over ours")
    mine, plain = medians(ours(2, problem={"mdp": "boyan"}), baseline("ring", "gtd", ranks=2))
    row("d = 4", mine * 1e6, plain / mine)
    table("GTD2, 16 agents, 1 rank", "µs a step", "ns a feature and agent")
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for d in (8, 32, 128, 512, 1024):
            path, P = Path(folder, f"{d}.npz"), rng.dirichlet(np.ones(40), 40)
            np.savez(
                path,
                P=P,
                rewards=rng.normal(size=(16, 40)),
                features=rng.normal(size=(40, d)),
                gamma=0.9,
            )
            (seconds,) = medians(ours(1, problem={"mdp": path}), repeats=1)
            row(f"d = {d:,}", seconds * 1e6, seconds * 1e9 / d / 16)
