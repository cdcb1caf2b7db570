"""`transforms.json`, the camera file of NeRF, Instant NGP and nerfstudio."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import StrPath
from ._camera import DEFAULT_SIZE, Camera


@dataclasses.dataclass(frozen=True)
class View:
    """One frame of a `transforms.json`. Its files are relative to that file's folder."""

    camera: Camera
    file_path: StrPath | None = None
    depth_file_path: StrPath | None = None
    _: dataclasses.KW_ONLY
    focus: float | None = None
    """The distance of the plane that is in focus, for a picture with depth of field."""


def load_views(path: StrPath, *, size: ArrayLike = DEFAULT_SIZE) -> list[View]:
    """Reads a `transforms.json`. `size` serves the frames that have no `w` and `h`."""
    views = _native.load_views(path, _arrays.size_of(size))
    return [
        View(Camera(**camera), color, depth, focus=focus) for camera, focus, color, depth in views
    ]


def save_views(path: StrPath, views: Iterable[View | Camera]) -> None:
    """Writes a `transforms.json`. A camera that frames a scene must have been resolved."""
    frames = []
    for each in views:
        view = View(each) if isinstance(each, Camera) else each
        if not isinstance(view, View):
            raise TypeError(f"expected a View or a Camera, not {view!r:.40}")
        files = _posix(view.file_path), _posix(view.depth_file_path)
        frames.append((view.camera._calibrated(), view.focus, *files))
    _native.save_views(path, frames)


def _posix(path: StrPath | None) -> str | None:
    return path if path is None or isinstance(path, str) else Path(path).as_posix()
