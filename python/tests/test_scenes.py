import copy
import pickle
import shutil

import numpy as np
import pytest
import trimesh
from conftest import ROOT, front, same_arrays, scene_of, square, translation
from PIL import Image

import triptych as tp

QUADRANTS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [255, 255, 255]]], np.uint8)
TEXELS = QUADRANTS.repeat(4, 0).repeat(4, 1)


def base_color(render, scene):
    return render(scene, front(), "base_color")["base_color"]


@pytest.mark.parametrize(
    "image",
    [
        TEXELS,
        TEXELS.tolist(),
        TEXELS / 255,
        TEXELS > 0,
        np.asfortranarray(TEXELS.astype(">u2") * 257),
        TEXELS[::-1, :, ::-1].copy()[::-1, :, ::-1],
        Image.fromarray(TEXELS).quantize(),
    ],
    ids=["uint8", "list", "float", "bool", "uint16", "strided", "palette"],
)
def test_a_texture_is_upright_in_any_form(render, image):
    scene = scene_of(square(material=tp.Material(base_color_texture=image)))
    assert np.allclose(base_color(render, scene), TEXELS / 255, atol=0.01)


@pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float16, np.longdouble, ">f4", object])
def test_a_mesh_takes_any_dtype_and_stride(render, dtype):
    vertices = np.array([[0, 2, 2, 0], [0, 0, 2, 2], [0, 0, 0, 0]], dtype).T
    faces = np.array([[0, 9, 1, 9, 2], [0, 9, 2, 9, 3]], dtype)[:, ::2]
    scene = tp.Scene()
    scene.add(tp.Mesh(vertices, faces), translation(-1, -1, 0))
    assert np.allclose(render(scene, front(), "depth")["depth"], 1)


def test_a_mesh_in_map_coordinates_keeps_its_detail(render):
    corner = np.array([6e6, 5e6, 0.0])
    mesh = tp.Mesh(corner + np.array([[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0]]), [[0, 1, 2]])
    assert np.allclose(scene_of(mesh).bounds - corner, [[0, 0, 0], [0.1, 0.1, 0]], atol=1e-7)


def test_a_trimesh_keeps_its_texture_its_colours_and_its_instances(render):
    quad = trimesh.Trimesh([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], [[0, 1, 2], [0, 2, 3]])
    uv = [[0, 0], [1, 0], [1, 1], [0, 1]]
    quad.visual = trimesh.visual.TextureVisuals(uv, image=Image.fromarray(TEXELS))
    assert np.allclose(base_color(render, scene_of(quad)), TEXELS / 255, atol=0.01)

    quad.visual = trimesh.visual.ColorVisuals(quad, face_colors=[[188, 0, 0], [0, 255, 0]])
    colors = base_color(render, scene_of(quad))
    assert np.allclose([colors[7, 7], colors[0, 0]], [[0.503, 0, 0], [0, 1, 0]], atol=0.005)

    pair = trimesh.Scene()
    pair.add_geometry(quad, geom_name="quad", transform=translation(-1, 0, -1))
    pair.graph.update("right", matrix=translation(1, 0, -1), geometry="quad")
    out = render(scene_of(pair), front(), ["instance", "object"])
    assert sorted(out["instance"][4, [1, 6]]) == [0, 1] and set(out["object"][4]) == {0}


def test_trimeshs_reading_of_a_gltf_looks_like_ours(render):
    path, camera = ROOT / "tests/cases/png-16-bit.gltf", tp.Camera(size=(48, 48))
    ours, theirs = (render(scene_of(each), camera) for each in (path, trimesh.load_scene(path)))
    assert ours["rgba"].std() > 10 and tp.diff(ours, theirs).same


def test_ids_follow_hiding_and_removal(render):
    scene, model = tp.Scene(), tp.Model(square())
    near, middle, far = (scene.add(model, translation(0, 0, -z)) for z in (0, 1, 2))
    near.visible = False
    assert render(scene, front(), "object")["object"][4, 4] == middle.id == 1
    scene.remove(middle)
    assert render(scene, front(), "object")["object"][4, 4] == far.id == 1
    assert scene.objects == (near, far)
    with pytest.raises(ValueError, match="removed"):
        middle.pose = np.eye(4)
    with pytest.raises(ValueError, match="read-only"):
        far.pose[0, 3] = 1


def test_a_material_belongs_to_one_object_and_keeps_the_models_texture(render):
    model = tp.Model(ROOT / "tests/cases/png-16-bit.gltf")
    plain, tinted, camera = scene_of(model), scene_of(model), tp.Camera(size=(16, 16))
    (each,) = tinted.objects
    each.material = each.material.replace(base_color=(1, 0.5, 0))
    before, after = (render(s, camera, "base_color")["base_color"] for s in (plain, tinted))
    assert before.std() > 0.05 and np.allclose(after, before * [1, 0.5, 0], atol=1e-6)


