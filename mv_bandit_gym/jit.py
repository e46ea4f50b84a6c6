"""Compiling with numba, with a disk cache that is neither missed nor stale.

Plain functions are marked `@inlined`: Python still calls them as they are, and compiled code inlines them.
`kernel` compiles an entry point that is put together from such functions.
"""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar


@contextmanager
def _no_collection() -> Iterator[None]:
    """numba makes a great many objects as it starts, and searching them for garbage takes a fifth of that time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


with _no_collection():
    import numba
    from numba.experimental import structref
    from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Inlined functions allocate nothing, so they can do without reference counts, which would double a step's cost.
INLINE_OPTIONS = {"forceinline": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_marked: set[Callable[..., Any]] = set()


def inlined(function: Function) -> Function:
    """Let compiled code call this function, or take it as an argument."""
    if function not in _marked:
        _marked.add(function)
        register_jitable(**INLINE_OPTIONS)(function)
    return function


def is_ours(code: Any) -> bool:
    """Whether a function or class belongs to this package."""
    return (getattr(code, "__module__", None) or "").startswith("mv_bandit_gym.")


@cache
def _sources() -> bytes:
    package = Path(__file__).parent
    paths = sorted([*(package / "problem").glob("*.py"), *(package / "agents").rglob("*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


@cache
def kernel(template: Callable[..., Any], *parts: Callable[..., Any], release_gil: bool = False) -> Any:
    """The compiled form of the function that `template(*parts)` returns.

    numba's cache only notices edits to the entry point's own file, so an upgrade would leave it serving old code.
    The cache is found by the function's name, so that name carries a hash of all that can be inlined.
    """
    function = template(*map(inlined, parts))
    assert isinstance(function, FunctionType)
    digest = hashlib.sha256(_sources())
    for part in parts:
        digest.update(f"{part.__module__}.{part.__qualname__}".encode())
    function.__qualname__ = f"{function.__name__}_{digest.hexdigest()[:16]}"
    compiled = numba.njit(function, nogil=release_gil, error_model="numpy", no_cfunc_wrapper=True)
    if all(map(is_ours, parts)):  # the hash does not cover other code
        try:  # noqa: SIM105
            compiled.enable_caching()
        except RuntimeError:
            pass  # no folder is writable, so each process compiles for itself
    return compiled


def bind(compiled: Any, *examples: Any) -> Any:
    """A kernel's code for arguments of these types, with no type check on each call, which saves a microsecond."""
    with _no_collection():
        return compiled.compile(tuple(map(numba.typeof, examples)))


@structref.register
class _BoxType(numba.types.StructRef):
    pass


class _Box(structref.StructRefProxy):
    pass


structref.define_proxy(_Box, _BoxType, ["content"])


def _boxing() -> Callable[..., Any]:
    def new_box(content: Any) -> Any:
        return _Box(content)

    return new_box


def box(*content: Any) -> Any:
    """Hold these values on the compiled side, as `box.content`. Passing a generator in anew costs 10 µs a call."""
    return bind(kernel(_boxing), content)(content)
