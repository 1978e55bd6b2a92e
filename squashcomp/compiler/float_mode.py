"""IEEE arithmetic, whatever mode the calling thread's processor is in.

Loading a library that was built with fast-math makes a whole process flush subnormal numbers to
zero, and others change the rounding. A decoder must repeat the encoder's arithmetic exactly.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from squashcomp.compiler.jit import kernel
from squashcomp.compiler.machine import call_llvm, primitive

# Round to nearest, keep subnormals, trap nothing.
_STANDARD_MXCSR, _STANDARD_FPCR = 0x1F80, 0
_HALF_WORD, _WORD, _VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
_STANDARD = -1  # in place of a register's value


def _or_standard(builder: Any, mode: Any, standard: int) -> Any:
    return builder.select(builder.icmp_signed("==", mode, _WORD(_STANDARD)), _WORD(standard), mode)


def _swap_mxcsr(builder: Any, mode: Any) -> Any:
    slot = cgutils.alloca_once(builder, _HALF_WORD)
    call_llvm(builder, "llvm.x86.sse.stmxcsr", _VOID, [slot])
    before = builder.zext(builder.load(slot), _WORD)
    builder.store(builder.trunc(_or_standard(builder, mode, _STANDARD_MXCSR), _HALF_WORD), slot)
    call_llvm(builder, "llvm.x86.sse.ldmxcsr", _VOID, [slot])
    return before


def _swap_fpcr(builder: Any, mode: Any) -> Any:
    before = call_llvm(builder, "llvm.aarch64.get.fpcr", _WORD, [])
    call_llvm(
        builder, "llvm.aarch64.set.fpcr", _VOID, [_or_standard(builder, mode, _STANDARD_FPCR)]
    )
    return before


_SWAPS = {"x86_64": _swap_mxcsr, "aarch64": _swap_fpcr, "arm64": _swap_fpcr}


@primitive
def _swap_register(typing: Any, mode: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        swap = _SWAPS.get(builder.module.triple.partition("-")[0])
        return swap(builder, args[0]) if swap else args[0]

    return types.int64(types.int64), lower


@kernel
def _swap_mode(mode: int) -> int:
    return int(_swap_register(mode))


class StandardFloats:
    """For this thread, on x86-64 and 64-bit ARM. The caller's mode comes back afterwards."""

    def __enter__(self) -> None:
        self._before = _swap_mode(_STANDARD)

    def __exit__(self, *exception: object) -> None:
        _swap_mode(self._before)
