"""Vectors of LANES numbers for Numba kernels.

They lower to LLVM's generic vector type, which becomes AVX-512, AVX2, SSE or NEON code as the
machine allows. Numba's own loop vectoriser will not keep 16-bit sums narrow, or yield bit masks.

In every operation of two operands the second may be a scalar, which is cast to the first's type.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 32


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(Vector(array.dtype))
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@intrinsic
def load(typer: Any, array: Any, start: Any) -> Any:
    """The elements from a flat index of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return Vector(array.dtype)(array, types.intp), build


@intrinsic
def store(typer: Any, array: Any, start: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), build


def _splat(builder: Any, scalar: Any) -> Any:
    lane = ir.IntType(32)
    seed = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, lane(0))
    return builder.shuffle_vector(seed, seed, ir.VectorType(lane, LANES)(None))


def _binary(emit: Callable[..., Any], result: Any = None) -> Any:
    def operation(typer: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first, second = args
            if not isinstance(right, Vector):
                second = _splat(builder, context.cast(builder, second, right, left.dtype))
            return emit(builder, left.dtype, first, second)

        return (result or left)(left, right), build

    return intrinsic(operation)


def _compare(builder: Any, dtype: Any, relation: str, first: Any, second: Any) -> Any:
    if isinstance(dtype, types.Float):
        return builder.fcmp_ordered(relation, first, second)
    return (builder.icmp_signed if dtype.signed else builder.icmp_unsigned)(relation, first, second)


def _lesser(builder: Any, dtype: Any, first: Any, second: Any) -> Any:
    return builder.select(_compare(builder, dtype, "<", first, second), first, second)


def _arithmetic(name: str) -> Any:
    def emit(builder: Any, dtype: Any, first: Any, second: Any) -> Any:
        return getattr(builder, f"f{name}" if isinstance(dtype, types.Float) else name)(
            first, second
        )

    return _binary(emit)


def _mask(relation: str) -> Any:
    """A comparison whose result is an integer with one bit a lane."""

    def emit(builder: Any, dtype: Any, first: Any, second: Any) -> Any:
        flags = _compare(builder, dtype, relation, first, second)
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return _binary(emit, types.int64)


minimum = _binary(_lesser)
add, subtract, multiply = _arithmetic("add"), _arithmetic("sub"), _arithmetic("mul")
below, at_most, at_least, equal = _mask("<"), _mask("<="), _mask(">="), _mask("==")


@contextmanager
def _rolled_loop(builder: Any, start: Any, stop: Any, stride: int) -> Iterator[Any]:
    """A loop that LLVM must not unroll: its choice of 16 is slow to enter for a few features."""
    with cgutils.for_range_slice(builder, start, stop, start.type(stride)) as (index, _):
        yield index
        body = builder.block
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.MDValue(builder.module, [], name=str(len(builder.module.metadata)))
    loop.operands = (loop, hint)
    body.terminator.set_metadata("llvm.loop", loop)


@intrinsic
def sum_of_minima(typer: Any, array: Any, start: Any, scalars: Any) -> Any:
    """Σ min(vᵢ, scalarsᵢ) in order, where the vectors vᵢ follow each other from a flat index."""
    dtype = array.dtype

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _address(context, builder, signature, args)
        values = context.make_array(scalars)(context, builder, args[2])
        total = cgutils.alloca_once_value(builder, context.get_value_type(Vector(dtype))(None))
        plus = builder.fadd if isinstance(dtype, types.Float) else builder.add
        count = values.nitems
        fours = builder.and_(count, count.type(-4))
        for first, last, stride in (count.type(0), fours, 4), (fours, count, 1):
            with _rolled_loop(builder, first, last, stride) as index:
                for i in (builder.add(index, count.type(k)) for k in range(stride)):
                    vector = builder.load(builder.gep(vectors, [i]), align=1)
                    scalar = _splat(builder, builder.load(builder.gep(values.data, [i])))
                    lesser = _lesser(builder, dtype, vector, scalar)
                    builder.store(plus(builder.load(total), lesser), total)
        return builder.load(total)

    return Vector(dtype)(array, types.intp, scalars), build


@intrinsic
def to_float32(typer: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(vector.dtype, types.Float):
            convert = builder.fptrunc
        else:
            convert = builder.sitofp if vector.dtype.signed else builder.uitofp
        return convert(args[0], ir.VectorType(ir.FloatType(), LANES))

    return Vector(types.float32)(vector), build


@intrinsic
def least(typer: Any, vector: Any) -> Any:
    """The smallest of float32 lanes that are not negative, and so order as their bits do."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.VectorType(ir.IntType(32), LANES)
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(bits.element, [bits]),
            f"llvm.vector.reduce.smin.v{LANES}i32",
        )
        smallest = builder.call(reduce, [builder.bitcast(args[0], bits)])
        return builder.bitcast(smallest, ir.FloatType())

    return types.float32(Vector(types.float32)), build


@intrinsic
def first_lane(typer: Any, mask: Any) -> Any:
    """The lowest lane set in a mask."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), build
