"""A digest of a policy's weights, by which `resume` tells it from the same code after another training."""

import functools
import hashlib
import inspect
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike


def digest(arrays: Iterable[ArrayLike]) -> str:
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in arrays)).hexdigest()


def weights_of(holder: object, around: tuple[int, ...] = ()) -> Iterator[np.ndarray]:
    """The arrays that a function reads, or that an object holds. `around` has the ids of what holds this one."""
    if hasattr(holder, "__array__") and not inspect.isclass(holder):
        array = np.asarray(holder.detach().cpu().double() if hasattr(holder, "detach") else holder)
        if array.dtype != object:
            yield array
    elif id(holder) not in around:
        for part in _parts(holder):
            yield from weights_of(part, (*around, id(holder)))


def _parts(holder: object) -> Iterable[object]:
    if inspect.isclass(holder) or inspect.ismodule(holder):
        return ()
    if isinstance(holder, list | tuple):
        return holder
    if isinstance(holder, dict):
        return holder.values()
    if hasattr(holder, "state_dict"):  # a torch module
        return holder.state_dict().values()
    if isinstance(holder, functools.partial):
        return holder.func, holder.args, holder.keywords
    if inspect.ismethod(holder):
        return holder.__func__, holder.__self__
    if inspect.isfunction(holder):
        names = inspect.getclosurevars(holder)
        read = [*names.nonlocals.values(), *names.globals.values(), holder.__defaults__]
        # Functions from elsewhere are a library's, and what they read, such as a cache, is no part of the policy.
        return [each for each in read if not inspect.isfunction(each) or each.__module__ == holder.__module__]
    # Any other object may lead to the whole program, as a logger does, so only what looks like weights is followed.
    attributes = getattr(holder, "__dict__", {}).values()
    return [each for each in attributes if hasattr(each, "__array__") or hasattr(each, "state_dict")]
