"""Making a copy of a function that numba can compile, with its helpers and the values that it reads.

numba takes the globals of a function for constants, and calls only functions that are marked for it. So we follow
every name that the code reads, mark a copy of each function that we find, and note each value. The notes give a
digest, under which the compiled code is cached, and they tell later whether any of those values has changed.
"""

import builtins
import dis
import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from numbers import Number
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np

from mv_bandit_gym.engine.elementary import FOR_NUMBERS_TOO, IN_VECTORS
from mv_bandit_gym.engine.native import CarefulCompiler, options

_KNOWN_TO_NUMBA = ("builtins", "math", "cmath", "operator", "_operator", "numpy", "numba")
_CAREFUL = {"boundscheck": True, "pipeline_class": CarefulCompiler}
_MISSING = object()
_OWN_NUMBERS = "and a compiled rule keeps its numbers in ArmMemory or Memory"
_WHOLE = "a keyword"  # what messages call a value that has no name in any code
_marked: dict[str, Any] = {}  # each function's copy by its digest, so that a helper is compiled once


class Uncompilable(Exception):
    """The code uses something that compiled code could not, or would treat differently than Python does."""


class Sealed(ModuleType):
    """Frozen values under their names. To numba it is a module, whose attributes are constants."""


class Frozen:
    """`value` is the copy. A `trusted` function is the engine's: it allocates nothing and keeps within its arrays."""

    def __init__(self, original: Any, trusted: bool = False) -> None:
        self.operations: set[str] = set()  # the names of all the bytecode instructions in it
        self._options = options(allocates=not trusted) | ({} if trusted else _CAREFUL)
        self._names: dict[tuple[int, str], tuple[Any, str, Any]] = {}  # each holder, name and value
        self._contents: list[tuple[Any, Any]] = []
        self._under_way: list[FunctionType] = []
        self._done: dict[tuple[FunctionType, bool], tuple[Any, str]] = {}
        self.value, self.digest = self._freeze(original, _WHOLE, {})
        if "STORE_SUBSCR" in self.operations and any(isinstance(value, dict) for value, _ in self._contents):
            raise Uncompilable(f"it may change a dict, {_OWN_NUMBERS}")

    @cached_property
    def changed(self) -> Callable[[], bool]:
        """A function that tells whether anything that the original reads has been changed since it was copied.

        It is called at every step of the plain loop, so it is written out as one expression.
        """
        space: dict[str, Any] = {"content": _content}
        tests = ["False"]
        for n, (holder, name, value) in enumerate(self._names.values()):
            space |= {f"holder{n}": holder, f"value{n}": value}
            now = f"holder{n}[{name!r}]" if type(holder) is dict else f"holder{n}.{name}"
            tests.append(f"{name!r} in holder{n}" if value is _MISSING else f"{now} is not value{n}")
        for n, (value, content) in enumerate(self._contents):
            space |= {f"mutable{n}": value, f"content{n}": content}
            tests.append(f"content(mutable{n}) != content{n}")
        exec(f"def changed():\n try: return {' or '.join(tests)}\n except Exception: return True  # deleted", space)
        return space["changed"]

    def _in_score(self) -> bool:
        return any(getattr(function, "is_score", False) for function in self._under_way)

    def _read(self, holder: Any, name: str) -> Any:
        value = holder.get(name, _MISSING) if type(holder) is dict else getattr(holder, name, _MISSING)
        if not (inspect.ismodule(holder) and _package(holder) in _KNOWN_TO_NUMBA):
            self._names[id(holder), name] = holder, name, value
        return value

    def _freeze(self, value: Any, name: str, attributes: dict[str, Any]) -> tuple[Any, str]:
        """The copy of a value, and text that identifies it. `attributes` are those that the code reads of it."""
        value = getattr(value, "py_func", value) if numba.extending.is_jitted(value) else value
        if value is None or isinstance(value, Number | str | bytes | np.bool_):
            return value, f"{type(value)} {value!r}"
        if isinstance(value, Sealed):
            return value, value.__name__
        if isinstance(value, np.dtype):
            return value, f"{value} {value.fields}"
        if isinstance(value, list | dict | np.ndarray):
            self._contents.append((value, _content(value)))
        if type(value) is np.ndarray:
            return value.copy(), _digest(repr(_content(value)[:2]), value.tobytes())
        if type(value) is dict and all(type(key) is str and isinstance(value[key], int | float) for key in value):
            # numba has no constant dicts, but it looks up the fields of a record in the same way.
            return np.array(tuple(value.values()), [(key, type(value[key])) for key in value])[()], repr(value)
        if isinstance(value, list | tuple):
            mixed = {type(item) for item in value} == {int, float}  # numba cannot index such a tuple
            items = [self._freeze(float(item) if mixed and type(value) is list else item, name, {}) for item in value]
            build = getattr(value, "_make", tuple)
            return build(item for item, _ in items), _digest(getattr(value, "_fields", ""), *(t for _, t in items))
        if value is print or _module(value).startswith("numpy.random") or _module(value) in ("random", "_random"):
            raise Uncompilable(f"it uses {name}" + ("" if value is print else ", and a compiled rule must use draw"))
        if callable(value) and _package(value) in _KNOWN_TO_NUMBA and not _is_foreign_method(value):
            value = (IN_VECTORS if self._in_score() else FOR_NUMBERS_TOO).get(value, value)
            return value, f"{_module(value)}.{getattr(value, '__name__', value)}"
        if inspect.ismethod(value) and name == _WHOLE:
            raise Uncompilable(f"{value.__name__} takes self: make it a @staticmethod that asks for keywords by name")
        if isinstance(value, FunctionType):
            return self._function(value, name)
        if isinstance(value, type) and issubclass(value, tuple | Exception) and not attributes:
            return value, f"{_module(value)}.{value.__qualname__} {getattr(value, '_fields', '')}"
        if isinstance(value, SimpleNamespace) and not attributes:
            attributes = {key: {} for key in vars(value)}
        if value is _MISSING or not attributes:
            raise Uncompilable(f"it uses {name}, which {_nature(value)}")
        parts = {key: self._freeze(self._read(value, key), f"{name}.{key}", more) for key, more in attributes.items()}
        return _seal({key: part for key, (part, _) in parts.items()}, text := _digest(*_listed(parts))), text

    def _function(self, function: FunctionType, name: str) -> tuple[Any, str]:
        if function in self._under_way:
            raise Uncompilable(f"{name} calls itself")
        use = function, self._in_score()
        if use in self._done:
            return self._done[use]
        self._under_way.append(function)
        code: CodeType = self._read(function, "__code__")
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        self.operations |= {"SUBSCR" if step.argrepr == "[]" else step.opname for step in _instructions(code)}
        if "YIELD_VALUE" in self.operations:
            raise Uncompilable(f"{function.__name__} has a generator: write a list, as in max([... for arm in arms])")
        if any(step.opname == "STORE_DEREF" and step.argval in cells for step in _instructions(code)):
            raise Uncompilable(f"{function.__name__} assigns to a nonlocal name, {_OWN_NUMBERS}")

        parts = {}
        for key, attributes in _names_read(code).items():
            value = self._read(cells[key], "cell_contents") if key in cells else self._read(function.__globals__, key)
            parts[key] = self._freeze(getattr(builtins, key, value) if value is _MISSING else value, key, attributes)
        defaults = self._freeze(function.__defaults__, f"a default of {name}", {})
        named = {key: self._freeze(value, key, {}) for key, value in (function.__kwdefaults__ or {}).items()}
        digest = _digest(_code_text(code), *_listed(parts), defaults[1], *_listed(named), self._options)

        if digest not in _marked:
            space = {"__name__": __name__} | {key: part for key, (part, _) in parts.items()}
            closure = tuple(CellType(space.get(key)) for key in cells)
            if not (function.__defaults__ or named):  # numba needs a default for each parameter that follows a `*`
                code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
            twin = FunctionType(code, space, function.__name__, defaults[0], closure)
            twin.__kwdefaults__ = {key: value for key, (value, _) in named.items()} or None
            twin.__qualname__ = f"{function.__name__}_{digest}"  # numba's symbols are named after it
            _marked[digest] = numba.njit(twin, **self._options)
        self._under_way.pop()
        self._done[use] = _marked[digest], digest
        return self._done[use]


