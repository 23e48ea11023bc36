"""Vectors of floats for numba kernels.

Numba's own vectoriser keeps a running sum of many lanes in memory. These stay in registers, and
LLVM splits them to suit the processor. Arrays are contiguous float32, indexed flat and unchecked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

# numba files its compiled kernels under these same features, so they always agree with WIDTH.
_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _CHOSEN is None else _CHOSEN
WIDTH = 16 if "+avx512f" in _FEATURES else 8  # floats in a register


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.FloatType(), vector.lanes))


def _address(context: Any, builder: Any, array: Any, arguments: Any, vector: Vector) -> Any:
    assert array.dtype == types.float32 and array.layout == "C"
    data = context.make_array(array)(context, builder, arguments[0]).data
    pointer = context.get_value_type(vector).as_pointer()
    return builder.bitcast(builder.gep(data, [arguments[1]]), pointer)


@intrinsic(prefer_literal=True)
def _load(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    vector = Vector(lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, vector), align=4)

    return vector(array, types.intp, lanes), emit


@intrinsic(prefer_literal=True)
def _zeros(typing: Any, lanes: Any) -> Any:
    vector = Vector(lanes.literal_value)
    return vector(lanes), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@intrinsic
def _store(typing: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, vector), align=4)

    return types.void(array, types.intp, vector), emit


@intrinsic
def _add_scaled(typing: Any, total: Any, vector: Any, factor: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = ir.Constant(arguments[0].type, ir.Undefined)
        first = builder.insert_element(empty, arguments[2], cgutils.int32_t(0))
        everywhere = ir.Constant(ir.VectorType(cgutils.int32_t, total.lanes), None)
        factors = builder.shuffle_vector(first, empty, everywhere)
        product = builder.fmul(arguments[1], factors, flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return total(total, vector, types.float32), emit


load: Any = _load  # load(array, start, lanes), where lanes is a constant power of two
zeros: Any = _zeros  # zeros(lanes)
store: Any = _store  # store(array, start, vector)
add_scaled: Any = _add_scaled  # add_scaled(total, vector, factor) is total + vector * factor
