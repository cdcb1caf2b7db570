"""Gaussian splats in each format, against the formulas of Kerbl et al. (2023) in NumPy."""

import base64
import gzip
import json
import math
import struct
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from conftest import python, scene_of, square, translation

import triptych as tp

SIZE = (96, 64)
K = np.array([[90.0, 0, 45.3], [0, 80.0, 33.1], [0, 0, 1]])
EXTRINSICS = translation(0.1, 0, 3) @ trimesh.transformations.euler_matrix(0.4, 0.9, 0.2)
CAMERA = tp.Camera.opencv(K, EXTRINSICS, SIZE)


def random_splats(degree, count=300):
    random = np.random.default_rng(degree)
    rotations = random.normal(size=(count, 4))
    return SimpleNamespace(
        positions=random.uniform(-1, 1, (count, 3)),
        scales=np.exp(random.uniform(-6, -1.3, (count, 3))),
        rotations=rotations / np.linalg.norm(rotations, axis=1, keepdims=True),  # w, x, y, z
        opacities=random.uniform(0.02, 0.999, count),
        sh=np.hstack(
            [
                random.uniform(-1.5, 1.5, (count, 1, 3)),
                random.uniform(-0.3, 0.3, (count, degree * (degree + 2), 3)),
            ]
        ),
    )


def harmonic(degree, order, direction):
    """A real spherical harmonic with the Condon-Shortley phase, from Legendre's polynomials."""
    (x, y, z), m = direction, abs(order)
    legendre = np.polynomial.Legendre.basis(degree).deriv(m)(z) * (-1) ** m
    ratio = math.factorial(degree - m) / math.factorial(degree + m)
    turn = complex(x, y) ** m * (np.sqrt(2) if m else 1)
    norm = np.sqrt((2 * degree + 1) / (4 * np.pi) * ratio)
    return norm * legendre * (turn.imag if order < 0 else turn.real)


def reference(splats, pose=None, surface_depth=np.inf):
    """The blended colour, the transmittance, and the splat at which that falls below a half."""
    view = EXTRINSICS if pose is None else EXTRINSICS @ pose
    points, eye = trimesh.transform_points(splats.positions, view), np.linalg.inv(view)[:3, 3]
    pixels = np.stack(np.meshgrid(*map(np.arange, SIZE)), -1)
    color, transmittance = np.zeros((*SIZE[::-1], 3)), np.ones(SIZE[::-1])
    median = np.full(SIZE[::-1], -1)
    orders = [(degree, m) for degree in range(4) for m in range(-degree, degree + 1)]
    for index in np.argsort(points[:, 2]):
        (x, y, z), (fx, fy) = points[index], np.diag(K)[:2]
        rotation = trimesh.transformations.quaternion_matrix(splats.rotations[index])[:3, :3]
        jacobian = np.array([[fx / z, 0, -fx * x / z**2], [0, fy / z, -fy * y / z**2]])
        axes = jacobian @ view[:3, :3] @ rotation @ np.diag(splats.scales[index])
        conic, offsets = (
            np.linalg.inv(axes @ axes.T + 0.3 * np.eye(2)),
            pixels - K[:2] @ (x, y, z) / z,
        )
        power = -0.5 * np.einsum("hwi,ij,hwj->hw", offsets, conic, offsets)
        alpha = np.minimum(0.99, splats.opacities[index] * np.exp(power))
        alpha *= (alpha >= 1 / 255) & (z < surface_depth)
        direction = trimesh.unitize(splats.positions[index] - eye)
        basis = [harmonic(*order, direction) for order in orders[: splats.sh.shape[1]]]
        color += (transmittance * alpha)[..., None] * np.maximum(basis @ splats.sh[index] + 0.5, 0)
        transmittance *= 1 - alpha
        median[(median < 0) & (transmittance < 0.5)] = index
    return color, transmittance[..., None], median


def psnr(out, expected):
    return -10 * np.log10(np.mean((out["rgba"][..., :3] / 255 - np.clip(expected, 0, 1)) ** 2))


def ply_of(**elements):
    header, types = (
        "ply\nformat binary_little_endian 1.0\n",
        {"f": "float", "I": "uint", "B": "uchar"},
    )
    for element, (names, values) in elements.items():
        header += f"element {element} {len(values)}\n"
        header += "".join(f"property {types[values.dtype.char]} {name}\n" for name in names)
    return f"{header}end_header\n".encode() + b"".join(v.tobytes() for _, v in elements.values())


def rest_of(splats):
    values = splats.sh[:, 1:].transpose(0, 2, 1).reshape(len(splats.sh), -1)
    return [f"f_rest_{index}" for index in range(values.shape[1])], values


