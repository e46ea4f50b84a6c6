"""Making a run repeat even if its agent draws from the global generators of `numpy.random` and `random`."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

_in_use = threading.RLock()  # two threads that shared these generators would each get other numbers every time


@contextmanager
def global_generators(seed: int) -> Iterator[None]:
    """Do what `np.random.seed(seed)` and `random.seed(seed)` do, and put both generators back afterwards."""
    with _in_use:
        before = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(before[0])  # noqa: NPY002
            random.setstate(before[1])
