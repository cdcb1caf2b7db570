"""Triangle meshes from arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._arrays import Floats
from ._material import TEXTURE_FIELDS, Material
from ._warnings import warn

# A mesh that lies this many times its size from the origin is moved there, and placed back by its
# instances' matrices, which keep doubles.
_MAX_DISTANCE = 16.0


class Mesh:
    """Triangles with one material. The arrays are copied.

    Args:
        vertices: N×3 positions.
        faces: M×3 indices into them, counter-clockwise from the front.
        normals: N×3; without them, shading is flat.
        colors: N×3 or N×4. Integers are sRGB from 0 to 255, and floats linear from 0 to 1.
            A list of zeros and ones counts as floats.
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
        positions = _arrays.floats("vertices", vertices, (-1, 3))
        count = len(positions)
        self._faces = _indices(faces, count)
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
        return [positions, self._faces.tobytes(), *others], normal_map, rows

    def __repr__(self) -> str:
        return f"<Mesh of {len(self._attributes[0])} vertices and {len(self._faces)} faces>"


def _indices(faces: ArrayLike, count: int) -> NDArray[np.uint32]:
    array = _arrays.numbers("faces", faces)
    if array.size == 0:
        raise ValueError("`faces` is empty")
    _arrays.check_shape("faces", array, (-1, 3))
    if array.dtype.kind == "f" and not (array == np.floor(array)).all():
        raise ValueError("`faces` must hold whole numbers")
    for index in (array.min().item(), array.max().item()):
        if not 0 <= index < count:
            raise ValueError(f"`faces` names vertex {index}, and there are {count} vertices")
    return array.astype(np.uint32)


def _linear_colors(colors: ArrayLike, count: int) -> NDArray[Any]:
    array = _arrays.numbers("colors", colors)
    _arrays.check_shape("colors", array, (count, 3), (count, 4))
    array = _arrays.floats_if_binary(array)
    values = _arrays.unit_range("colors", array)
    if (values[:, 3:] < 1).any():
        warn("the alpha of vertex colours is left out; that of `base_color` blends a mesh")
    return values[:, :3] if array.dtype.kind == "f" else _arrays.linear_from_srgb(values[:, :3])
