"""Wording for messages that both Python and the command show."""

import shlex
from collections.abc import Iterable
from typing import Any

from mv_bandit_gym import checks


def passing(**options: Any) -> str:
    """How to give these options: `table=1 (--table 1)`."""
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"{keywords} ({' '.join(_flag(name, value) for name, value in options.items())})"


def _flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name} {shlex.quote(','.join(value) if isinstance(value, list) else str(value))}"


def listing(items: Iterable[Any], most: int = 12) -> str:
    items = list(items)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(checks.shown, items[:most])) + rest
