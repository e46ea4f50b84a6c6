"""What makes one course differ from another.

An instructor's secret gives a public code, and the code gives the constants in the handout. The test cases come from
the secret too or, in a student's self-check, from the code.
"""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np

from mv_bandit_gym import files

DEMONSTRATION = "00000000"  # the code of the course that stands in when no other is named
_KIND, _FORMAT = "course secret", 1


def _digest(*words: object) -> int:
    # Not a NumPy stream, which may change between releases: a handout must stay true for good.
    return int.from_bytes(hashlib.sha256(" ".join(map(str, words)).encode()).digest())


@dataclass(frozen=True)
class Course:
    """A course's constants, under the handout's names, and the streams of its test cases."""

    code: str
    secret: str | None = None

    @classmethod
    def of_secret(cls, secret: str) -> Self:
        return cls(f"{_digest('code', secret) % 16**8:08x}", secret)

    @classmethod
    def new(cls) -> Self:
        return cls.of_secret(secrets.token_hex(16))

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        secret = files.read_json(path, _KIND, _FORMAT).get("secret")
        if not isinstance(secret, str) or not re.fullmatch("[0-9a-f]{32}", secret):
            raise ValueError(f"{path} is damaged (its secret is not 32 hexadecimal digits): restore it from a copy.")
        return cls.of_secret(secret)

    def save(self, path: files.PathLike) -> None:
        files.write_json(path, _KIND, _FORMAT, {"secret": self.secret})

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
