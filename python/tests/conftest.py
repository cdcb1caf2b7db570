import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

import triptych as tp

ROOT = Path(__file__).resolve().parents[2]


def translation(x, y, z):
    return trimesh.transformations.translation_matrix([x, y, z])


def square(**options):
    """A square from -1 to 1 that faces +Z."""
    vertices = [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]
    uvs = [[0, 1], [1, 1], [1, 0], [0, 0]]
    return tp.Mesh(vertices, [[0, 1, 2], [0, 2, 3]], uvs=uvs, **options)


def front(size=8):
    """The camera whose picture `square` just fills."""
    return tp.Camera.look_at((0, 0, 1), (0, 0, 0), fov=90, size=(size, size))


def scene_of(*sources):
    scene = tp.Scene()
    for source in sources:
        scene.add(source)
    return scene


def same_arrays(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def render():
    """Renders on the CPU, whatever the machine has."""
    with tp.Renderer() as renderer:
        yield lambda *args, **settings: renderer.render(*args, pipeline="cpu", **settings)


@pytest.fixture
def chair(tmp_path):
    mesh = trimesh.creation.box((1, 2, 0.5))
    mesh.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(metallicFactor=0.0)
    )
    mesh.export(tmp_path / "chair.glb")
    return tmp_path / "chair.glb"
