"""The processor's prefetch instruction, which numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

AHEAD = 16  # rounds of a short loop: about as long as a fetch from memory takes


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In compiled code, starts to bring `array[index]` into the cache. Any index is safe, since nothing is read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        held = context.make_array(array)(context, builder, arguments[0])
        item = cgutils.get_item_pointer(context, builder, array, held, [arguments[1]])
        pointer, flags = cgutils.voidptr_t, [cgutils.int32_t(n) for n in (0, 3, 1)]  # to read; to keep; data
        kind = ir.FunctionType(ir.VoidType(), [pointer, *(flag.type for flag in flags)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.bitcast(item, pointer), *flags])

    return types.void(array, types.intp), emit