def as_ply(s):
    rest, values = rest_of(s)
    names = "x y z f_dc_0 f_dc_1 f_dc_2 opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3"
    logits = np.log(s.opacities / (1 - s.opacities))
    columns = np.column_stack(
        [s.positions, s.sh[:, 0], logits, np.log(s.scales), 3 * s.rotations, values]
    )
    return ply_of(vertex=(names.split() + rest, columns.astype("f")))


def levels(values, top=255):
    return np.clip(np.rint(values * top), 0, top).astype(np.uint32)


def smallest_three(quaternions):
    largest = np.abs(quaternions).argmax(1)
    rows = [np.delete(q * np.sign(q[i]), i) for q, i in zip(quaternions, largest, strict=True)]
    return largest.astype(np.uint32) << 30, np.array(rows) * np.sqrt(2)


def as_compressed_ply(s):
    chunks, words = [], []
    for values, bits in [
        (s.positions, (11, 10, 11)),
        (np.log(s.scales), (11, 10, 11)),
        (0.5 + 0.2820948 * s.sh[:, 0], (8, 8, 8)),
    ]:
        ranges = np.array([[part.min(0), part.max(0)] for part in np.split(values, [256])])
        low, high = np.repeat(ranges, 256, 0)[: len(values)].transpose(1, 0, 2)
        a, b, c = levels((values - low) / (high - low), 2 ** np.array(bits) - 1).T
        chunks.append(ranges.reshape(-1, 6))
        words.append((a << bits[1] | b) << bits[2] | c)
    words[2] = words[2] << 8 | levels(s.opacities)
    largest, others = smallest_three(s.rotations)
    words.append(largest | levels(others / 2 + 0.5, 1023) @ np.uint32([1 << 20, 1 << 10, 1]))
    triples = ["x y z", "scale_x scale_y scale_z", "r g b"]
    names = [
        f"{end}_{name}" for triple in triples for end in ("min", "max") for name in triple.split()
    ]
    rest, values = rest_of(s)
    return ply_of(
        chunk=(names, np.hstack(chunks).astype("f")),
        vertex=(
            [f"packed_{name}" for name in ("position", "scale", "color", "rotation")],
            np.column_stack(words).astype("I"),
        ),
        sh=(rest, ((values / 8 + 0.5) * 256).astype("B")),
    )


def as_splat(s):
    colors = np.column_stack([0.5 + 0.2820948 * s.sh[:, 0], s.opacities])
    tail = np.hstack([levels(colors), levels((s.rotations * 128 + 128) / 255)]).astype("B")
    return np.hstack([np.hstack([s.positions, s.scales]).astype("f").view("B"), tail]).tobytes()


def as_spz(s, version=3):
    fixed = np.rint(s.positions * 4096).astype("<i4").view("B").reshape(-1, 4)[:, :3]
    xyzw = np.roll(s.rotations, -1, 1)
    largest, others = smallest_three(xyzw)
    fields = levels(np.abs(others), 511) | np.uint32(512) * (others < 0)
    rotations = (largest | fields @ np.uint32([1 << 20, 1 << 10, 1])).astype("<u4").view("B")
    if version == 2:
        rotations = levels(xyzw[:, :3] * np.sign(xyzw[:, 3:]) / 2 + 0.5)
    streams = [
        fixed,
        levels(s.opacities),
        levels(0.15 * s.sh[:, 0] + 0.5),
        levels((np.log(s.scales) + 10) * 16 / 255),
        rotations,
        levels((s.sh[:, 1:] + 1) * 128 / 255),
    ]
    header = struct.pack(
        "<4sIIBBBB", b"NGSP", version, len(s.sh), math.isqrt(s.sh.shape[1]) - 1, 12, 0, 0
    )
    return gzip.compress(header + b"".join(stream.astype("B").tobytes() for stream in streams))


