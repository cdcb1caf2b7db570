"""The arrays that a render returns, and their files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._arrays import StrPath
from ._camera import Camera

Image: TypeAlias = "Outputs | StrPath | ArrayLike"

# The output that an array of floats is taken for, by its number of channels.
_FLOAT_OUTPUTS = {1: "depth", 2: "uv", 3: "base_color", 4: "color"}


class Outputs(dict[str, NDArray[Any]]):
    """The arrays of one render, by the names that were asked for. Jupyter shows the first."""

    camera: Camera
    """The calibrated camera that took the picture."""
    pipeline: str
    """The pipeline that drew."""
    device: str
    samples: int
    exposure: float
    """The exposure in stops, as given or as metered."""

    def save(
        self, path: StrPath, output: str | None = None, *, depth_scale: float | None = None
    ) -> None:
        """Writes one output, by default the first, as .png, .jpg, .webp, .exr or .npy.

        `depth_scale` makes a PNG of depth 16-bit, with that many steps in a unit. In 8-bit
        files, IDs are false colours; .npy and .exr hold the values.
        """
        is_depth = (output or next(iter(self))) == "depth"
        if depth_scale is not None and not (is_depth and Path(path).suffix.lower() == ".png"):
            raise ValueError("`depth_scale` is only for depth in a .png file")
        self._picture(output).save(path, depth_scale)

    def _picture(self, output: str | None = None) -> _native.Picture:
        name = next(iter(self)) if output is None else output
        return _from_array(self[name], name)

    def _repr_png_(self) -> bytes:
        return self._picture().png()

    def __missing__(self, name: str) -> NDArray[Any]:
        raise KeyError(f"{name!r} is not among the `outputs` that were rendered: {list(self)}")

    def __repr__(self) -> str:
        arrays = (f"{name} {array.dtype}{list(np.shape(array))}" for name, array in self.items())
        return f"<Outputs: {', '.join(arrays)}>"


def save_animation(path: StrPath, frames: Iterable[Image], *, fps: float = 30) -> None:
    """Writes frames to one looping .gif or .apng file."""
    animation = _native.Animation(path, _arrays.number("fps", fps))
    for frame in frames:
        animation.push(picture_of(frame))
    animation.save()


def picture_of(image: Image) -> _native.Picture:
    """Bytes count as 8-bit colour, floats as linear values, and other integers as IDs."""
    if isinstance(image, Outputs):
        return image._picture()
    if isinstance(image, str | os.PathLike):
        return _native.Picture.load(image)
    if hasattr(image, "convert"):
        return _from_array(image, "rgba")
    array = _arrays.numbers("image", image)
    if array.dtype in (np.uint8, np.bool_) or (array.dtype.kind != "f" and array.ndim == 3):
        return _from_array(array, "rgba")
    if array.dtype.kind != "f":
        return _from_array(array, "object")
    return _from_array(array, _FLOAT_OUTPUTS.get(np.atleast_3d(array).shape[2], "color"))


def array_of(picture: _native.Picture, name: str) -> NDArray[Any]:
    height, width, channels = picture.shape()
    if name == "rgba":
        return np.frombuffer(picture.rgba(), np.uint8).reshape(height, width, 4)
    values = np.frombuffer(picture.values(), np.int32 if _native.is_index(name) else np.float32)
    return values.reshape((height, width) if channels == 1 else (height, width, channels))


def _from_array(image: Any, name: str) -> _native.Picture:
    if name == "rgba":
        pixels = _arrays.rgba8("image", image)
        return _native.Picture(pixels.shape[1::-1], None, pixels.tobytes())
    array = _arrays.numbers(name, image)
    _arrays.check_shape(name, array, (-1, -1), (-1, -1, -1))
    dtype = np.int32 if _native.is_index(name) else np.float32
    with np.errstate(over="ignore", invalid="ignore"):
        return _native.Picture(array.shape[1::-1], name, array.astype(dtype).tobytes())
