"""Models: what the objects of scenes place."""

import os
from pathlib import Path
from typing import Any, Protocol, TypeAlias, TypedDict, Unpack

import numpy as np

from . import _arrays, _native, _trimesh
from ._arrays import Floats, StrPath
from ._files import Files
from ._material import TEXTURE_FIELDS, Material, Texture
from ._mesh import Mesh
from ._warnings import silenced


class Trimesh(Protocol):
    """A `trimesh.Trimesh` or a `trimesh.Scene`."""

    def apply_transform(self, matrix: Any, /) -> Any: ...


Source: TypeAlias = StrPath | Mesh | Trimesh


class LoadOptions(TypedDict, total=False):
    """How a model's file is loaded."""

    variant: str | int | None
    """The material variant, by name or index."""
    grid: int | None
    """Repeats the model on a square grid, with this many instances along each side."""
    z_up: bool
    """Whether +Z is up: for the grid, and an FBX, COLLADA or 3MF model keeps its axes."""


class Model:
    """A file, a `Mesh`, or a trimesh mesh or scene, ready to add to scenes.

    All objects of one model share its memory. `None` gives the built-in model.
    """

    def __init__(self, source: Source | None, **options: Unpack[LoadOptions]) -> None:
        self._source: Files | list[tuple[Mesh, list[Floats]]] | None = None
        self._options = options
        if source is None or isinstance(source, str | os.PathLike):
            self._native = self._load(source)
            if source is not None:
                self._source = Files(Path(source), _native.Model.references(source))
            return
        if options:
            raise TypeError(f"`{next(iter(options))}` is only for a model's file")
        if isinstance(source, Mesh):
            self._source = [(source, [np.eye(4)])]
        elif _trimesh.is_trimesh(source):
            self._source = _trimesh.meshes_of(source)
        else:
            raise TypeError(f"expected a path, a Mesh, or one of trimesh's, not {source!r:.40}")
        self._native = self._build()

    @property
    def bounds(self) -> Floats:
        """The minimum and maximum corners of the model's own bounding box, as 2×3."""
        scene = _native.Scene()
        scene.add(self._native, True)
        return np.array(scene.bounds())

    @property
    def materials(self) -> tuple[Material, ...]:
        """The material of each slot, as the model has it."""
        given, materials = self._given_materials(), []
        textures: dict[int, Texture] = {}
        for slot, (factors, indices) in enumerate(self._native.materials()):
            for key, index in zip(TEXTURE_FIELDS, indices, strict=True):
                if index is not None:
                    factors[key] = textures.setdefault(index, Texture._of_model(self, index))
            materials.append(given.get(slot) or Material(**factors, _origin=(self, slot)))
        return tuple(materials)

    def _lacks_uvs(self) -> bool:
        return isinstance(self._source, list) and not any(m._has_uvs for m, _ in self._source)

    def _given_materials(self) -> dict[int, Material]:
        """The materials that came with meshes, by slot."""
        meshes = self._source if isinstance(self._source, list) else []
        return {slot: mesh._material for slot, (mesh, _) in enumerate(meshes) if mesh._material}

    def _load(self, path: StrPath | None) -> _native.Model:
        _arrays.check_keywords(self._options, LoadOptions.__annotations__, "option for loading")
        variant, grid = self._options.get("variant"), self._options.get("grid")
        return _native.Model.load(
            path,
            None if variant is None else str(variant),
            None if grid is None else _arrays.count("grid", grid),
            bool(self._options.get("z_up")),
        )

    def _build(self) -> _native.Model:
        if isinstance(self._source, list):
            meshes = [mesh._fields(matrices) for mesh, matrices in self._source]
            return _native.Model.from_meshes(meshes)
        if self._source is None:
            return self._load(None)
        # The warnings were given when the file was first loaded.
        with silenced(), self._source.restored() as path:
            return self._load(path)

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self._source, "options": self._options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._source, self._options = state["source"], state["options"]
        self._native = self._build()

    def __deepcopy__(self, memo: object) -> "Model":
        return self
