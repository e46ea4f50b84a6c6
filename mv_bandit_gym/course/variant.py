"""What makes one course differ from another.

An instructor's secret gives a public code, and the code gives the constants in the handout. The test cases come from
the secret too or, in a student's self-check, from the code. The secret's file also holds the instructor's settings.
"""

import hashlib
import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from mv_bandit_gym import files
from mv_bandit_gym.course.settings import DEFAULT, FILE, FORMAT_1, Settings

DEMONSTRATION = "00000000"  # the code of the course that stands in when no other is named
_KIND, _FORMAT = "course secret", 2


def _digest(*words: object) -> int:
    # Not a NumPy stream, which may change between releases: a handout must stay true for good.
    return int.from_bytes(hashlib.sha256(" ".join(map(str, words)).encode()).digest())


@dataclass(frozen=True)
class Course:
    """A course's settings, its constants under the handout's names, and the streams of its test cases."""

    code: str
    secret: str | None = None
    settings: Settings = DEFAULT

    @classmethod
    def of_secret(cls, secret: str, settings: Settings = DEFAULT) -> Self:
        return cls(f"{_digest('code', secret) % 16**8:08x}", secret, settings)

    @classmethod
    def new(cls, settings: Settings = DEFAULT) -> Self:
        return cls.of_secret(secrets.token_hex(16), settings)

    @classmethod
    def named(cls, label: str, folder: Path) -> Self:
        """The public side of the course with this `label`, for a student who works in `folder`."""
        code, _, digest = label.partition("-")
        if not digest:
            return cls(code, None, FORMAT_1)
        if (folder / FILE).is_file():
            return cls(code, None, Settings.read(folder / FILE))
        if digest != DEFAULT.digest:
            raise ValueError(f"Course {code} has its own settings: put the {FILE} of its handout in {folder.resolve()}")
        return cls(code)

    @classmethod
    def load(cls, path: Path, settings: Settings | None = None) -> Self:
        """The course in a secret's file, with the settings stored there unless others are given."""
        document = files.read_json(path, _KIND, _FORMAT)
        secret = document.get("secret")
        try:
            if not isinstance(secret, str) or not re.fullmatch("[0-9a-f]{32}", secret):
                raise ValueError("its secret is not 32 hexadecimal digits")
            first_format = json.loads(path.read_bytes())["format_version"] == 1
            stored = FORMAT_1 if first_format else Settings.of(document.get("settings"))
        except ValueError as error:
            raise ValueError(f"{path} is damaged ({error}): restore it from a copy.") from None
        beside = path.with_name(FILE)
        if settings is None and beside.is_file() and Settings.read(beside) != stored:
            raise ValueError(
                f"{beside} differs from the settings that this course was written with: "
                f"add --settings {beside} to use it, or move it away to keep the course as it was."
            )
        return cls.of_secret(secret, settings or stored)

    def save(self, path: files.PathLike) -> None:
        if self.settings == FORMAT_1:
            files.write_json(path, _KIND, 1, {"secret": self.secret})
        else:
            files.write_json(path, _KIND, _FORMAT, {"secret": self.secret, "settings": self.settings.document()})

    @property
    def label(self) -> str:
        """What the starter's COURSE line holds: enough for the self-check to tell which settings it needs."""
        return self.code if self.settings == FORMAT_1 else f"{self.code}-{self.settings.digest}"

    @property
    def title(self) -> str:
        return f"course {self.code}, {'hidden cases' if self.secret else 'public self-check'}"

    def rng(self, purpose: str) -> np.random.Generator:
        return np.random.default_rng(_digest("cases", self.secret or self.code, purpose))

    def order(self, count: int) -> list[int]:
        """The course's own order of `count` things."""
        return sorted(range(count), key=lambda place: _digest("order", self.code, place))

    def _pick(self, name: str, low: int, high: int) -> int:
        return low + _digest(name, self.code) % (high - low + 1)

    # Every range stays clear of the paper's value, so that the package's own agents fail every check.

    @property
    def kappa0(self) -> int:
        return self._pick("kappa0", 2, 5)

    @property
    def mu0(self) -> float:
        return self._pick("mu0", 600, 1600) / 1000

    @property
    def v0(self) -> float:
        return self._pick("v0", 30, 90) / 100

    @property
    def alpha0(self) -> float:
        return self._pick("alpha0", 20, 50) / 10

    @property
    def beta0(self) -> float:
        return self._pick("beta0", 150, 400) / 100

    @property
    def fee(self) -> float:
        return self._pick("fee", 100, 900) / 1000

    @property
    def bonus(self) -> float:
        return self._pick("bonus", 200, 700) / 1000

    @property
    def offset(self) -> float:
        return self._pick("offset", 50, 150) / 100

    @property
    def first_seed(self) -> int:
        return self._pick("first_seed", 100, 999)

    @property
    def scale(self) -> float:
        return self._pick("scale", 100, 900) / 1000
