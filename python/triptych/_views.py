"""`transforms.json`, the camera file of NeRF, Instant NGP and nerfstudio."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import StrPath
from ._camera import DEFAULT_SIZE, Camera


class View(NamedTuple):
    """One frame of a `transforms.json`. Its files are relative to that file's folder."""

    camera: Camera
    file_path: StrPath | None = None
    depth_file_path: StrPath | None = None
    focus: float | None = None


def load_views(path: StrPath, size: ArrayLike = DEFAULT_SIZE) -> list[View]:
    """Reads a `transforms.json`. `size` serves the frames that have no `w` and `h`."""
    views = _native.load_views(path, _arrays.size_of(size))
    return [View(Camera(**camera), color, depth, focus) for camera, focus, color, depth in views]


def save_views(path: StrPath, views: Iterable[View | Camera]) -> None:
    """Writes a `transforms.json`. A camera that frames a scene must have been resolved."""
    frames = (View(view) if isinstance(view, Camera) else View(*view) for view in views)
    _native.save_views(
        path,
        [
            (camera._calibrated(), focus, _posix(color), _posix(depth))
            for camera, color, depth, focus in frames
        ],
    )


def _posix(path: StrPath | None) -> str | None:
    return path if path is None or isinstance(path, str) else Path(path).as_posix()
