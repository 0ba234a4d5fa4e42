"""Parts: NamedTuples of arrays and numbers whose kernel methods the loop calls as hooks.

Rank 0 turns each into a `Part`, which is plain arrays and machine code. A rank makes it a
`Table` and runs it without importing its class.
"""

import ctypes
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from dtsa_mpi.arrays import Array, Ints
from dtsa_mpi.engine.native import loader

CACHE_LINE = 64
HOOK = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_double
)


class Saved(NamedTuple):
    """Says that a field is state: position i along `axis` is item `ids[i]` of the whole run."""

    ids: Ints
    axis: int = 0


class Blank(NamedTuple):
    """An array of one repeated value, on its way to the rank that will allocate it."""

    value: Array
    shape: tuple[int, ...]


def blank(*shape: int, value: float = 0, dtype: DTypeLike = np.float64) -> Array:
    """An array of one value that takes no memory until it reaches its rank."""
    return np.broadcast_to(np.array(value, dtype), shape)


def layout_of(value: Any) -> tuple[str, Any]:
    """The structure of a part, which alone decides its machine code."""
    if isinstance(value, tuple):
        kind = type(value)
        return f"{kind.__module__}:{kind.__name__}", [layout_of(member) for member in value]
    if isinstance(value, np.ndarray):
        return value.dtype.char, value.ndim
    return ("float64" if isinstance(value, float) else "int64"), 0


def _leaves(part: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in zip(part._fields, part, strict=True):
        if isinstance(value, tuple):
            yield from _leaves(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.size and not any(value.strides):
            yield prefix + name, Blank(np.array(value.flat[0]), value.shape)
        else:
            yield prefix + name, value


@dataclass
class Part:
    fields: dict[str, Any]  # by dotted name, in the order of the layout
    saved: Mapping[str, Saved]
    request: str = ""
    code: bytes = b""
    processor: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        part: Any,
        agents: Any = None,
        hooks: Sequence[str] = (),
        saved: Mapping[str, Saved] | None = None,
    ) -> "Part":
        request = json.dumps([layout_of(part), layout_of(agents), hooks]) if hooks else ""
        return cls(dict(_leaves(part)), saved or {}, request)


def attach_code(parts: Iterable[Part]) -> None:
    """Give each part machine code for this processor, unless it came with that."""
    if lacking := [p for p in parts if p.request and p.processor != loader.processor()]:
        from dtsa_mpi.engine.native.cache import machine_code  # Most ranks never need it.

        codes = machine_code(part.request for part in lacking)
        for part in lacking:
            part.code, part.processor = codes[part.request], loader.processor()


def _allocate(source: Array | Blank) -> Array:
    value = source.value if isinstance(source, Blank) else source
    size = math.prod(source.shape) * value.itemsize
    raw = np.zeros(size + 2 * CACHE_LINE, np.uint8)  # Kernels may read a word past the end.
    skip = -raw.ctypes.data % CACHE_LINE
    array = raw[skip : skip + size].view(value.dtype).reshape(source.shape)
    array[...] = value
    return array


@cache
def _callable(address: int) -> Any:
    return HOOK(address)


class Table:
    """A part in this rank's memory. Kernels see it as words: addresses, extents and numbers."""

    def __init__(self, part: Part) -> None:
        self.saved = part.saved
        self.fields: dict[str, Any] = {}
        words: list[Any] = []
        for name, value in part.fields.items():
            if isinstance(value, np.ndarray | Blank):
                value = _allocate(value)
                words += [value.ctypes.data, *value.shape]
            else:
                words.append(
                    np.float64(value).view(np.int64) if isinstance(value, float) else value
                )
            self.fields[name] = value
        self._words = np.array(words, np.int64)
        self.address = self._words.ctypes.data
        self._code = part.code

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def hook(self, name: str) -> int:
        """The hook's address, or 0 if this part has none of that name."""
        return loader.hook_address(self._code, name)

    def run(self, name: str, agents: "Table", k: int) -> int:
        return int(_callable(self.hook(name))(self.address, agents.address, k, 0.0))

    def state(self) -> dict[str, tuple[Saved, Array]]:
        return {
            name: (saved, self[name].take(np.arange(len(saved.ids)), saved.axis))
            for name, saved in self.saved.items()
        }

    def restore(self, name: str, values: Array) -> None:
        self[name][tuple(slice(extent) for extent in values.shape)] = values
