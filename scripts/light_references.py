"""Writes the scenes `nested` and `lens` into tests/light, each with Mitsuba 3's picture of it.

    ./dev python scripts/light_references.py

Mitsuba is told the index of refraction on both sides of every surface. The glTF file has only each
material's own, so a renderer has to keep track of the volumes that a path is in.
"""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from path_benchmark import load_mitsuba
from views import Vector

FOLDER = Path(__file__).resolve().parent.parent / "tests/light"
SAMPLES = 4096


@dataclass
class Part:
    """A mesh that is Lambertian and may emit, or a dielectric if it has indices of refraction."""

    mesh: trimesh.Trimesh
    color: Vector = (1, 1, 1)
    emission: float = 0
    inner_and_outer_ior: tuple[float, float] | None = None

    def gltf_material(self) -> dict[str, Any]:
        pbr = {"baseColorFactor": [*self.color, 1], "metallicFactor": 0, "roughnessFactor": 0}
        extensions: dict[str, Any] = {
            "specular": {"specularFactor": 0},
            "emissive_strength": {"emissiveStrength": self.emission},
        }
        if self.inner_and_outer_ior:
            extensions = {
                "transmission": {"transmissionFactor": 1},
                "volume": {"thicknessFactor": 1},
                "ior": {"ior": self.inner_and_outer_ior[0]},
            }
        return {
            "pbrMetallicRoughness": pbr,
            "emissiveFactor": [float(self.emission > 0)] * 3,
            "extensions": {f"KHR_materials_{name}": value for name, value in extensions.items()},
        }

    def mitsuba_mesh(self, mi: Any) -> Any:
        bsdf: dict[str, Any] = {
            "type": "diffuse",
            "reflectance": {"type": "rgb", "value": self.color},
        }
        if self.inner_and_outer_ior:
            inner, outer = self.inner_and_outer_ior
            bsdf = {"type": "dielectric", "int_ior": inner, "ext_ior": outer}
        properties = mi.Properties()
        properties["bsdf"] = mi.load_dict(bsdf)
        if self.emission:
            radiance = {"type": "rgb", "value": self.emission}
            properties["emitter"] = mi.load_dict({"type": "area", "radiance": radiance})
        mesh = mi.Mesh("part", len(self.mesh.vertices), len(self.mesh.faces), properties)
        data = mi.traverse(mesh)
        data["vertex_positions"] = self.mesh.vertices.astype("f4").ravel()
        data["faces"] = self.mesh.faces.astype("u4").ravel()
        data.update()
        return mesh


def box(size: Vector, centre: Vector, angles: Vector = (0, 0, 0)) -> trimesh.Trimesh:
    matrices: Any = trimesh.transformations
    placement = matrices.compose_matrix(angles=angles, translate=centre)
    mesh: trimesh.Trimesh = trimesh.creation.box(size, placement)
    return mesh


def room() -> list[Part]:
    """A floor and a wall of coloured stripes, under a wide lamp."""
    colors = [(0.8, 0.1, 0.1), (0.8, 0.8, 0.8), (0.1, 0.2, 0.8), (0.05, 0.05, 0.05)]
    stripes = [Part(box((0.5, 3, 0.1), (i / 2 - 3, 1.5, -2)), colors[i % 4]) for i in range(13)]
    floor = Part(box((7, 0.1, 7), (0, -0.05, 0)), (0.5, 0.5, 0.4))
    return [*stripes, floor, Part(box((6, 0.1, 5), (0, 3.6, 1)), (0, 0, 0), emission=1.5)]


def nested() -> list[Part]:
    """Ice in water in a block of glass."""
    water = trimesh.creation.icosphere(2, radius=0.72).apply_translation((0, 0.9, 0))
    return [
        *room(),
        Part(box((1.6, 1.6, 1.6), (0, 0.9, 0), (0, 0.3, 0)), inner_and_outer_ior=(1.5, 1.0)),
        Part(water, inner_and_outer_ior=(1.33, 1.5)),
        Part(box((0.7, 0.7, 0.7), (0, 0.9, 0), (0.5, 0.7, 0)), inner_and_outer_ior=(1.31, 1.33)),
    ]


def lens() -> list[Part]:
    """Three posts: before the plane of focus, in it, and behind it."""
    posts = [(-0.25, 2.6, (0.9, 0.6, 0.1)), (0.1, 1.6, (0.1, 0.7, 0.2)), (0.9, 0, (0.9, 0.9, 0.9))]
    return [*room(), *(Part(box((0.2, 1.2, 0.2), (x, 0.6, z)), color) for x, z, color in posts)]


def glb(parts: list[Part]) -> bytes:
    binary = b""
    views: list[dict[str, int]] = []
    accessors = []
    for mesh in (part.mesh for part in parts):
        low, high = mesh.bounds.astype("f4").tolist()
        positions = {"componentType": 5126, "type": "VEC3", "min": low, "max": high}
        indices = {"componentType": 5125, "type": "SCALAR"}
        arrays = mesh.vertices.astype("f4"), mesh.faces.astype("u4").ravel()
        for array, accessor in zip(arrays, (positions, indices), strict=True):
            accessors.append({"bufferView": len(views), "count": len(array), **accessor})
            views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": array.nbytes})
            binary += array.tobytes()
    numbers, materials = range(len(parts)), [part.gltf_material() for part in parts]
    primitives = [
        {"attributes": {"POSITION": 2 * i}, "indices": 2 * i + 1, "material": i} for i in numbers
    ]
    document = {
        "asset": {"version": "2.0"},
        "extensionsUsed": sorted({name for each in materials for name in each["extensions"]}),
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": primitives}],
        "materials": materials,
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON")
    return header + text + struct.pack("<I4s", len(binary), b"BIN") + binary


def main() -> None:
    mi = load_mitsuba()
    look = mi.ScalarTransform4f().look_at([0, 1, 3.6], [0, 1, 0], [0, 1, 0])
    film = {"type": "hdrfilm", "width": 96, "height": 96, "rfilter": {"type": "box"}}
    thin_lens = {"type": "thinlens", "aperture_radius": 0.2, "focus_distance": 2.0}
    cases: list[tuple[str, list[Part], dict[str, Any]]] = [
        ("nested", nested(), {"type": "perspective"}),
        ("lens", lens(), thin_lens),
    ]
    for name, parts, sensor in cases:
        (FOLDER / f"{name}.glb").write_bytes(glb(parts))
        scene = {
            "type": "scene",
            "integrator": {"type": "path", "max_depth": -1, "rr_depth": 12},
            "sensor": {**sensor, "fov": 40, "to_world": look, "film": film},
        } | {f"part{index}": part.mitsuba_mesh(mi) for index, part in enumerate(parts)}
        picture = mi.render(mi.load_dict(scene), spp=SAMPLES)
        np.save(FOLDER / f"{name}.npy", np.array(picture, "f4"))


if __name__ == "__main__":
    main()
