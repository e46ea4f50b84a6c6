"""Keeping stable-baselines3 from the process's shared state, which it seeds and draws from."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

# Threads, such as a Dask worker's, share the global generators, so their learners must take turns.
_turn = threading.RLock()


@contextmanager
def isolated() -> Iterator[None]:
    """Run torch on one thread, and afterwards put back its thread count and the three global generators.

    Networks this small gain little from more threads, and their number would show in the rounding.
    """
    with _turn, torch.random.fork_rng(devices=[]):
        threads, python_state, numpy_state = torch.get_num_threads(), random.getstate(), np.random.get_state()  # noqa: NPY002
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


def without_log_folder(model: BaseAlgorithm) -> BaseAlgorithm:
    """The model, kept from leaving an empty folder in the temporary directory each time that it learns."""
    if not (model.verbose or model.tensorboard_log):
        model.set_logger(Logger(None, []))
    return model