def _seal(values: dict[str, Any], digest: str) -> Sealed:
    if digest not in _marked:
        _marked[digest] = Sealed(f"frozen_{digest}")
        vars(_marked[digest]).update(values)
    return _marked[digest]


def _digest(*parts: Any) -> str:
    return hashlib.sha256(b"\0".join(p if isinstance(p, bytes) else str(p).encode() for p in parts)).hexdigest()[:32]


def _listed(parts: dict[str, tuple[Any, str]]) -> Iterator[str]:
    return (f"{key}={text}" for key, (_, text) in parts.items())


def _content(value: list[Any] | dict[Any, Any] | np.ndarray) -> Any:
    if isinstance(value, dict):
        return list(value), _content(list(value.values()))
    if isinstance(value, list):
        return [(id(item), item) for item in value]  # the ids tell 1 from 1.0, and the items keep their ids taken
    return value.dtype, value.shape, value.tobytes()


def _module(value: Any) -> str:
    if inspect.ismodule(value):
        return value.__name__
    if isinstance(value, np.ufunc):
        return "numpy" if getattr(np, value.__name__, None) is value else ""
    if isinstance(value, numba.extending._Intrinsic):
        return "numba"
    return getattr(value, "__module__", None) or ""


def _package(value: Any) -> str:
    return _module(value).partition(".")[0]


def _is_foreign_method(value: Any) -> bool:
    return not inspect.ismodule(getattr(value, "__self__", None) or builtins)


def _nature(value: Any) -> str:
    if value is _MISSING:
        return "is not defined"
    return f"numba cannot compile (its type is {type(value).__name__})"


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of a function, and of the functions and comprehensions inside it."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _names_read(code: CodeType) -> dict[str, Any]:
    """The outer names that code reads, each with a tree of its attributes: `np.linalg.norm` gives three levels."""
    names: dict[str, Any] = {}
    branch = None
    for step in _instructions(code):
        if step.opname == "LOAD_GLOBAL" or (step.opname == "LOAD_DEREF" and step.argval in code.co_freevars):
            branch = names.setdefault(step.argval, {})
        elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and branch is not None:
            branch = branch.setdefault(step.argval, {})
        else:
            branch = None
    return names


def _code_text(code: CodeType) -> str:
    constants = [_code_text(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts]
    shape = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_exceptiontable
    return repr((code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars, shape))
