"""Teaches Numba the primitives of `language`."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typing import templates

from dtsa_mpi.engine.native import language

I32, I64 = ir.IntType(32), ir.IntType(64)
Typed = tuple[Any, Callable[..., Any]] | None


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype}x{lanes}")


@extending.register_model(VectorType)
class VectorModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


QUAD = VectorType(types.float64, language.LANES)


def primitive(name: Callable[..., Any], *pattern: Any) -> Callable[[Callable[..., Typed]], None]:
    """Register `define(*argument types) -> (result type, emit)`, or None if it does not apply.

    `emit(context, builder, *values)` writes the instructions. `pattern` keeps an operator's
    other meanings intact.
    """

    def register(define: Callable[..., Typed]) -> None:
        class Template(templates.AbstractTemplate):  # type: ignore[misc]
            def generic(self, arguments: Any, _: Any) -> Any:
                typed = define(*arguments)
                return typed and typed[0](*arguments)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            typed = define(*signature.args)
            assert typed is not None
            value = typed[1](context, builder, *values)
            return context.get_dummy_value() if typed[0] is types.none else value

        templates.infer_global(name)(Template)
        extending.lower_builtin(name, *(pattern or [types.VarArg(types.Any)]))(generate)

    return register


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))


def spread(context: Any, builder: Any, value: Any, given: Any, vector: VectorType) -> Any:
    if isinstance(given, VectorType):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, given, vector.dtype)
    return shuffle(
        builder, builder.insert_element(empty, scalar, I32(0)), empty, [0] * vector.lanes
    )


def element(context: Any, builder: Any, pointer: Any, offset: Any, given: Any, kind: Any) -> Any:
    address = builder.gep(pointer, [context.cast(builder, offset, given, types.int64)])
    return builder.bitcast(address, context.get_value_type(kind).as_pointer())


@primitive(language.at)
def _at(array: Any, *indices: Any) -> Typed:
    def emit(context: Any, builder: Any, value: Any, *positions: Any) -> Any:
        view = context.make_array(array)(context, builder, value)
        offset = I64(0)
        for axis, extent in enumerate(cgutils.unpack_tuple(builder, view.shape)):
            offset = builder.mul(offset, extent)
            if axis < len(indices):
                index = context.cast(builder, positions[axis], indices[axis], types.int64)
                offset = builder.add(offset, index)
        return builder.gep(view.data, [offset])

    return types.CPointer(array.dtype), emit


@primitive(language.cast)
def _cast(_: Any, offset: Any, kind: Any) -> Typed:
    target = kind.instance_type
    return types.CPointer(target), lambda c, b, p, o, _: element(c, b, p, o, offset, target)


@primitive(language.load)
def _load(pointer: Any, offset: Any) -> Typed:
    stored = VectorType(pointer.dtype, language.LANES)

    def emit(context: Any, builder: Any, address: Any, index: Any) -> Any:
        value = builder.load(element(context, builder, address, index, offset, stored), align=1)
        if stored == QUAD:
            return value
        convert = builder.sitofp if pointer.dtype.signed else builder.uitofp
        return convert(value, context.get_value_type(QUAD))

    return QUAD, emit


@primitive(language.load8)
def _load8(pointer: Any, offset: Any) -> Typed:
    stored = VectorType(pointer.dtype, 8)
    vector = stored if pointer.dtype == types.float64 else VectorType(types.int64, 8)

    def emit(context: Any, builder: Any, address: Any, index: Any) -> Any:
        value = builder.load(element(context, builder, address, index, offset, stored), align=1)
        return value if stored == vector else builder.zext(value, context.get_value_type(vector))

    return vector, emit


@primitive(language.store)
def _store(pointer: Any, offset: Any, vector: Any) -> Typed:
    stored = VectorType(pointer.dtype, vector.lanes)

    def emit(context: Any, builder: Any, address: Any, index: Any, value: Any) -> None:
        if stored != vector:
            value = builder.trunc(value, context.get_value_type(stored))
        builder.store(value, element(context, builder, address, index, offset, stored), align=1)

    return types.none, emit


@primitive(language.less)
def _less(left: Any, right: Any) -> Typed:
    def emit(context: Any, builder: Any, a: Any, b: Any) -> Any:
        return builder.sext(
            builder.icmp_signed("<", a, spread(context, builder, b, right, left)), a.type
        )

    return left, emit


@primitive(language.registers)
def _registers() -> Typed:
    def emit(_: Any, builder: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), 48))
        return cgutils.gep_inbounds(builder, room, 0, 0)

    return types.CPointer(types.float64), emit


@primitive(language.prefetch)
def _prefetch(_: Any, offset: Any) -> Typed:
    def emit(context: Any, builder: Any, pointer: Any, index: Any) -> None:
        address = element(context, builder, pointer, index, offset, types.uint8)
        signature = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, I32(0), I32(2), I32(1)])  # read, fairly near, data

    return types.none, emit


@primitive(language.splat)
def _splat(value: Any) -> Typed:
    return QUAD, lambda context, builder, scalar: spread(context, builder, scalar, value, QUAD)


@primitive(language.interleave)
def _interleave(first: Any, _: Any) -> Typed:
    order = [lane + half for lane in range(first.lanes) for half in (0, first.lanes)]
    return VectorType(first.dtype, len(order)), lambda _, builder, a, b: shuffle(
        builder, a, b, order
    )


def intrinsic(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature, full = ir.FunctionType(kind, [kind] * len(vectors)), f"llvm.{name}.v{kind.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full), vectors)


@primitive(language.fma)
def _fma(factor: Any, vector: Any, _: Any) -> Typed:
    def emit(context: Any, builder: Any, a: Any, b: Any, c: Any) -> Any:
        return intrinsic(builder, "fmuladd", spread(context, builder, a, factor, vector), b, c)

    return vector, emit


@primitive(language.floor)
def _floor(vector: Any) -> Typed:
    return vector, lambda _, builder, a: intrinsic(builder, "floor", a)


def _extreme(comparison: str, left: Any, right: Any) -> Typed:
    def emit(context: Any, builder: Any, a: Any, b: Any) -> Any:
        b = spread(context, builder, b, right, left)
        return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

    return left, emit


primitive(language.maximum)(partial(_extreme, ">"))
primitive(language.minimum)(partial(_extreme, "<"))


@primitive(language.call)
def _call(*_: Any) -> Typed:
    def emit(_: Any, builder: Any, address: Any, *values: Any) -> Any:
        signature = ir.FunctionType(I32, [value.type for value in values])
        function = builder.inttoptr(address, signature.as_pointer())
        return builder.sext(builder.call(function, values), I64)

    return types.int64, emit


@primitive(operator.getitem, VectorType, types.Integer)
def _lane(vector: Any, _: Any) -> Typed:
    if not isinstance(vector, VectorType):
        return None
    return vector.dtype, lambda _, builder, value, lane: builder.extract_element(value, lane)


def _elementwise(operation: Callable[..., Any], instruction: str) -> None:
    @primitive(operation, VectorType, types.Any)
    def _(left: Any, right: Any) -> Typed:
        if not isinstance(left, VectorType):
            return None
        name = "f" + instruction if left.dtype == types.float64 else instruction
        return left, lambda c, b, x, y: getattr(b, name)(x, spread(c, b, y, right, left))


for _operation, _instruction in [
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.xor, "xor"),
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.lshift, "shl"),
    (operator.rshift, "lshr"),
]:
    _elementwise(_operation, _instruction)
