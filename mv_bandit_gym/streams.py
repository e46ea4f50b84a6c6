"""Random streams. A seed gives an environment and an agent streams that are independent of each other, and of
`np.random.default_rng(seed)` and `action_space.seed(seed)`, which a user's code is likely to hold.

A stream's state is a hash of the seed and its owner. That is several times cheaper than a `SeedSequence`,
which matters when runs are short.
"""

from hashlib import blake2b
from typing import Literal

import numpy as np

Owner = Literal["environment", "agent", "runs"]


def _state(seed: int, owner: Owner) -> np.ndarray:
    return np.frombuffer(blake2b(f"{owner} {seed}".encode(), digest_size=32).digest(), dtype="<u8")


def stream(seed: int | None, owner: Owner) -> "np.random.Generator":
    """The owner's stream for a seed, or an unpredictable one for None."""
    if seed is None:
        return np.random.Generator(np.random.SFC64())
    rng = np.random.Generator(np.random.SFC64(_state(seed, owner)))  # the argument seeds what `rng.spawn` gives
    restart(rng, seed, owner)
    return rng


def restart(rng: "np.random.Generator", seed: int, owner: Owner) -> None:
    """Put a stream, in place, at the start of `stream(seed, owner)`."""
    state = {"state": _state(seed, owner)}
    rng.bit_generator.state = {"bit_generator": "SFC64", "state": state, "has_uint32": 0, "uinteger": 0}


def run_seeds(seed: int, runs: int) -> range:
    """The seed of each run of an experiment. They are distinct and below 2³², the most that any library takes."""
    first = int(_state(seed, "runs")[0]) % 2**31
    return range(first, first + runs)
