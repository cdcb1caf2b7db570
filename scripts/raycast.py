"""What a camera sees of a model, by trimesh's loader and Embree's ray caster.

An independent reference for `triptych render --aov depth,base-color`. It honours node transforms,
single-sided materials and alpha masks. It knows nothing of skins, morph targets, sparse accessors,
texture transforms, sampler wrap modes other than repeat, or compressed geometry. Base colour is for
glTF only, from mip 0, without vertex colours.

    ./dev python scripts/raycast.py model.glb --eye 0,1,4 --target 0,1,0 --against depth.npy
"""

from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from embreex import mesh_construction, rtcore_scene
from numpy.typing import NDArray

from views import Camera, Floats, add_camera_flags, camera_of, new_parser

# A ray that passes through a surface starts again this far behind it, in radii of the model.
RAY_OFFSET = 2e-6
MAX_LAYERS = 64


def bilinear(image: Floats, uv: Floats) -> Floats:
    """Repeat-wrapped lookup; trimesh keeps v = 0 at the image's bottom row."""
    h, w = image.shape[:2]
    x, y = uv[:, 0] * w - 0.5, (1 - uv[:, 1]) * h - 0.5
    x0, y0 = np.floor(x).astype(int), np.floor(y).astype(int)
    fx, fy = (x - x0)[:, None], (y - y0)[:, None]
    rows = [image[r % h, x0 % w] * (1 - fx) + image[r % h, (x0 + 1) % w] * fx for r in (y0, y0 + 1)]
    result: Floats = rows[0] * (1 - fy) + rows[1] * fy
    return result


def placed_meshes(path: str | Path) -> list[trimesh.Trimesh]:
    """The model's meshes in world space, with their vertices as the file has them."""
    placed = trimesh.load_scene(path, process=False).dump()
    return [mesh for mesh in placed if isinstance(mesh, trimesh.Trimesh)]


class Surface:
    """One mesh instance and the parts of its material that decide what is seen."""

    def __init__(self, mesh: trimesh.Trimesh, is_gltf: bool):
        material = getattr(mesh.visual, "material", None)
        self.mesh = mesh
        self.double_sided = not is_gltf or bool(getattr(material, "doubleSided", False))
        self.masked = getattr(material, "alphaMode", None) == "MASK"
        cutoff = getattr(material, "alphaCutoff", None)
        self.cutoff = 0.5 if cutoff is None else cutoff
        factor = getattr(material, "baseColorFactor", None)
        self.factor: Floats = np.ones(4) if factor is None else np.asarray(factor) / 255
        self.uv = getattr(mesh.visual, "uv", None)
        self.texture = getattr(material, "baseColorTexture", None)

    def base_color(self, faces: NDArray[np.integer[Any]], barycentrics: Floats) -> Floats:
        if self.texture is None or self.uv is None:
            return np.tile(self.factor, (len(faces), 1))
        texels = np.asarray(self.texture.convert("RGBA"), np.float32) / 255
        rgb = texels[..., :3]
        texels[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        uv = np.einsum("nk,nkd->nd", barycentrics, self.uv[self.mesh.faces[faces]])
        return bilinear(texels, uv) * self.factor


class Model:
    def __init__(self, path: str | Path):
        is_gltf = str(path).lower().endswith((".gltf", ".glb"))
        meshes = [mesh for mesh in placed_meshes(path) if len(mesh.faces)]
        self.surfaces = [Surface(m, is_gltf) for m in meshes]
        corners = np.concatenate([m.bounds for m in meshes])
        self.centre: Floats = (corners.min(0) + corners.max(0)) / 2
        self.extent: Floats = np.ptp(corners, axis=0)
        self.radius = float(np.linalg.norm(self.extent) / 2)
        self.embree = rtcore_scene.EmbreeScene()
        for m in meshes:
            vertices = ((m.vertices - self.centre) / self.radius).astype(np.float32)
            mesh_construction.TriangleMesh(self.embree, vertices, m.faces.astype(np.int32))

    def cast(self, camera: Camera) -> tuple[Floats, Floats]:
        """Returns view-space depth (0 where nothing is hit) and linear base colour."""
        rays = camera.rays()
        eye = (np.asarray(camera.eye) - self.centre) / self.radius
        depth, color = np.zeros(len(rays)), np.zeros((len(rays), 3))
        active = np.arange(len(rays))
        for _ in range(MAX_LAYERS):
            origins = (eye + rays[active] * depth[active, None]).astype(np.float32)
            hits = self.embree.run(origins, rays[active].astype(np.float32), output=1)
            found = hits["geomID"] >= 0
            depth[active] = np.where(found, depth[active] + hits["tfar"], 0)
            passes_through = np.zeros(len(active), bool)
            for index in np.unique(hits["geomID"][found]):
                surface, at = self.surfaces[index], hits["geomID"] == index
                u, v, faces = hits["u"][at], hits["v"][at], hits["primID"][at]
                rgba = surface.base_color(faces, np.stack([1 - u - v, u, v], axis=1))
                back = np.einsum("nd,nd->n", surface.mesh.face_normals[faces], rays[active[at]]) > 0
                cut_out = surface.masked & (rgba[:, 3] < surface.cutoff)
                hidden = (back & (not surface.double_sided)) | cut_out
                passes_through[at] = hidden
                color[active[at]] = np.where(hidden[:, None], 0, rgba[:, :3])
            active = active[passes_through]
            if not len(active):
                break
            depth[active] += RAY_OFFSET
        shape = (camera.height, camera.width)
        return (
            (depth * self.radius).reshape(shape).astype(np.float32),
            color.reshape(*shape, 3).astype(np.float32),
        )


def depth_agreement(depth: Floats, reference: Floats) -> float:
    """Of the pixels that either image covers, the fraction whose depths agree within 0.1 %."""
    covered = (depth > 0) | (reference > 0)
    agree = np.abs(depth - reference) <= 1e-3 * reference
    return float(agree[covered].mean()) if covered.any() else 0.0


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("model")
    add_camera_flags(parser, default_size="640x360")
    parser.add_argument("--depth", help="write the depth to this .npy file")
    parser.add_argument("--base-color", help="write the linear base colour to this .npy file")
    parser.add_argument("--against", help="print how well this depth .npy file agrees")
    args = parser.parse_args()
    depth, color = Model(args.model).cast(camera_of(args))
    for path, image in ((args.depth, depth), (args.base_color, color)):
        if path:
            np.save(path, image)
    if args.against:
        print(f"{depth_agreement(np.load(args.against), depth):.4%} of covered pixels agree")


if __name__ == "__main__":
    main()
