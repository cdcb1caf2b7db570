import io
import re

import numpy as np
import pytest
from conftest import ROOT, front, python, scene_of, square
from PIL import Image

import triptych as tp


def test_outputs_are_writable_arrays_of_the_stated_types(render):
    names = ["rgba", "color", "depth", "object", "camera-normal", "camera_normal"]
    out = render(scene_of(square()), front(), names, size=(6, 4))
    assert [(array.dtype.name, array.shape) for array in out.values()] == [
        ("uint8", (4, 6, 4)),
        ("float32", (4, 6, 4)),
        ("float32", (4, 6)),
        ("int32", (4, 6)),
        ("float32", (4, 6, 3)),
        ("float32", (4, 6, 3)),
    ]
    assert all(array.flags.writeable and array.flags.aligned for array in out.values())
    assert np.array_equal(Image.open(io.BytesIO(out._repr_png_())), out["rgba"][..., :3])


def test_every_picture_flag_of_the_command_is_a_keyword():
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", python("-m", "triptych", "render", "-h"), re.M)
    # These have the counterparts that docs/python.md names, or concern only the command.
    others = """output aov depth_scale write_views views turntable orbit fps frames no_cull pass set
        camera camera_to_world variant grid device disable validate capture threads json strict
        help"""
    keywords = {flag.replace("-", "_") for flag in flags} - set(others.split())
    assert len(keywords) > 30 and keywords <= tp.Settings.__annotations__.keys()


def test_keywords_give_the_picture_that_flags_do(render, chair, tmp_path):
    settings = dict(
        azimuth=70, margin=10, lighting="path", samples=2, seed=3, bounces=2, clamp=5,
        denoiser="atrous", env_rotation=40, env_intensity=0.5, background="env", aperture=0.1,
        focus=3, tonemap="agx", exposure="auto", anisotropy=2,
    )  # fmt: skip
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    flags += ["--size=32x24", "--sun=10,40", "--ground", "--pipeline=cpu", "-o", tmp_path / "a.png"]
    python("-m", "triptych", "render", chair, *flags)
    out = render(tp.Scene.load(chair), size=(32, 24), sun=(10, 40), ground=True, **settings)
    assert np.array_equal(out["rgba"][..., :3], Image.open(tmp_path / "a.png"))


def test_a_background_is_a_colour_an_array_or_an_upright_photo(render, tmp_path):
    photo, exif = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(photo)).save(tmp_path / "photo.png", exif=exif)
    camera = front().replace(fov=150)
    for background, corner in [
        ("teal", [0, 128, 128]),
        ((1.0, 0.0, 0.2), [255, 0, 51]),
        (photo, photo[0, 7]),
        (str(tmp_path / "photo.png"), photo[0, 7]),
    ]:
        out = render(scene_of(square()), camera, background=background)
        assert out["rgba"][0, 7].tolist() == [*corner, 255]


def test_vulkan_draws_the_cpus_picture_and_runs_passes(render):
    scene, fog = scene_of(square()), tp.Pass(ROOT / "tests/passes/fog.glsl", density=0)
    with tp.Renderer(validate=True) as renderer:
        out = renderer.render(scene, front(), passes=[fog])
        assert out.pipeline == "compute" and tp.diff(out, render(scene, front())).same
        assert not tp.diff(
            out, renderer.render(scene, front(), passes=[fog.replace(density=1)])
        ).same
    assert any(device["name"] == out.device for device in tp.devices())