def as_gltf(s):
    name = "KHR_gaussian_splatting"
    arrays = {
        "POSITION": s.positions,
        f"{name}:ROTATION": np.roll(s.rotations, -1, 1),
        f"{name}:SCALE": s.scales,
        f"{name}:OPACITY": s.opacities[:, None],
    }
    for index in range(s.sh.shape[1]):
        degree = math.isqrt(index)
        arrays[f"{name}:SH_DEGREE_{degree}_COEF_{index - degree**2}"] = s.sh[:, index]
    extension = {name: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"}}
    primitive = {
        "mode": 0,
        "attributes": {key: i for i, key in enumerate(arrays)},
        "extensions": extension,
    }
    document = dict(
        asset={"version": "2.0"},
        extensionsUsed=[name],
        scenes=[{"nodes": [0]}],
        nodes=[{"mesh": 0}],
        meshes=[{"primitives": [primitive]}],
        buffers=[],
        bufferViews=[],
        accessors=[],
    )
    for index, array in enumerate(arrays.values()):
        data, kind = (
            array.astype("f").tobytes(),
            {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[array.shape[1]],
        )
        uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
        document["buffers"].append({"uri": uri, "byteLength": len(data)})
        document["bufferViews"].append({"buffer": index, "byteLength": len(data)})
        document["accessors"].append(
            {"bufferView": index, "componentType": 5126, "count": len(array), "type": kind}
        )
    return json.dumps(document).encode()


@pytest.fixture(scope="module")
def renderer():
    with tp.Renderer() as renderer:
        yield renderer


@pytest.mark.parametrize("pipeline", ["cpu", "compute"])
@pytest.mark.parametrize("degree", range(4))
def test_splats_match_the_papers_formulas(renderer, tmp_path, pipeline, degree):
    splats = random_splats(degree)
    (tmp_path / "a.ply").write_bytes(as_ply(splats))
    scene, outputs = tp.Scene.load(tmp_path / "a.ply"), ["rgba", "triangle", "depth"]
    out = renderer.render(scene, CAMERA, outputs, pipeline=pipeline, background="#336699")
    color, transmittance, median = reference(splats)
    print(pipeline, degree, decibels := psnr(out, color + transmittance * (0.2, 0.4, 0.6)))
    assert decibels > 50 and np.mean(out["triangle"] == median) > 0.995
    depths = trimesh.transform_points(splats.positions, EXTRINSICS)[out["triangle"], 2]
    assert np.allclose(out["depth"], depths * (out["triangle"] >= 0), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "encode", "degree"),
    [
        ("a.compressed.ply", as_compressed_ply, 3),
        ("a.splat", as_splat, 0),
        ("a.spz", as_spz, 3),
        ("old.spz", lambda s: as_spz(s, 2), 1),
        ("a.gltf", as_gltf, 3),
    ],
)
def test_each_format_gives_the_same_picture(render, tmp_path, name, encode, degree):
    splats = random_splats(degree)
    # SPZ keeps scales to a sixteenth in the logarithm.
    splats.scales = np.exp(np.rint(np.log(splats.scales) * 16) / 16)
    (tmp_path / name).write_bytes(encode(splats))
    assert (
        psnr(
            render(tp.Scene.load(tmp_path / name), CAMERA, background="black"), reference(splats)[0]
        )
        > 40
    )


@pytest.mark.parametrize("pipeline", ["cpu", "compute", "vertex", "query"])
def test_posed_splats_and_a_mesh_hide_each_other(renderer, tmp_path, pipeline):
    splats, pose = (
        random_splats(2),
        trimesh.transformations.euler_matrix(1, 2, 3) @ np.diag([0.8, 0.8, 0.8, 1]),
    )
    (tmp_path / "a.ply").write_bytes(as_ply(splats))
    scene = scene_of(square())
    scene.objects[0].pose = (
        np.linalg.inv(EXTRINSICS) @ translation(0, 0, 3) @ np.diag([0.6, 3, 1, 1])
    )
    settings = dict(pipeline=pipeline, samples=1, background="black")
    under = renderer.render(scene, CAMERA, ["rgba", "depth"], **settings)
    scene.add(tmp_path / "a.ply", pose)
    color, transmittance, _ = reference(
        splats, pose, np.where(under["depth"] > 0, under["depth"], np.inf)
    )
    out = renderer.render(scene, CAMERA, **settings)
    assert psnr(out, color + transmittance * under["rgba"][..., :3] / 255) > 48


def test_the_command_compares_splats_and_draws_their_own_views(tmp_path):
    splats = random_splats(3)
    (tmp_path / "a.ply").write_bytes(as_ply(splats))
    tp.save_views(tmp_path / "views.json", [CAMERA])
    python(*["-m", "triptych", "compare", "a.ply", "--size", "48x32"], cwd=tmp_path)
    line = "-m triptych render a.ply --views views.json --pipeline cpu --background black -o a.npy"
    python(*line.split(), cwd=tmp_path)
    expected = reference(splats)[0]
    linear = np.where(expected < 0.04045, expected / 12.92, ((expected + 0.055) / 1.055) ** 2.4)
    assert np.abs(np.load(tmp_path / "a.npy")[..., :3] - linear).mean() < 1e-3
