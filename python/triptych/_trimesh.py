"""Converts trimesh's meshes, point clouds, paths and scenes, without importing trimesh."""

from typing import Any

import numpy as np

from . import _arrays
from ._arrays import Floats
from ._material import Material, Texture
from ._mesh import Mesh
from ._warnings import warn

# The grey that trimesh gives a material whose file names no colour.
_DEFAULT_DIFFUSE = (102, 102, 102, 255)


def is_trimesh(source: Any) -> bool:
    return any(cls.__module__.partition(".")[0] == "trimesh" for cls in type(source).__mro__)


def meshes_of(source: Any) -> list[tuple[Mesh, list[Floats]]]:
    """Each mesh of a `Trimesh` or a `Scene`, with the matrices of its instances."""
    geometry, placed = {"": source}, {"": [np.eye(4)]}
    if hasattr(source, "graph") and hasattr(source, "geometry"):
        geometry, placed = source.geometry, {}
        for node in source.graph.nodes_geometry:
            matrix, name = source.graph[node]
            placed.setdefault(name, []).append(_arrays.matrix(f"the matrix of {node}", matrix))
    converter, meshes = _Converter(), []
    for name, matrices in placed.items():
        if mesh := converter.convert(geometry[name]):
            meshes.append((mesh, matrices))
        elif len(placed) > 1:
            warn(f"{name} has no triangles, lines or points, and is left out")
    if not meshes:
        raise ValueError(f"{source!r} has no triangles, lines or points")
    return meshes


def _lines(path: Any) -> Mesh:
    """A `Path3D`, or a `Path2D` in the plane z = 0."""
    strips = [entity.discrete(path.vertices) for entity in path.entities]
    lengths = [len(strip) for strip in strips]
    vertices = np.pad(np.vstack(strips), ((0, 0), (0, 3 - path.vertices.shape[1])))
    starts = np.delete(np.arange(len(vertices)), np.cumsum(lengths) - 1)
    colors = None if path.colors is None else np.repeat(path.colors[:, :3], lengths, axis=0)
    return Mesh.lines(vertices, starts[:, None] + (0, 1), colors=colors)


class _Converter:
    def __init__(self) -> None:
        # Textures by the identity of their images, which the meshes keep alive.
        self.textures: dict[int, Texture] = {}

    def convert(self, geometry: Any) -> Mesh | None:
        if hasattr(geometry, "faces"):
            return self.mesh(geometry) if len(geometry.faces) else None
        if hasattr(geometry, "entities"):
            return _lines(geometry) if len(geometry.entities) else None
        if not len(getattr(geometry, "vertices", ())):
            return None
        return Mesh.points(
            geometry.vertices, colors=geometry.colors if len(geometry.colors) else None
        )

    def mesh(self, mesh: Any) -> Mesh:
        vertices, faces, visual = mesh.vertices, mesh.faces, mesh.visual
        # As in trimesh's own exports, normals count if they were loaded, set or used.
        normals = mesh.vertex_normals if "vertex_normals" in mesh._cache else None
        if visual.kind == "face":
            corners = np.ravel(faces)
            return Mesh(
                vertices[corners],
                np.arange(corners.size).reshape(-1, 3),
                normals=None if normals is None else normals[corners],
                colors=np.repeat(visual.face_colors, 3, axis=0),
            )
        if visual.kind != "texture":
            colors = visual.vertex_colors if visual.kind == "vertex" else None
            return Mesh(vertices, faces, normals=normals, colors=colors)
        # trimesh has v = 0 at a texture's bottom, and keeps glTF's linear vertex colours aside.
        uvs = None if visual.uv is None else np.asarray(visual.uv)[:, :2] * (1, -1) + (0, 1)
        colors = visual.vertex_attributes.get("color")
        colors = None if colors is None else _arrays.unit_range("color", np.asarray(colors))
        material = self.material(visual.material, has_uvs=uvs is not None)
        return Mesh(vertices, faces, normals=normals, colors=colors, uvs=uvs, material=material)

    def material(self, material: Any, has_uvs: bool) -> Material:
        def texture(name: str) -> Texture | None:
            image = getattr(material, name, None)
            if image is None or not has_uvs:
                return None
            if id(image) not in self.textures:
                self.textures[id(image)] = Texture(image)
            return self.textures[id(image)]

        def value(name: str, default: Any) -> Any:
            found = getattr(material, name, None)
            return default if found is None else found

        if hasattr(material, "materials"):
            warn("a MultiMaterial is drawn with its first material alone")
            return self.material(material.get(0), has_uvs)
        if not hasattr(material, "baseColorFactor"):
            image, diffuse = texture("image"), tuple(value("diffuse", _DEFAULT_DIFFUSE))
            is_tinted = image is None or diffuse != _DEFAULT_DIFFUSE
            color = np.divide(diffuse, 255) if is_tinted else np.ones(4)
            return Material(base_color=color, base_color_texture=image)
        # What a PBRMaterial leaves unset has glTF's default.
        return Material(
            name=value("name", ""),
            base_color=np.divide(value("baseColorFactor", (255,) * 4), 255),
            metallic=value("metallicFactor", 1.0),
            roughness=value("roughnessFactor", 1.0),
            emissive=value("emissiveFactor", (0.0,) * 3),
            base_color_texture=texture("baseColorTexture"),
            metallic_roughness_texture=texture("metallicRoughnessTexture"),
            normal_texture=texture("normalTexture"),
            occlusion_texture=texture("occlusionTexture"),
            emissive_texture=texture("emissiveTexture"),
            alpha_mode=value("alphaMode", "OPAQUE").lower(),
            alpha_cutoff=value("alphaCutoff", 0.5),
            double_sided=value("doubleSided", False),
        )