def test_files_and_differences(render, tmp_path):
    out = render(scene_of(square()), front(32).replace(fov=120), ["rgba", "depth"])
    for folder in "ab":
        out.save(tmp_path / folder / "color.png")
        out.save(tmp_path / folder / "depth.png", "depth", depth_scale=1000)
    assert np.unique(Image.open(tmp_path / "a/depth.png")).tolist() == [0, 1000]
    assert tp.diff(out["depth"], tmp_path / "a/depth.png").same

    out["rgba"][8:24, 8:24, 0] //= 2
    difference = tp.diff(tmp_path / "a/color.png", out)
    assert (difference.same, difference.differing_pixels) == (False, 256)
    assert tp.diff(tmp_path / "a/color.png", out, max_differing=25).same
    with pytest.raises(TypeError, match="same"):
        assert difference
    out.save(tmp_path / "b/color.png")
    files = tp.diff_folders(tmp_path / "a", tmp_path / "b", report=tmp_path)
    assert [each.same for each in files.values()] == [False, True]
    assert (tmp_path / "index.html").exists()

    tp.save_animation(tmp_path / "a.gif", [out, out["rgba"][::-1, :, :3] // 2], fps=5)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.n_frames, gif.info["duration"], gif.info["loop"]) == (2, 200, 0)


def test_a_warning_is_pythons_and_names_the_callers_line():
    with pytest.warns(tp.TriptychWarning, match="the picture is blank") as caught:
        tp.Renderer().render(scene_of(square()), front().replace(target=(0, 0, 2)))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("settings", "kind", "cause"),
    [
        ({"sample": 1}, TypeError, "try `samples`"),
        ({"samples": "1"}, TypeError, "`samples`"),
        ({"samples": -1}, ValueError, "`samples` -1"),
        ({"samples": 0}, ValueError, "`samples` 0: it must be from 1"),
        ({"lighting": "soft"}, ValueError, "`lighting`.* none of direct"),
        ({"outputs": ["rgb"]}, ValueError, "`outputs`.*rgba"),
        ({"env": "missing.hdr"}, FileNotFoundError, "missing.hdr"),
        ({"env": __file__}, ValueError, "test_rendering.py"),
    ],
)
def test_errors_have_fitting_types_and_name_the_keyword(render, settings, kind, cause):
    with pytest.raises(kind, match=cause):
        render(scene_of(square()), front(), **settings)


def test_a_device_that_is_not_there_is_a_runtime_error():
    with pytest.raises(RuntimeError, match="no such card"):
        tp.Renderer("no such card")


ODD = [
    None,
    -1,
    0,
    2**70,
    1e300,
    1e-320,
    np.nan,
    "x",
    b"x",
    "\0",
    [],
    [[]],
    [1j],
    [[1], [1, 2]],
    {},
]
ODD += [np.full(shape, value) for shape in [2, 3, 4, (3, 3), (4, 4)] for value in (0, 1e38, 1e308)]


@pytest.mark.filterwarnings("ignore")
def test_no_odd_value_is_worse_than_an_exception(render):
    scene, eye = scene_of(square()), np.eye(3)

    def draw(source):
        return render(scene_of(source), size=(4, 4), samples=1)

    calls = [
        *(
            lambda value, key=key: render(scene, **{"size": (4, 4), "samples": 1, key: value})
            for key in tp.Settings.__annotations__
            if key not in ("size", "pipeline")
        ),
        *(
            lambda value, key=key: draw(square(material=tp.Material(**{key: value})))
            for key in tp.Material.__annotations__
            if not key.startswith("_")
        ),
        *(
            lambda value, key=key: draw(tp.Mesh(eye, [[0, 1, 2]], **{key: value}))
            for key in ("normals", "colors", "uvs", "material")
        ),
        lambda value: draw(value),
        lambda value: draw(tp.Mesh(value, [[0, 1, 2]])),
        lambda value: draw(tp.Mesh(eye * value, [[0, 1, 2]])),
        lambda value: draw(tp.Mesh(eye, value)),
        lambda value: draw(tp.Light.point(value, value)),
        lambda value: tp.Scene().add(square(), value),
        lambda value: tp.Camera.opencv(value, value, value),
        lambda value: tp.Camera(eye=value, target=(0, 0, 0)).K,
        lambda value: tp.Camera().orbit(scene, value),
        lambda value: tp.diff(value, value),
        lambda value: render(scene, front(), value),
    ]
    refused = 0
    for call in calls:
        for value in ODD:
            try:
                call(value)
            except (ValueError, TypeError, OSError, RuntimeError):
                refused += 1
    assert len(calls) * len(ODD) / 2 < refused < len(calls) * len(ODD)


def test_the_stubs_match_the_extension():
    python(
        "-m", "mypy.stubtest", "triptych._native", "--mypy-config-file", "pyproject.toml", cwd=ROOT
    )
