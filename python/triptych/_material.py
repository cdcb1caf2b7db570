"""Materials and textures."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import Bytes, StrPath
from ._files import Files

if TYPE_CHECKING:
    from ._model import Model

Image: TypeAlias = "Texture | StrPath | ArrayLike"

# A material's textures, each with whether it holds data and not sRGB colour.
TEXTURE_FIELDS = {
    "base_color_texture": False,
    "metallic_roughness_texture": True,
    "normal_texture": True,
    "occlusion_texture": True,
    "emissive_texture": False,
}


class Texture:
    """An 8-bit image, from a file, a Pillow image, or an H×W, H×W×3 or H×W×4 array.

    Its first row is at the top, where v is 0. Floats run from 0 to 1. It counts as sRGB where a
    material uses it for colour. Materials that are given one `Texture` share its memory.
    """

    def __init__(self, image: StrPath | ArrayLike) -> None:
        self._natives: dict[bool, _native.Texture] = {}
        self._source: Files | Bytes | tuple[Model, int]
        if isinstance(image, str | os.PathLike):
            self._natives[False] = _native.Texture.load(image, False)
            self._source = Files(Path(image))
        else:
            self._source = _arrays.rgba8("texture", image)

    @classmethod
    def _of_model(cls, model: Model, index: int) -> Self:
        texture = cls.__new__(cls)
        texture.__setstate__({"source": (model, index)})
        return texture

    def _native(self, is_linear: bool) -> _native.Texture:
        source = self._source
        if is_linear in self._natives:
            return self._natives[is_linear]
        if isinstance(source, tuple):
            native = source[0]._native.texture(source[1])
        elif isinstance(source, Files):
            with source.restored() as path:
                native = _native.Texture.load(path, is_linear)
        else:
            native = _native.Texture(source.shape[1::-1], source.tobytes(), is_linear)
        return self._natives.setdefault(is_linear, native)

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self._source}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._source, self._natives = state["source"], {}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Material:
    """glTF's metallic-roughness material, immutable. Each factor multiplies its texture.

    Colours are linear, from 0 to 1, and `emissive` may be more. A texture may be given as anything
    that `Texture` takes. A model's material keeps its samplers and layers through `replace`.
    """

    base_color: ArrayLike = (1.0, 1.0, 1.0, 1.0)
    metallic: float = 0.0
    roughness: float = 0.6
    emissive: ArrayLike = (0.0, 0.0, 0.0)
    base_color_texture: Image | None = None
    metallic_roughness_texture: Image | None = None
    normal_texture: Image | None = None
    occlusion_texture: Image | None = None
    emissive_texture: Image | None = None
    alpha_mode: Literal["opaque", "mask", "blend"] | None = None
    """If unset, it is "blend" where the alpha of `base_color` is below 1, and else "opaque"."""
    alpha_cutoff: float = 0.5
    double_sided: bool = True
    unlit: bool = False
    name: str = ""
    _origin: tuple[Model, int] | None = dataclasses.field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        color = _arrays.floats("base_color", self.base_color, (3,), (4,))
        fields: dict[str, Any] = {
            "base_color": (*color.tolist(), 1.0)[:4],
            "emissive": tuple(_arrays.floats("emissive", self.emissive, (3,)).tolist()),
            "double_sided": bool(self.double_sided),
            "unlit": bool(self.unlit),
        }
        for key in ("metallic", "roughness", "alpha_cutoff"):
            fields[key] = _arrays.number(key, getattr(self, key))
        for key in ("base_color", "metallic", "roughness"):
            if not 0 <= np.min(fields[key]) <= np.max(fields[key]) <= 1:
                raise ValueError(f"`{key}` must be from 0 to 1, not {fields[key]}")
        for key in TEXTURE_FIELDS:
            if not isinstance(image := getattr(self, key), Texture | None):
                fields[key] = Texture(image)
        self.__dict__.update(fields)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return dataclasses.replace(self, **changes)

    def _texture(self, key: str) -> _native.Texture | None:
        texture = getattr(self, key)
        return texture._native(TEXTURE_FIELDS[key]) if isinstance(texture, Texture) else None

    def _put(self, scene: _native.Scene, handle: _native.ObjectId, slots: list[int]) -> None:
        is_translucent = np.asarray(self.base_color)[3] < 1
        mode = self.alpha_mode or ("blend" if is_translucent else "opaque")
        textures = [self._texture(key) for key in TEXTURE_FIELDS]
        origin = (self._origin[0]._native, self._origin[1]) if self._origin else None
        scene.set_material(handle, slots, vars(self) | {"alpha_mode": mode}, textures, origin)
