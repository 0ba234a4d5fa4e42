"""Compiles a part's hooks to one object file: a request on standard input, the code on output.

It runs as its own process, so no rank pays for Numba's memory or shares its settings.
"""

import json
import pkgutil
import sys
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import extending, types
from numba.np.arrayobj import populate_array

from dtsa_mpi.engine.native import language
from dtsa_mpi.engine.native.loader import target_machine
from dtsa_mpi.engine.native.lowering import I64

OPTIONS = {"forceinline": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
TABLE = types.CPointer(types.int64)


def numba_type(layout: Any) -> Any:
    """The type that `parts.layout_of` describes."""
    name, detail = layout
    if isinstance(detail, list):
        members = [numba_type(member) for member in detail]
        return types.BaseTuple.from_types(members, pkgutil.resolve_name(name))
    scalar = numba.from_dtype(np.dtype(name))
    return types.Array(scalar, detail, "C") if detail else scalar


def unpacker(kind: Any) -> Any:
    """A function that rebuilds a part from the words of `parts.Table`."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        def words() -> Iterator[Any]:
            for index in count():
                word = builder.load(builder.gep(arguments[0], [I64(index)]))
                # Lets LLVM read a word where it is needed, not all of them on entry.
                word.set_metadata("invariant.load", builder.module.add_metadata([]))
                yield word

        def build(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [build(member) for member in kind])
            if not isinstance(kind, types.Array):
                return builder.bitcast(next(table), context.get_value_type(kind))
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(next(table), array.data.type)
            shape = [next(table) for _ in range(kind.ndim)]
            strides = [I64(kind.dtype.bitwidth // 8)]
            for extent in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], extent))
            populate_array(array, data, shape, strides, strides[-1], meminfo=None)
            return array._getvalue()

        table = words()
        return build(kind)

    return extending.intrinsic(lambda _, table: (kind(table), generate))


def register_kernels() -> None:
    def select_method(name: str) -> Callable[..., Any]:
        def select(part: Any, *arguments: Any) -> Any:
            method = getattr(part.instance_class, name)
            return lambda part, *arguments: method(part, *arguments)

        return select

    for function in language.KERNELS:
        extending.register_jitable(**OPTIONS)(function)
    # Numba tries a named tuple's fields before any tuple's methods, so no method hides a field.
    for name in {f.__name__ for f in language.KERNELS if "." in f.__qualname__}:
        extending.overload_method(types.BaseTuple, name, jit_options=OPTIONS, strict=False)(
            select_method(name)
        )


def entry_point(part: Any, agents: Any, hook: str) -> Any:
    """`int hook(part, agents, int64 k, double value)`, as C would call it."""
    method = getattr(part.instance_class, hook)
    taken = method.__code__.co_argcount
    unpack_part, unpack_agents = unpacker(part), unpacker(agents)

    def entry(part: Any, agents: Any, k: int, value: float) -> Any:
        return method(*(unpack_part(part), unpack_agents(agents), k, value)[:taken])

    signature = types.int32(TABLE, TABLE, types.int64, types.float64)
    return numba.cfunc(signature, _nrt=False, error_model="numpy")(entry)


def compile_hooks(part_layout: Any, agents_layout: Any, hooks: list[str]) -> bytes:
    part, agents = numba_type(part_layout), numba_type(agents_layout)
    register_kernels()
    machine = target_machine()
    whole = None
    for hook in hooks:
        compiled = entry_point(part, agents, hook)
        # Numba keeps the body out of its C wrapper, which would cost each hook a second call.
        module = llvm.parse_assembly(
            compiled.inspect_llvm().replace(" noinline ", " alwaysinline ")
        )
        for symbol in [*module.functions, *module.global_variables]:
            if symbol.name == compiled.native_name:
                symbol.name = "dtsa_" + hook
            elif not symbol.is_declaration:
                symbol.linkage = "internal"
        if whole is None:
            whole = module
        else:
            whole.link_in(module)
    assert whole is not None
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    # Kernels say what is a vector, and most of their loops are short: unroll only fixed counts.
    tuning.loop_vectorization = tuning.loop_interleaving = False
    tuning.loop_unrolling = True
    for option in ("-unroll-runtime=false", "-unroll-allow-partial=false", "-unroll-threshold=600"):
        llvm.set_option("", option)
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(whole, builder)
    runtime = [f.name for f in whole.functions if f.name.startswith(("numba_", "NRT_", "Py"))]
    if runtime:
        raise TypeError(f"a kernel of {part_layout[0]} allocates or raises: it needs {runtime}")
    return bytes(machine.emit_object(whole))


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_hooks(*json.load(sys.stdin)))
