"""The vocabulary of kernels: a marker, pointers, and vectors of numbers.

Nothing here imports Numba. The primitives have no Python body; `lowering` gives them one.
"""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from dtsa_mpi.arrays import Array

LANES = 4
KERNELS: list[Callable[..., Any]] = []

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Mark a function, or a NamedTuple's method, for compilation. It may not allocate or raise."""
    KERNELS.append(function)
    return function


class Pointer(Protocol):
    """The address of an element, indexed as in C."""

    def __getitem__(self, index: int) -> Any: ...
    def __setitem__(self, index: int, value: Any) -> None: ...


class Vector(Protocol):
    """Numbers that are computed on together. A scalar operand stands for every lane."""

    def __add__(self, other: "Vector | float") -> "Vector": ...
    def __sub__(self, other: "Vector | float") -> "Vector": ...
    def __mul__(self, other: "Vector | float") -> "Vector": ...
    def __getitem__(self, lane: int) -> float: ...


def at(array: Array, *indices: int) -> Pointer:
    """Where `array[indices]` starts. Indices are not checked and may not be negative."""
    raise NotImplementedError


def cast(pointer: Pointer, offset: int, kind: type) -> Pointer:
    """The address of `pointer[offset]`, read as np.float32, np.float64 or a NumPy integer."""
    raise NotImplementedError


def load(pointer: Pointer, offset: int) -> Vector:
    """Four numbers, as float64."""
    raise NotImplementedError


def load8(pointer: Pointer, offset: int) -> Vector:
    """Eight float64, or eight unsigned or 64-bit integers as int64."""
    raise NotImplementedError


def store(pointer: Pointer, offset: int, vector: Vector) -> None:
    """Integers are cut to the pointer's type."""
    raise NotImplementedError


def registers() -> Pointer:
    """Room for 48 float64, which stay in registers if every index into them is a constant."""
    raise NotImplementedError


def prefetch(pointer: Pointer, offset: int) -> None:
    """Start bringing an element into the second-level cache. Any address is safe."""
    raise NotImplementedError


def splat(value: float) -> Vector:
    """Four copies of a number."""
    raise NotImplementedError


def interleave(first: Vector, second: Vector) -> Vector:
    """first[0], second[0], first[1], second[1] and so on."""
    raise NotImplementedError


def less(a: Any, b: Any) -> Any:
    """For integer lanes: all bits set where a < b, and none elsewhere."""
    raise NotImplementedError


def maximum(a: Vector, b: Vector | float) -> Vector:
    """Of each lane; b's where a's is NaN."""
    raise NotImplementedError


def minimum(a: Vector, b: Vector | float) -> Vector:
    """Likewise."""
    raise NotImplementedError


def floor(a: Vector) -> Vector:
    raise NotImplementedError


def fma(a: Vector | float, b: Vector, c: Vector) -> Vector:
    """a b + c, rounded once on processors that can."""
    raise NotImplementedError


def call(function: int, *arguments: Pointer | float) -> int:
    """Call the C function at an address. It returns a C int."""
    raise NotImplementedError


def padded(length: int, multiple: int = LANES) -> int:
    return -(-length // multiple) * multiple


@kernel
def copy(source: Pointer, target: Pointer, length: int) -> None:
    """Copy exactly `length` float64."""
    whole = length & -LANES
    for q in range(0, whole, LANES):
        store(target, q, load(source, q))
    for j in range(whole, length):
        target[j] = source[j]


@kernel
def dot(a: Pointer, b: Pointer, length: int) -> float:
    """The inner product of two rows that are padded with zeros to whole vectors."""
    total = splat(0.0)
    for q in range(0, length, LANES):
        total = fma(load(a, q), load(b, q), total)
    return (total[0] + total[1]) + (total[2] + total[3])
