"""Writing and reading the files that users keep."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all, whatever stops the writing."""
    path = Path(path)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def stamped(kind: str, version: int, content: dict[str, Any]) -> bytes:
    """JSON that says what kind of file it is, and in which version of its format."""
    document = {"format": f"mv-bandit-gym {kind}", "format_version": version} | content
    return json.dumps(document, indent=1, allow_nan=False).encode() + b"\n"


def unstamped(data: bytes, path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """The content that `stamped` was given, if it is of this kind and no newer than this version."""
    try:
        document = json.loads(data)
    except ValueError as error:
        raise ValueError(f"{path} is damaged, or is not JSON ({error}): restore it from a copy.") from None
    if not isinstance(document, dict) or document.pop("format", None) != f"mv-bandit-gym {kind}":
        raise ValueError(f"{path} is not an mv-bandit-gym {kind} file: check the path.")
    found = document.pop("format_version", None)
    if not isinstance(found, int) or found < 1:
        raise ValueError(f"{path} is damaged (its format version is {found!r}): restore it from a copy.")
    if found > version:
        raise ValueError(
            f"{path} has format version {found}, newer than this release's {version}: upgrade mv-bandit-gym."
        )
    return document


def write_json(path: PathLike, kind: str, version: int, content: dict[str, Any]) -> None:
    with atomic(path) as file:
        file.write(stamped(kind, version, content))


def read_json(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    return unstamped(Path(path).read_bytes(), path, kind, version)
