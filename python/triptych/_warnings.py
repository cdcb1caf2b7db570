"""The package's warnings, which name the line of the user's call."""

import inspect
import warnings


class TriptychWarning(UserWarning):
    """Something was left out or repaired, or a picture is probably not the one that was wanted."""

    __module__ = "triptych"


def warn(message: str) -> None:
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TriptychWarning, stacklevel=level)
