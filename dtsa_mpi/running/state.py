"""Gathers the ranks' state into whole arrays, and deals it out again to any number of ranks."""

import numpy as np

from dtsa_mpi.arrays import Array
from dtsa_mpi.engine.parts import Saved
from dtsa_mpi.engine.worker import State


def merge(states: list[State]) -> dict[str, Array]:
    whole = {}
    for name, (first, example) in states[0].items():
        shape = list(example.shape)
        shape[first.axis] = max(int(state[name][0].ids.max(initial=-1)) for state in states) + 1
        whole[name] = np.zeros(shape, example.dtype)
        for saved, values in (state[name] for state in states):
            whole[name].swapaxes(0, saved.axis)[saved.ids] = values.swapaxes(0, saved.axis)
    return whole


def deal(whole: dict[str, Array], layout: dict[str, Saved]) -> dict[str, Array]:
    return {name: whole[name].take(saved.ids, saved.axis) for name, saved in layout.items()}
