"""The arms of a bandit: what each one pays."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from mv_bandit_gym import checks


class Arms(ABC):
    """A fixed set of arms, with their `names` and their true `means` and `variances`.

    A pull has two parts: `noise`, which does not depend on the arm and so can be drawn ahead in bulk, and `pay`,
    which turns one noise value into the arm's reward. `pay` is plain arithmetic on the arrays in `table`, so the
    same lines serve the environment, the vector environment and the compiled runs.
    """

    table: tuple[np.ndarray, ...]
    binary = False  # whether every reward is 0 or 1

    def __init__(self, means: Any, variances: Any, names: Iterable[Any] | None) -> None:
        self.means = checks.reals("means", means)
        self.variances = checks.reals("variances", variances, 0, checks.MAX_SIZE**2)
        self.n_arms = checks.whole("The number of arms", len(self.means), 1, checks.MAX_ARMS)
        self.names = tuple(map(str, range(self.n_arms) if names is None else names))
        for name, values in ("variances", self.variances), ("names", self.names):
            if len(values) != self.n_arms:
                raise ValueError(f"means has length {self.n_arms} but {name} has {len(values)}: give one for each arm.")
        if len(set(self.names)) < self.n_arms:
            raise ValueError(f"names repeats {Counter(self.names).most_common(1)[0][0]!r}: give each arm its own name.")

    @staticmethod
    @abstractmethod
    def pay(table: Any, arm: Any, noise: Any) -> Any: ...

    @staticmethod
    def noise(rng: "np.random.Generator", size: int | None) -> Any:
        return rng.random(size)

    def draw(self, rng: "np.random.Generator") -> Self:
        """The arms of an episode: for a fixed set, always the same ones."""
        return self

    def mean_variances(self, rho: float) -> np.ndarray:
        """ρμ − σ² of each arm. Higher is better."""
        return rho * self.means - self.variances

    def gaps(self, rho: float) -> np.ndarray:
        """How far each arm's mean-variance falls short of the best."""
        near = self.mean_variances(rho).argmax()  # measured from a good arm, small gaps survive huge means
        values = rho * (self.means - self.means[near]) - (self.variances - self.variances[near])
        return values.max() - values

    def best(self, rho: float) -> np.ndarray:
        """Whether each arm is a best one. Arms that differ by no more than rounding tie."""
        return self.gaps(rho) <= 4 * np.spacing(rho * np.abs(self.means) + self.variances)

    def describe(self) -> dict[str, Any]:
        """What identifies these arms, as plain JSON values."""
        return {
            "kind": type(self).__name__,
            "names": list(self.names),
            "means": self.means.tolist(),
            "variances": self.variances.tolist(),
        }

    def __len__(self) -> int:
        return self.n_arms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Arms) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} names={self.names} means={self.means} variances={self.variances}>"


class GaussianArms(Arms):
    """Arm i pays a draw from N(means[i], variances[i]). These are variances, not standard deviations."""

    def __init__(self, means: Any, variances: Any, names: Iterable[Any] | None = None) -> None:
        super().__init__(means, variances, names)
        self.table = self.means, np.sqrt(self.variances)

    @staticmethod
    def noise(rng: "np.random.Generator", size: int | None) -> Any:
        return rng.standard_normal(size)

    @staticmethod
    def pay(table: Any, arm: Any, noise: Any) -> Any:
        means, deviations = table
        return means[arm] + deviations[arm] * noise


class BernoulliArms(Arms):
    """Arm i pays 1 with probability probabilities[i], and otherwise 0."""

    binary = True

    def __init__(self, probabilities: Any, names: Iterable[Any] | None = None) -> None:
        means = checks.reals("probabilities", probabilities, 0, 1)
        super().__init__(means, means * (1 - means), names)
        self.table = (self.means,)

    @staticmethod
    def pay(table: Any, arm: Any, noise: Any) -> Any:
        (probabilities,) = table
        return 1.0 * (noise < probabilities[arm])


class EmpiricalArms(Arms):
    """A pull pays one of the arm's recorded values, drawn at random with replacement.

    `records` maps each arm's name to its values, or is a list of such lists. Arms may differ in length. An arm's
    true mean and variance are those of its record (divided by n). For a file or a DataFrame, see `read_arms`.
    """

    def __init__(self, records: Mapping[Any, Any] | Iterable[Any], names: Iterable[Any] | None = None) -> None:
        pairs = list(records.items() if hasattr(records, "items") else enumerate(records))
        checks.whole("The number of arms in records", len(pairs), 1, checks.MAX_ARMS)
        clean = [checks.reals(f"records[{key!r}]", values) for key, values in pairs]
        means = [values[0] + (values - values[0]).mean() for values in clean]  # exact for a constant record
        variances = [(values - values[0]).var() for values in clean]
        super().__init__(means, variances, [key for key, _ in pairs] if names is None else names)
        self.counts = np.array([len(values) for values in clean])
        self.table = np.concatenate(clean), self.counts.cumsum() - self.counts, self.counts
        self.binary = bool(((self.table[0] == 0) | (self.table[0] == 1)).all())

    @property
    def records(self) -> dict[str, np.ndarray]:
        """A copy of each arm's values, by name."""
        values, starts, _ = self.table
        return dict(zip(self.names, np.split(values.copy(), starts[1:]), strict=True))

    @staticmethod
    def pay(table: Any, arm: Any, noise: Any) -> Any:
        values, starts, counts = table
        return values[starts[arm] + np.int64(noise * counts[arm])]

    def describe(self) -> dict[str, Any]:
        digest = hashlib.sha256(self.table[0].data).hexdigest()
        return super().describe() | {"counts": self.counts.tolist(), "sha256": digest}


class RandomGaussianArms:
    """A family: each episode gets new Gaussian arms, with means and variances uniform over the two ranges."""

    binary = False

    def __init__(
        self, n_arms: int, mean_range: tuple[float, float] = (0, 1), variance_range: tuple[float, float] = (0.05, 1)
    ) -> None:
        self.n_arms = checks.whole("n_arms", n_arms, 1, checks.MAX_ARMS)
        self.names = tuple(map(str, range(self.n_arms)))
        self.mean_range = _range("mean_range", mean_range, -checks.MAX_SIZE)
        self.variance_range = _range("variance_range", variance_range, 0)

    def draw(self, rng: "np.random.Generator") -> GaussianArms:
        """The arms of an episode."""
        means = rng.uniform(*self.mean_range, size=self.n_arms)
        return GaussianArms(means, rng.uniform(*self.variance_range, size=self.n_arms))

    def describe(self) -> dict[str, Any]:
        """What identifies this family, as plain JSON values."""
        return {
            "kind": type(self).__name__,
            "n_arms": self.n_arms,
            "mean_range": list(self.mean_range),
            "variance_range": list(self.variance_range),
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RandomGaussianArms) and self.describe() == other.describe()

    def __hash__(self) -> int:
        return hash(self.names)

    def __repr__(self) -> str:
        return f"RandomGaussianArms({self.n_arms}, mean_range={self.mean_range}, variance_range={self.variance_range})"


def _range(name: str, value: Any, low: float) -> tuple[float, float]:
    ends = checks.reals(name, value, low)
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError(f"{name} is {checks.shown(value)}: give (low, high) with low <= high.")
    return float(ends[0]), float(ends[1])
