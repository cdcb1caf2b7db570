import json

import numpy as np
import pytest
import trimesh
from conftest import python, same_arrays, scene_of, square

import triptych as tp

K = np.array([[130.0, 0, 71.3], [0, 85.0, 18.6], [0, 0, 1]])
EXTRINSICS = trimesh.transformations.euler_matrix(2.4, 0.4, 0.7) + np.outer(
    [-0.5, 0.6, 4, 0], [0, 0, 0, 1]
)


def test_opencvs_formula_takes_each_position_to_its_pixel(render):
    camera = tp.Camera.opencv(K, EXTRINSICS[:3], size=(96, 64))
    out = render(scene_of(trimesh.creation.icosphere()), camera, ["position", "depth"])
    rows, columns = np.nonzero(out["depth"])
    points = out["position"][rows, columns] @ EXTRINSICS[:3, :3].T + EXTRINSICS[:3, 3]
    pixels = (points / points[:, 2:]) @ K.T
    assert len(rows) > 1500
    assert np.abs(pixels[:, :2] - np.column_stack([columns, rows])).max() < 0.01
    assert np.allclose(points[:, 2], out["depth"][rows, columns], atol=1e-4)
    assert np.allclose(out.camera.K, K) and np.allclose(out.camera.world_to_camera, EXTRINSICS)


def test_a_speck_shows_only_within_a_hundredth_of_a_pixel_of_a_centre(render):
    """Rasterized coverage follows OpenCV's pixel centres too, and not only positions."""
    inverse = np.linalg.inv(EXTRINSICS)

    def speck(u, v):
        corners = np.array([[u - 0.008, v - 0.008, 1], [u + 0.016, v, 1], [u, v + 0.016, 1]])
        return 3 * corners @ np.linalg.inv(K).T @ inverse[:3, :3].T + inverse[:3, 3]

    vertices = np.vstack([speck(9, 50), speck(30.02, 20), speck(80, 5.02)])
    scene = scene_of(tp.Mesh(vertices, np.arange(9).reshape(3, 3)))
    depth = render(scene, tp.Camera.opencv(K, EXTRINSICS, (96, 64)), "depth")["depth"]
    assert np.argwhere(depth).tolist() == [[50, 9]]


def test_look_at_has_its_matrices_without_a_scene_even_far_away():
    camera = tp.Camera.look_at((4e6, 0, 5), (4e6, 0, 0), fov=90, size=(200, 100))
    assert np.allclose(camera.K, [[50, 0, 99.5], [0, 50, 49.5], [0, 0, 1]])
    assert np.allclose(camera.world_to_camera @ [4e6 + 1, 2, 0, 1], [1, -2, 5, 1])
    with pytest.raises(ValueError, match="resolve"):
        _ = tp.Camera(azimuth=10).pose


def test_a_new_size_keeps_the_view():
    camera = tp.Camera.opencv(K, EXTRINSICS, (96, 64)).replace(size=(48, 128))
    assert np.allclose(camera.K, [[65, 0, 35.4], [0, 170, 37.7], [0, 0, 1]])


def test_saved_views_give_the_same_arrays_and_the_commands_bytes(render, chair, tmp_path):
    scene, cameras = tp.Scene.load(chair), [tp.Camera(size=(40, 30)), tp.Camera(ortho=True)]
    outs = [render(scene, camera, ["rgba", "depth"], size=(40, 30)) for camera in cameras]
    tp.save_views(tmp_path / "v.json", [tp.View(outs[0].camera, "a.png"), outs[1].camera])
    assert json.loads((tmp_path / "v.json").read_text())["frames"][0]["cx"] == 20
    for view, out in zip(tp.load_views(tmp_path / "v.json"), outs, strict=True):
        assert same_arrays(render(scene, view.camera, ["rgba", "depth"]), out)
    flags = ("--views", "v.json", "--pipeline", "cpu", "-o", "{view}.png")
    python("-m", "triptych", "render", chair, *flags, cwd=tmp_path)
    outs[0].save(tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


def test_an_orbit_keeps_the_eyes_distance():
    cameras = tp.Camera(eye=(0, 3, 4), z_up=True).orbit(scene_of(square()), 10)
    eyes = np.array([camera.pose[:3, 3] for camera in cameras])
    assert np.allclose(np.linalg.norm(eyes, axis=1), 5)
    assert np.allclose(eyes[:, 2], np.linspace(4.5, -4.5, 10))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: tp.Camera.opencv(K.T, EXTRINSICS, (9, 9)), "transposed"),
        (lambda: tp.Camera.opencv(K + np.eye(3, k=1), EXTRINSICS, (9, 9)), "skew"),
        (lambda: tp.Camera.opencv(K, EXTRINSICS.T, (9, 9)), "rotation and a translation"),
        (lambda: tp.Camera.opencv(K, EXTRINSICS, (9.5, 9)), "whole number"),
        (lambda: tp.Camera(intrinsics=(9, 9, 4, 4)), "`size`"),
        (lambda: tp.Camera(pose=np.eye(4), eye=(1, 2, 3)), "`pose` cannot be used with `eye`"),
        (lambda: tp.Camera(fov=200), "`fov` 200"),
    ],
)
def test_a_bad_camera_is_refused_when_it_is_made(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_likely_mistakes_are_named():
    K, rigid = [[600, 0, 319.5], [0, 600, 239.5], [0, 0, 1]], np.eye(4)
    rigid[:3, 3] = 1, 2, 3
    for matrix, cause in [
        (rigid.T, "transposed"),
        (rigid @ np.diag([2, 2, 2, 1]), "scaled"),
        (rigid @ np.diag([1, 1, -1, 1]), "mirrors"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tp.Camera.opencv(K, matrix, (640, 480))
    with pytest.warns(tp.TriptychWarning, match="principal point"):
        tp.Camera.opencv(K, rigid, (64, 48))
    with pytest.warns(tp.TriptychWarning, match="radians"):
        tp.Camera(fov=np.pi / 3)
    with pytest.raises(TypeError, match="try `pose`"):
        tp.Camera(camera_to_world=rigid)
    with pytest.raises(AttributeError):
        tp.Camera().fov = 30


def test_help_lists_every_keyword():
    text = tp.Settings.__doc__ + tp.Camera.__doc__
    assert [key for key in tp.Settings.__annotations__ if key not in text] == []
