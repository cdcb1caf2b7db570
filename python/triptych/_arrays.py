"""Checks and converts what users give as lists or arrays, of any dtype and stride."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

StrPath: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = NDArray[np.float64]
Bytes: TypeAlias = NDArray[np.uint8]

# What other renderers call a keyword.
_SYNONYMS = {
    "bg_color": "background",
    "camera_to_world": "pose",
    "height": "size",
    "resolution": "size",
    "spp": "samples",
    "width": "size",
    "yfov": "fov",
}


def check_keywords(given: Iterable[str], known: Iterable[str], what: str) -> None:
    """Refuses an unknown keyword, and suggests the one that may have been meant."""
    for key in set(given).difference(known):
        near = [_SYNONYMS[key]] if key in _SYNONYMS else difflib.get_close_matches(key, known, 1)
        raise TypeError(f"there is no {what} `{key}`" + "".join(f"; try `{n}`" for n in near))


def numbers(name: str, value: ArrayLike) -> NDArray[Any]:
    """An array of real numbers, in the dtype that it came in."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = np.asarray(array.tolist())
    except ValueError as error:
        raise ValueError(f"`{name}` is not an array of one shape") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"`{name}` must hold real numbers, not {value!r:.40}")
    return array


def floats(name: str, value: ArrayLike, *shapes: tuple[int, ...]) -> Floats:
    """A copy as finite doubles, in one of these shapes. An extent of -1 may have any length."""
    array = numbers(name, value)
    check_shape(name, array, *shapes)
    with np.errstate(over="ignore"):
        copy = array.astype(np.float64)
    if not np.isfinite(copy).all():
        raise ValueError(f"`{name}` must be finite")
    return copy


def check_shape(name: str, array: NDArray[Any], *shapes: tuple[int, ...]) -> None:
    for shape in shapes:
        if len(shape) == array.ndim and all(
            wanted in (-1, found) for wanted, found in zip(shape, array.shape, strict=True)
        ):
            return
    choices = " or ".join(str(shape).replace("-1", "N") for shape in shapes)
    raise ValueError(f"`{name}` must have the shape {choices}, not {array.shape}")


def number(name: str, value: ArrayLike) -> float:
    return float(floats(name, value, ()))


def count(name: str, value: ArrayLike) -> int:
    """A whole number from 1 that fits 32 bits."""
    result = number(name, value)
    if not (result.is_integer() and 1 <= result < 2**32):
        raise ValueError(f"`{name}` must be a whole number from 1, not {value!r}")
    return int(result)


def size_of(value: ArrayLike) -> tuple[int, int]:
    width, height = (count("size", side) for side in floats("size", value, (2,)).tolist())
    return width, height


def matrix(name: str, value: ArrayLike) -> Floats:
    """A 4×4 matrix, whose last row may have been left out."""
    rows = floats(name, value, (4, 4), (3, 4))
    return rows if len(rows) == 4 else np.vstack([rows, [0.0, 0.0, 0.0, 1.0]])


def read_only(array: Floats) -> Floats:
    """Locks a copy that a property returns, so that changing it in place fails and is not lost."""
    array.flags.writeable = False
    return array


def unit_range(name: str, array: NDArray[Any]) -> NDArray[np.float32]:
    """Colours from 0 to 1. Integers go up to 255, or in uint16 to 65,535."""
    kind = array.dtype.kind
    top = 1 if kind in "bf" else 65535 if (kind, array.dtype.itemsize) == ("u", 2) else 255
    # Resampling leaves floats a little outside their range.
    if array.size and not (array.min() >= -1e-3 and float(array.max()) <= top + 1e-3):
        raise ValueError(f"`{name}` of dtype {array.dtype} must be from 0 to {top}")
    return np.asarray(np.clip(array.astype(np.float32) / top, 0, 1), np.float32)


def floats_if_binary(array: NDArray[Any]) -> NDArray[Any]:
    """Colours such as (1, 0, 0) as floats. Only lists give signed integers that stay below 2."""
    return array.astype(np.float32) if array.dtype.kind == "i" and array.max() <= 1 else array


def rgba8(name: str, image: Any) -> Bytes:
    """A copy of a grey, RGB or RGBA array, or of a Pillow image, as H×W×4 bytes."""
    if hasattr(image, "convert") and not image.mode.startswith(("I", "F")):
        image = image.convert("RGBA")
    array = numbers(name, image)
    check_shape(name, array, (-1, -1), (-1, -1, 1), (-1, -1, 3), (-1, -1, 4))
    if array.size == 0:
        raise ValueError(f"`{name}` has no pixels")
    if array.dtype != np.uint8:
        array = np.rint(unit_range(name, array) * 255)
    array = np.atleast_3d(array)
    pixels = np.full((*array.shape[:2], 4), 255, np.uint8)
    pixels[..., : max(array.shape[2], 3)] = array
    return pixels


def linear_from_srgb(encoded: NDArray[np.float32]) -> NDArray[Any]:
    """The sRGB transfer function's inverse (IEC 61966-2-1)."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