def test_a_directional_light_follows_lamberts_law(render):
    scene = scene_of(square(material=tp.Material(base_color=[0.5] * 3, roughness=1)))
    radiances = []
    for direction in [(0, 0, -1), (0, np.sqrt(3), -1)]:
        scene.lights = [tp.Light.directional(direction, np.pi)]
        radiances.append(render(scene, front(), "color", env="none")["color"][4, 4, 0])
    assert np.allclose(radiances, [0.5, 0.25], rtol=0.06)


@pytest.fixture
def slider(tmp_path):
    """A glTF whose square moves from z = 0 to z = -2 in two seconds."""

    def animate(buffers, tree):
        keys = np.array([0, 2, 0, 0, 0, 0, 0, -2], "f4")
        buffers["keys"], view = keys.tobytes(), len(buffers)
        common = {"bufferView": view, "componentType": 5126, "count": 2}
        first = len(tree["accessors"])
        tree["accessors"]["times"] = common | {"type": "SCALAR", "min": [0], "max": [2]}
        tree["accessors"]["moves"] = common | {"type": "VEC3", "byteOffset": 8}
        target = {"node": len(tree["nodes"]) - 1, "path": "translation"}
        samplers, channels = [{"input": first, "output": first + 1}], [{"sampler": 0}]
        channels[0]["target"] = target
        tree["animations"] = [{"name": "slide", "samplers": samplers, "channels": channels}]

    glb = trimesh.creation.box((9, 9, 1e-4)).export(file_type="glb", buffer_postprocessor=animate)
    (tmp_path / "slider.glb").write_bytes(glb)
    return tmp_path / "slider.glb"


def test_animation_poses_for_good_or_for_one_picture(render, slider):
    scene = tp.Scene.load(slider)
    assert scene.animations == {"slide": 2}

    def depth(scene, **settings):
        return render(scene, front(), "depth", **settings)["depth"][4, 4]

    assert np.allclose([depth(scene, time=1.5), depth(scene)], [2.5, 1], atol=1e-3)
    scene.animate(0.5, "slide")
    assert np.allclose([depth(scene), depth(pickle.loads(pickle.dumps(scene)))], 1.5, atol=1e-3)


def test_a_pickle_holds_the_whole_scene_without_its_files(render, tmp_path):
    for name in ("diffuse-alpha.obj", "diffuse-alpha.mtl", "diffuse-alpha.png"):
        shutil.copy(ROOT / "tests/reported" / name, tmp_path)
    scene = tp.Scene.load(tmp_path / "diffuse-alpha.obj")
    (first,) = scene.objects
    second = scene.add(first.model, translation(3, 0, 0))
    second.material = second.material.replace(base_color=(0, 1, 0))
    painted = tp.Material(base_color_texture=tmp_path / "diffuse-alpha.png", emissive=(0, 0, 0.2))
    scene.add(square(), translation(0, 3, 0), material=painted)
    scene.add(trimesh.creation.box()).visible = False
    scene.add(tp.Light.spot((0, 0, 5), (0, 0, -1), 9, angles=(10, 30)))
    camera = tp.Camera(size=(48, 48)).resolve(scene)
    for path in tmp_path.iterdir():
        path.unlink()

    moved, read, read_camera = pickle.loads(pickle.dumps((second, scene, camera)))
    out = render(scene, camera, ["rgba", "object"])
    assert read_camera == camera and same_arrays(render(read, camera, ["rgba", "object"]), out)
    assert moved == read.objects[1] and moved.model is read.objects[0].model
    assert pickle.loads(pickle.dumps(out)).camera == out.camera


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_edited_apart(duplicate):
    scene = scene_of(square())
    duplicate(scene).objects[0].pose = translation(5, 0, 0)
    assert scene.bounds[1, 0] == 1 and np.array_equal(scene.objects[0].pose, np.eye(4))


def test_a_failed_add_leaves_the_scene_as_it_was():
    scene = tp.Scene()
    with pytest.raises(ValueError, match="not invertible"):
        scene.add(square(), np.diag([1, 1, 0, 1]))
    assert scene.objects == ()


def test_points_and_lines_come_from_arrays_and_from_trimesh(render):
    ends, red = [[-0.5, 0.25, 0], [0.5, 0.25, 0]], np.uint8([[255, 0, 0]] * 2)
    path = trimesh.path.Path3D(
        [trimesh.path.entities.Line([0, 1])], ends, process=False, colors=red[:1]
    )
    expected = np.zeros((2, 8, 8), bool)
    expected[0, 2:4, [1, 2, 5, 6]] = expected[1, 2:4, 1:7] = True
    for keyword, sources, covered in [
        (
            "point_size",
            [tp.Mesh.points(ends, colors=(255, 0, 0)), trimesh.PointCloud(ends, red)],
            expected[0],
        ),
        (
            "line_width",
            [tp.Mesh.lines(ends, [[0, 1]], colors=red), path],
            expected[1],
        ),
    ]:
        for source in sources:
            scene = pickle.loads(pickle.dumps(scene_of(source)))
            out = render(scene, front(), "base_color", **{keyword: 2})
            assert np.allclose(out["base_color"], covered[..., None] * (1, 0, 0))
    with pytest.raises(ValueError, match="`edges` names vertex 2"):
        tp.Mesh.lines(ends, [[0, 2]])
