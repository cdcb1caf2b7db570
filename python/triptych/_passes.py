"""Users' passes."""

from __future__ import annotations

import os
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import StrPath


class Pass:
    """The compiled passes of a .glsl, .slang or .spv file, with values for their parameters."""

    def __init__(self, path: StrPath, /, **params: ArrayLike) -> None:
        self._path, self._params = os.path.abspath(path), _values(params)
        self._native = _native.Pass(path).with_params(list(self._params.items()))

    def replace(self, /, **params: ArrayLike) -> Self:
        """A copy with these parameters changed, which is not compiled again."""
        changed = type(self).__new__(type(self))
        changed._path, changed._params = self._path, self._params | _values(params)
        changed._native = self._native.with_params(list(changed._params.items()))
        return changed

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self._path, "params": self._params}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Pass.__init__(self, state["path"], **state["params"])


def _values(params: dict[str, ArrayLike]) -> dict[str, list[float]]:
    arrays = ((name, _arrays.floats(name, value, (), (-1,))) for name, value in params.items())
    return {name: np.atleast_1d(array).tolist() for name, array in arrays}
