"""Wraps a user's Numba drift, with the arguments bound to it, as a C function."""

import weakref
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numba import extending, types

VECTOR = types.CPointer(types.float64)


def _vector(half: Any) -> Any:
    """Half of a drift's result, which may be a bare number, as a vector."""


@extending.overload(_vector, strict=False)
def _choose_vector(half: Any) -> Any:
    if isinstance(half, types.Number):
        return lambda half: (half,)
    if isinstance(half, types.Array) and half.ndim != 1:
        return lambda half: half.ravel()
    return lambda half: half


def _halves(result: Any, fast: int) -> Any:
    """A drift's result as two vectors. They are empty if it has no such form."""


@extending.overload(_halves, strict=False)
def _choose_halves(result: Any, fast: Any) -> Any:
    def pair(result: Any, fast: Any) -> Any:
        gx, gy = result
        return _vector(gx), _vector(gy)

    if isinstance(result, types.Array) and result.ndim == 1:
        return lambda result, fast: (result[:fast], result[fast:])
    if isinstance(result, types.List) or (isinstance(result, types.BaseTuple) and len(result) == 2):
        return pair
    return lambda result, fast: (np.empty(0), np.empty(0))


def _slot(context: Any, builder: Any, address: Any, kind: Any) -> Any:
    return builder.inttoptr(address, context.get_value_type(kind).as_pointer())


@extending.intrinsic
def _put(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        context.nrt.incref(builder, arguments, values[1])
        builder.store(values[1], _slot(context, builder, values[0], arguments))
        return context.get_dummy_value()

    return types.none(address, arguments), generate


@numba.njit
def _park(address: int, arguments: Any) -> None:
    _put(address, arguments)


def _getter(kind: Any, keep: bool) -> Any:
    """Reads parked arguments; unless told to keep them, it takes their reference away."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        arguments = builder.load(_slot(context, builder, values[0], kind))
        if keep:
            context.nrt.incref(builder, kind, arguments)
        return arguments

    return extending.intrinsic(lambda _, address: (kind(address), generate))


@lru_cache(maxsize=64)  # Agents that differ only in their bound arguments share one compilation.
def _compiled(function: Any, kind: Any, fast: int, slow: int) -> tuple[Any, Any, int]:
    get, take = _getter(kind, keep=True), _getter(kind, keep=False)

    @numba.njit
    def evaluate(context: int, k: int, z: Any, g: Any) -> int:
        iterate = numba.carray(z, fast + slow)
        gx, gy = _halves(function(*get(context), k, iterate[:fast], iterate[fast:]), fast)
        if len(gx) != fast or len(gy) != slow:
            return 1
        for j in range(fast):
            g[j] = gx[j]
        for j in range(slow):
            g[fast + j] = gy[j]
        return 0

    def entry(context: int, k: int, z: Any, g: Any) -> Any:
        try:
            return evaluate(context, k, z, g)
        except Exception:
            return 1

    release = numba.njit(types.none(types.int64))(lambda context: (take(context), None)[1])
    target = evaluate.targetctx
    size = target.get_abi_sizeof(target.get_value_type(kind))
    return numba.cfunc(types.intc(types.int64, types.int64, VECTOR, VECTOR))(entry), release, size


class Bound:
    def __init__(self, function: Any, arguments: tuple[Any, ...], fast: int, slow: int) -> None:
        self._entry, release, size = _compiled(function, numba.typeof(arguments), fast, slow)
        memory = np.zeros(size // 8 + 1, np.int64)
        self.address, self.context = int(self._entry.address), int(memory.ctypes.data)
        _park(self.context, arguments)
        weakref.finalize(self, lambda: release(memory.ctypes.data))
