"""A cached property that one thread can work out while another reads its own object."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class computed_once(Generic[Value]):
    """Like `functools.cached_property`, which before Python 3.12 holds one lock for all objects of a class."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, _: type) -> Value:
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))
