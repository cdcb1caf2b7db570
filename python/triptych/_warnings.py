"""The package's warnings, which name the line of the user's call."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

_is_silenced = ContextVar("is_silenced", default=False)


class TriptychWarning(UserWarning):
    """Something was left out or repaired, or a picture is probably not the one that was wanted."""

    __module__ = "triptych"


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Drops this thread's warnings. `warnings.catch_warnings` would change every thread's."""
    token = _is_silenced.set(True)
    try:
        yield
    finally:
        _is_silenced.reset(token)


def warn(message: str) -> None:
    if _is_silenced.get():
        return
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TriptychWarning, stacklevel=level)
