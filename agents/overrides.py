"""What is put around a subclass's own `act` and `update`: the count of its choices, and checks for common slips."""

import inspect
import operator
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any

_ours: weakref.WeakSet[Callable[..., Any]] = weakref.WeakSet()


def wrap_overrides(cls: Any, base: Any) -> None:
    """Wrap the methods that `cls` has, whether its own or a mixin's, unless they are wrapped already."""
    if cls.act not in _ours:
        cls.act = _counted(cls.act)
        _ours.add(cls.act)
    if cls.update is not base.update and cls.update not in _ours and not _calls_base_update(cls):
        cls.update = _watched(cls.update)
        _ours.add(cls.update)


def _counted(act: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(act)
    def counted(self: Any, *args: Any, **keywords: Any) -> Any:
        books = self._books
        with books.lock:
            if books.acting:  # a subclass has called `super().act`, and the choice is the subclass's
                return act(self, *args, **keywords)
            if self._guard:
                self._guard.check_act(self, books)
            books.acting = True
            try:
                choice = act(self, *args, **keywords)
            finally:
                books.acting = False
            try:
                arm = operator.index(choice)
            except TypeError:
                return choice  # the env will say what is wrong with it
            if 0 <= arm < books.n_arms:
                books.chose(arm)
            return choice

    return counted


def _calls_base_update(cls: type) -> bool:
    """Whether the class that wrote `update` names a base class's anywhere. It may well hold rewards back at first."""
    author = next(each for each in cls.__mro__ if "update" in vars(each))
    bases = {"super", *(each.__name__ for each in cls.__mro__)}
    methods = (inspect.unwrap(member) for member in vars(author).values() if inspect.isfunction(member))
    names = (set(method.__code__.co_names) for method in methods if inspect.isfunction(method))
    return any("update" in each and each & bases for each in names)


def _watched(update: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(update)
    def watched(self: Any, *args: Any, **keywords: Any) -> Any:
        outcome, books = update(self, *args, **keywords), self._books
        if books.consulted and not books.rewards:
            if any(books.arms[name].any() for name in ("pulls", "mean", "variance")):
                books.consulted = False  # it fills them in by itself
            elif isinstance(reward := [*args, *keywords.values()][-1], float | int) and reward:
                raise ValueError(
                    f"{type(self).__name__}.update does not call super().update(arm, reward), so the pulls, means "
                    "and variances that the agent reads stay at 0: add that call."
                )
        return outcome

    return watched
