"""Compiling a function, with a disk cache that is never stale and whose damage costs only time."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from mv_bandit_gym.engine import native
from mv_bandit_gym.engine.freezing import Frozen
from mv_bandit_gym.files import atomic

_MOST_FILES = 300  # each edit of a rule leaves one behind
_ready: dict[str, Callable[..., int]] = {}
_compiled: list[Any] = []  # what numba has compiled in this process, which owns the code


def machine_code(function: Callable[..., int], examples: tuple[Any, ...], release_gil: bool) -> Callable[..., int]:
    """A function of the engine's, compiled for arguments like these. It does not check the types of its arguments."""
    frozen, types = Frozen(function, trusted=True), tuple(map(numba.typeof, examples))
    key = hashlib.sha256(f"{frozen.digest} {types} {_surroundings()}".encode()).hexdigest()[:32]
    if key not in _ready:
        if data := _read(key):
            _ready[key] = native.from_bytes(data)
        else:
            twin = frozen.value.py_func
            twin.__qualname__ = f"{function.__name__}_{key}"
            compiled = numba.njit(twin, nogil=release_gil, **native.ENTRY_OPTIONS)
            _ready[key] = compiled.compile(types)
            _compiled.append(compiled)
            _write(key, native.to_bytes(compiled))
    return _ready[key]


@cache
def _surroundings() -> str:
    """What a function's digest leaves out: the methods of `draw`, which numba finds by type, and the machine."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return f"{hashlib.sha256(sources).hexdigest()} {native.machine()}"


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).digest()


def _read(key: str) -> bytes | None:
    with suppress(OSError, RuntimeError):
        content = (native.cache_folder() / f"{key}.compiled").read_bytes()
        if content[:32] == _checksum(key, content[32:]):
            return content[32:]
    return None


def _write(key: str, data: bytes | None) -> None:
    if data is None:
        return
    with suppress(OSError, RuntimeError):
        folder = native.cache_folder()
        with atomic(folder / f"{key}.compiled") as file:
            file.write(_checksum(key, data) + data)
        for old in sorted(folder.glob("*.compiled"), key=lambda path: path.stat().st_mtime)[:-_MOST_FILES]:
            old.unlink()
