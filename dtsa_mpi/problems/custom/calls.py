"""Lets the compiled loop call the user's drifts, each through the address of a C function."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dtsa_mpi.arrays import Array, Floats, Ints
from dtsa_mpi.engine.agents import Agents
from dtsa_mpi.engine.central import tape_drift
from dtsa_mpi.engine.native.language import at, call, copy, kernel
from dtsa_mpi.engine.parts import Saved
from dtsa_mpi.engine.worker import State, Worker
from dtsa_mpi.errors import InputError
from dtsa_mpi.problems.base import columns_of

CALLBACK = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p
)
WORD = 1 << 64


class Calls(NamedTuple):
    functions: Ints  # (columns, 2): `int f(int64 context, int64 k, double *z, double *g)`, context
    z: Floats
    g: Floats
    failed: Ints  # 1 + the column whose drift failed, and at which step

    @kernel
    def drift(self, agents: Agents, k: int) -> int:
        fast, (first, slow) = agents.shape.x.length, agents.shape.y
        for column in range(len(self.functions)):
            # After a failure the rank still sends its messages, so that none is left waiting.
            if not self.failed[0]:
                copy(agents.current(k, column, 0), at(self.z), fast)
                copy(agents.current(k, column, first), at(self.z, fast), slow)
                if call(
                    self.functions[column, 0], self.functions[column, 1], k, at(self.z), at(self.g)
                ):
                    self.failed[0], self.failed[1] = column + 1, k
            copy(at(self.g), agents.upcoming(k, column, 0), fast)
            copy(at(self.g, fast), agents.upcoming(k, column, first), slow)
        tape_drift(agents, k)
        return 0


class Drifts:
    """This rank's drifts, one for each agent and trial."""

    def __init__(self, fast: int, seed: int, worker: Worker) -> None:
        self.table, self.fast, trials = worker.problem, fast, worker.agents["trials"]
        self.z, self.g = self.table["z"], self.table["g"]
        self.ids = columns_of(worker.rows, trials)
        names = [(int(agent), trial) for agent in worker.rows for trial in range(trials)]
        self.generators = [
            np.random.default_rng(np.random.SeedSequence(seed, spawn_key=name)) for name in names
        ]
        if worker.factory is None:
            raise InputError(
                "the factory did not reach every rank; pass the experiment to dtsa_mpi.run on all "
                "of them, and keep what the factory imports importable there"
            )
        self.drifts = [
            worker.factory(*name, rng) for name, rng in zip(names, self.generators, strict=True)
        ]
        self._error: BaseException | None = None
        self._callback = CALLBACK(self._evaluate)
        self._kept: list[Any] = []
        for column, drift in enumerate(self.drifts):
            self.table["functions"][column] = self._entry(column, drift)

    @classmethod
    def attach(cls, fast: int, seed: int, worker: Worker) -> None:
        worker.guest = cls(fast, seed, worker)

    def _entry(self, column: int, drift: Callable[..., Any]) -> tuple[int, int]:
        if not callable(drift):
            raise InputError(
                f"the factory returned {drift!r}; it must return a function of (k, x, y)"
            )
        bound = isinstance(drift, partial) and not drift.keywords
        function, arguments = (
            (drift.func, drift.args) if isinstance(drift, partial) and bound else (drift, ())
        )
        if not type(function).__module__.startswith("numba"):
            return ctypes.cast(self._callback, ctypes.c_void_p).value or 0, column
        from dtsa_mpi.problems.custom.jitted import Bound

        self._kept.append(
            compiled := Bound(function, arguments, self.fast, len(self.z) - self.fast)
        )
        return compiled.address, compiled.context

    def _evaluate(self, column: int, k: int, *_: object) -> int:
        try:
            z, fast = self.z.copy(), self.fast
            result = self.drifts[column](k, z[:fast], z[fast:])
            pair = isinstance(result, tuple | list) and len(result) == 2
            if pair and np.size(result[0]) == fast and np.size(result[1]) == len(z) - fast:
                self.g[:fast], self.g[fast:] = result
            elif isinstance(result, np.ndarray) and result.shape == z.shape:
                self.g[:] = result
            else:
                raise InputError(
                    f"a drift returned {result!r:.80}; it must return two arrays, of lengths "
                    f"{fast} and {len(z) - fast}, or one of length {len(z)}"
                )
        except BaseException as error:
            self._error = error
            return 1
        return 0

    @property
    def failure(self) -> BaseException | None:
        column, k = self.table["failed"].tolist()
        # Compiled code gives only a status; called from Python, it raises the exception itself.
        if column and self._error is None and not self._evaluate(column - 1, k):
            self._error = RuntimeError(f"a Numba drift raised an exception at step {k}")
        return self._error

    def state(self) -> State:
        states = [generator.bit_generator.state for generator in self.generators]
        words = [
            [*divmod(s["state"]["state"], WORD), s["has_uint32"], s["uinteger"]] for s in states
        ]
        return {"guest": (Saved(self.ids), np.array(words, np.uint64))}

    def restore(self, values: Array) -> None:
        for generator, (high, low, has_spare, spare) in zip(
            self.generators, values.tolist(), strict=True
        ):
            state = dict(generator.bit_generator.state)
            state["state"]["state"] = high * WORD + low
            generator.bit_generator.state = state | {"has_uint32": has_spare, "uinteger": spare}
