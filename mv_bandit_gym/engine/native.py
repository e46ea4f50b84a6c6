"""Every use of numba's private names. `tests/test_native.py` checks each, so a change in numba shows up there."""

import hashlib
import operator
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import caching, compiler, compiler_lock, compiler_machinery, registry, serialize, typed_passes
from numba.core.runtime import rtsys
from numba.extending import intrinsic, lower_builtin, models, register_model
from numba.np.random import _constants

# NumPy's ziggurat for the normal distribution: 256 layers, and the tail beyond the lowest.
EDGES = np.array(_constants.ki_double).astype(np.int64)
WIDTHS, HEIGHTS = np.array(_constants.wi_double), np.array(_constants.fi_double)
TAIL, ONE_OVER_TAIL = float(_constants.ziggurat_nor_r), float(_constants.ziggurat_nor_inv_r)

_BYTES = ir.IntType(8).as_pointer()
ENTRY_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # for a function that Python calls


def options(allocates: bool) -> dict[str, Any]:
    """For a function that only compiled code calls. One that allocates nothing needs no reference counts."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return {"error_model": "numpy", "forceinline": True, "_nrt": allocates, **wrappers}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=True)
class _RefuseWholePowers(compiler_machinery.AnalysisPass):
    """In numba, `2 ** -k` is 0 and `t ** 5` overflows, if all are whole numbers. Python gets both right."""

    _name = "mv_bandit_gym_refuse_whole_powers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for call, signature in state.calltypes.items():
            if "binop" not in getattr(call, "op", "") or call.fn not in (operator.pow, operator.ipow):
                continue
            is_square = getattr(state.typemap[call.rhs.name], "literal_value", None) == 2
            if not is_square and all(isinstance(each, types.Integer) for each in signature.args):
                raise numba.TypingError("a whole number to a whole power may be wrong: make one a float", loc=call.loc)
        return False


class CarefulCompiler(compiler.CompilerBase):
    """numba's compiler for a user's code."""

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_RefuseWholePowers, typed_passes.NopythonTypeInference)
        passes.finalize()
        return [passes]


class Reference(types.Record):
    """A record that is always passed as a pointer, as Python's objects are. numba's own are at times copied."""

    @property
    def mangling_args(self) -> tuple[str, tuple[str]]:
        # numba would number its record types as it meets them, and so confuse those in code from other processes.
        return "Reference", (hashlib.sha256(self.name.encode()).hexdigest()[:16],)

    def can_convert_to(self, context: Any, other: Any) -> None:
        """numba would take a record for one that has only its first fields, and warn of that."""

    @classmethod
    def to(cls, record: Any) -> "Reference":
        fields = [(name, {"type": field.type, "offset": field.offset}) for name, field in record.fields.items()]
        return cls(fields, record.size, False)


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, ir.ArrayType(ir.IntType(8), reference.size).as_pointer())


@lower_builtin(operator.is_, Reference, Reference)
def _same_record(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, second = (builder.ptrtoint(each, ir.IntType(64)) for each in arguments)
    return builder.icmp_unsigned("==", first, second)


@intrinsic
def record_at(typing_context: Any, table: Any, offset: Any, dtype: Any) -> Any:
    """The record that starts `offset` bytes into an array, or after an address.

    Vector code needs the array. With a bare address, LLVM must fear that a write changes one of the constant tables.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if isinstance(table, types.Array):
            start = builder.bitcast(context.make_array(table)(context, builder, arguments[0]).data, _BYTES)
        else:
            start = builder.inttoptr(arguments[0], _BYTES)
        place = builder.gep(start, [arguments[1]], inbounds=True)
        return builder.bitcast(place, context.get_value_type(signature.return_type))

    return Reference.to(dtype.dtype)(table, types.int64, dtype), generate


@intrinsic
def array_at(typing_context: Any, address: Any, length: Any, dtype: Any) -> Any:
    """The flat array that starts at `address`. For a type of record, it is an array of the records' addresses."""
    item = Reference.to(dtype.dtype) if isinstance(dtype.dtype, types.Record) else dtype.dtype
    array_type = types.Array(item, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(types.intp, context.get_abi_sizeof(context.get_data_type(item)))
        data = builder.inttoptr(arguments[0], array.data.type)
        context.populate_array(array, data=data, shape=[arguments[1]], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(types.int64, types.int64, dtype), generate


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), generate


@intrinsic
def high_product(typing_context: Any, first: Any, second: Any) -> Any:
    """The upper 64 bits of the product of two words."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(each, wide) for each in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), generate


@intrinsic
def interleave(typing_context: Any) -> Any:
    """As the last statement of a loop, this asks LLVM to work on two vectors at a time.

    A score is one long chain of steps that each wait for the last, and two chains hide each other's waiting.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        module = builder.module
        hint = module.add_metadata(["llvm.loop.interleave.count", ir.IntType(32)(2)])
        whole = module.add_metadata(["llvm.loop.unroll.disable"])  # a loop that is unrolled first is never vectorised
        loop = ir.MDValue(module, [], name=str(len(module.metadata)))
        loop.operands = loop, hint, whole

        def branch_with_hint(target: Any) -> Any:
            del builder.branch
            jump = builder.branch(target)
            jump.set_metadata("llvm.loop", loop)
            return jump

        builder.branch = branch_with_hint
        return context.get_dummy_value()

    return types.none(), generate


def machine() -> str:
    """What machine code depends on, besides its source."""
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    return repr((processor, sys.version, numba.__version__, np.__version__))


def cache_folder() -> Path:
    """Where numba would keep this package's code. It raises a RuntimeError if no folder is writable."""
    return Path(caching.FunctionCache(cache_folder).cache_path)


def to_bytes(compiled: Any) -> bytes | None:
    """The machine code of a function that `numba.njit` has compiled once, unless it is tied to this process."""
    (result,) = compiled.overloads.values()
    return None if result.library.has_dynamic_globals else serialize.dumps(result._reduce())


def from_bytes(data: bytes) -> Callable[..., int]:
    """The function that `to_bytes` was given. It does not check the types of its arguments."""
    context = registry.cpu_target.target_context
    with compiler_lock.global_compiler_lock:
        rtsys.initialize(context)
        result = compiler.CompileResult._rebuild(context, *pickle.loads(data))
    _loaded.append(result)
    return result.entry_point


_loaded: list[Any] = []  # an entry point does not keep its own code alive
