"""Triangles, lines and points from arrays."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._arrays import Floats
from ._material import TEXTURE_FIELDS, Material
from ._warnings import warn

# A mesh that lies this many times its size from the origin is moved there, and placed back by its
# instances' matrices, which keep doubles.
_MAX_DISTANCE = 16.0
# The number of indices of each kind of element, in the order that the extension takes them.
_CORNERS = {"faces": 3, "edges": 2, "points": 1}


class Mesh:
    """Triangles with one material, or `Mesh.lines` or `Mesh.points`. The arrays are copied.

    Args:
        vertices: N×3 positions.
        faces: M×3 indices into them, counter-clockwise from the front.
        normals: N×3; without them, shading is flat.
        colors: N×3 or N×4, or one for all. Integers are sRGB from 0 to 255, and floats linear
            from 0 to 1. A list of zeros and ones counts as floats.
        uvs: N×2, with (0, 0) at the top left corner of a texture, as in glTF.
        material: by default a rough, white, double-sided plastic.
    """

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        material: Material | None = None,
    ) -> None:
        self._set(vertices, ("faces", faces), normals, colors, uvs, material)

    @classmethod
    def lines(
        cls, vertices: ArrayLike, edges: ArrayLike, *, colors: ArrayLike | None = None
    ) -> Self:
        """Unlit lines. `edges` are M×2 indices into the vertices."""
        mesh = cls.__new__(cls)
        mesh._set(vertices, ("edges", edges), None, colors, None, None)
        return mesh

    @classmethod
    def points(
        cls,
        vertices: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        colors: ArrayLike | None = None,
    ) -> Self:
        """A point cloud. With only colours it is unlit; with nothing, its normals are estimated."""
        mesh = cls.__new__(cls)
        mesh._set(vertices, ("points", None), normals, colors, None, None)
        return mesh

    def _set(
        self,
        vertices: ArrayLike,
        elements: tuple[str, ArrayLike | None],
        normals: ArrayLike | None,
        colors: ArrayLike | None,
        uvs: ArrayLike | None,
        material: Material | None,
    ) -> None:
        positions = _arrays.floats("vertices", vertices, (-1, 3))
        count, (self._kind, indices) = len(positions), elements
        if self._kind == "points":
            indices = np.arange(count)[:, None]
        self._indices = _indices(self._kind, indices, count)
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = positions.min(0), positions.max(0)
            centre = low / 2 + high / 2
            is_far = np.abs(centre).max() > _MAX_DISTANCE * (high - low).max()
            self._offset = centre if is_far else np.zeros(3)
            self._attributes = [
                np.asarray(values, np.float32)
                for values in (
                    positions - self._offset,
                    () if normals is None else _arrays.floats("normals", normals, (count, 3)),
                    () if colors is None else _linear_colors(colors, count),
                    () if uvs is None else _arrays.floats("uvs", uvs, (count, 2)),
                )
            ]
        if not isinstance(material, Material | None):
            raise TypeError(f"`material` must be a Material, not {material!r:.40}")
        if uvs is None and any(getattr(material, key, None) is not None for key in TEXTURE_FIELDS):
            raise ValueError("the material has a texture, so the mesh needs `uvs`")
        self._material, self._has_uvs = material, uvs is not None

    def _fields(
        self, matrices: list[Floats]
    ) -> tuple[list[bytes], _native.Texture | None, list[list[list[float]]]]:
        positions, *others = (values.tobytes() for values in self._attributes)
        offset = np.eye(4)
        offset[:3, 3] = self._offset
        normal_map = self._material._texture("normal_texture") if self._material else None
        rows = [(matrix @ offset).tolist() for matrix in matrices]
        indices = [self._indices.tobytes() if kind == self._kind else b"" for kind in _CORNERS]
        return [positions, *indices, *others], normal_map, rows

    def __repr__(self) -> str:
        return (
            f"<Mesh of {len(self._attributes[0])} vertices and {len(self._indices)} {self._kind}>"
        )


def _indices(kind: str, indices: Any, count: int) -> NDArray[np.uint32]:
    array = _arrays.numbers(kind, indices)
    if array.size == 0:
        raise ValueError(f"`{kind}` is empty")
    _arrays.check_shape(kind, array, (-1, _CORNERS[kind]))
    if array.dtype.kind == "f" and not (array == np.floor(array)).all():
        raise ValueError(f"`{kind}` must hold whole numbers")
    for index in (array.min().item(), array.max().item()):
        if not 0 <= index < count:
            raise ValueError(f"`{kind}` names vertex {index}, and there are {count} vertices")
    return array.astype(np.uint32)


def _linear_colors(colors: ArrayLike, count: int) -> NDArray[Any]:
    array = _arrays.numbers("colors", colors)
    _arrays.check_shape("colors", array, (count, 3), (count, 4), (3,), (4,))
    array = np.broadcast_to(array, (count, array.shape[-1]))
    array = _arrays.floats_if_binary(array)
    values = _arrays.unit_range("colors", array)
    if (values[:, 3:] < 1).any():
        warn("the alpha of vertex colours is left out; that of `base_color` blends a mesh")
    return values[:, :3] if array.dtype.kind == "f" else _arrays.linear_from_srgb(values[:, :3])
