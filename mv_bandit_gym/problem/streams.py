"""Random streams. A seed gives an environment and an agent streams that are independent of each other, and of
`np.random.default_rng(seed)` and `action_space.seed(seed)`, which a user's code is likely to hold.

A stream's state is a hash of the seed and its owner. That is several times cheaper than a `SeedSequence`,
which matters when runs are short.
"""

import struct
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, Literal

import numpy as np

Owner = Literal["environment", "agent", "runs"]
NOISE_BLOCK = 256  # an environment draws its noise this many steps ahead, and never past the horizon


def _hash(seed: int, owner: Owner) -> bytes:
    return blake2b(f"{owner} {seed}".encode(), digest_size=32).digest()


def stream(seed: int | None, owner: Owner) -> "np.random.Generator":
    """The owner's stream for a seed, or an unpredictable one for None."""
    # SFC64 is NumPy's fastest, but Gymnasium's checker cannot compare its states.
    bits = np.random.SFC64 if owner == "agent" else np.random.PCG64DXSM
    if seed is None:
        return np.random.Generator(bits())
    rng = np.random.Generator(bits(int.from_bytes(_hash(seed, owner))))  # this seeds only what `rng.spawn` gives
    restart(rng, seed, owner)
    return rng


def restart(rng: "np.random.Generator", seed: int, owner: Owner) -> None:
    """Put a stream, in place, at the start of `stream(seed, owner)`."""
    digest, bits = _hash(seed, owner), rng.bit_generator
    if owner == "agent":
        state: dict[str, Any] = {"state": struct.unpack("<4Q", digest)}
    else:
        state = {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1}
    bits.state = {"bit_generator": type(bits).__name__, "state": state, "has_uint32": 0, "uinteger": 0}


def agent_states(seeds: Iterable[int]) -> np.ndarray:
    """For each seed, the four words of the state in which its agent's stream starts."""
    return np.frombuffer(b"".join([_hash(seed, "agent") for seed in seeds]), "<u8").reshape(-1, 4)


def environment_states(seeds: Iterable[int]) -> np.ndarray:
    """The same for its environment's stream: the high and the low word of its state, and then of its increment."""
    words = np.frombuffer(b"".join([_hash(seed, "environment") for seed in seeds]), ">u8").reshape(-1, 4)
    return words.astype(np.uint64) | np.array([0, 0, 0, 1], np.uint64)


def run_seeds(seed: int, runs: int) -> range:
    """The seed of each run of an experiment. They are distinct and below 2³², the most that any library takes."""
    first = int.from_bytes(_hash(seed, "runs"), "little") % 2**31
    return range(first, first + runs)
