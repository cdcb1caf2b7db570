"""Times the path tracer against Mitsuba 3: 640×360, 16 samples, 4 bounces, under an even sky.

    ./dev run --version
    ./dev python scripts/path_benchmark.py target/release/triptych

Loading, building and compiling are left out on both sides. Mitsuba gets each base colour on its
principled material, and no other map. It needs the LLVM that comes with benchmark.py's llvmpipe.
The two take turns, and the table holds medians over the rounds.

Error is the relative variance of a pixel, from two seeds. Variance falls as one over the time, so
the speed at equal error is the ratio of the products of the two. Our tracer samples no light under
an even sky, so its speed under the studio, where every bounce has a shadow ray, is given too.
"""

import importlib
import importlib.util
import json
import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from benchmark import SCRIPTS, peer_environment
from raycast import placed_meshes
from views import BENCHMARK_VIEWS, Camera, Floats, model_path, new_parser, print_table, run

MITSUBA = "mitsuba~=3.7"
SAMPLES, BOUNCES = 16, 4


def scenes() -> dict[str, tuple[Path, Camera]]:
    views = {
        name: (model_path(name), BENCHMARK_VIEWS[name]) for name in ("Sponza", "DamagedHelmet")
    }
    views["Built-in"] = SCRIPTS.parent / "assets/scene.glb", Camera((3, 2.2, 6), (0, 0.8, 0))
    return {
        name: (path.resolve(), replace(view, width=640, height=360))
        for name, (path, view) in views.items()
    }


def mitsuba_scene(mi: Any, model: Path, camera: Camera) -> Any:
    film = {"type": "hdrfilm", "width": camera.width, "height": camera.height}
    look = mi.ScalarTransform4f().look_at(camera.eye, camera.target, [0, 1, 0])
    sensor = {"type": "perspective", "fov": camera.fov, "fov_axis": "y", "to_world": look}
    parts = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": BOUNCES + 1},
        "sky": {"type": "constant"},
        "sensor": sensor | {"film": film | {"rfilter": {"type": "box"}}},
    }
    bsdfs = {}
    for index, source in enumerate(placed_meshes(model)):
        visual: Any = source.visual
        material = getattr(visual, "material", None)
        texture = getattr(material, "baseColorTexture", None)
        factor = getattr(material, "baseColorFactor", None)
        tint = np.ones(3) if factor is None else factor[:3] / 255
        key = (texture and hash(texture.tobytes()), *tint)
        if key not in bsdfs:
            color = {"type": "rgb", "value": tint}
            if texture:
                texels = np.array(texture.convert("RGB")) / 255
                linear = np.where(
                    texels < 0.04045, texels / 12.92, ((texels + 0.055) / 1.055) ** 2.4
                )
                color = {"type": "bitmap", "bitmap": mi.Bitmap((linear * tint).astype("f2"))}
            principled = {"type": "principled", "base_color": color}
            bsdfs[key] = mi.load_dict({"type": "twosided", "bsdf": principled})
        properties = mi.Properties()
        properties["bsdf"] = bsdfs[key]
        counts = len(source.vertices), len(source.faces)
        mesh = mi.Mesh(f"m{index}", *counts, properties, has_vertex_texcoords=bool(texture))
        data = mi.traverse(mesh)
        data["vertex_positions"] = source.vertices.astype("f4").ravel()
        data["faces"] = source.faces.astype("u4").ravel()
        if texture:
            data["vertex_texcoords"] = (visual.uv * [1, -1] + [0, 1]).astype("f4").ravel()
        data.update()
        parts[f"m{index}"] = mesh
    return mi.load_dict(parts)


def load_mitsuba() -> Any:
    if not importlib.util.find_spec("mitsuba"):
        run(sys.executable, "-m", "pip", "install", MITSUBA)
    libraries = Path(peer_environment()["LD_LIBRARY_PATH"])
    os.environ["DRJIT_LIBLLVM_PATH"] = str(max(libraries.glob("libLLVM.so.*")))
    mi = importlib.import_module("mitsuba")
    mi.set_variant("llvm_ad_rgb")
    return mi


def relative_variance(first: Floats, second: Floats) -> float:
    """The mean variance of a pixel over the squared mean of its 8×8 block."""
    a, b = (picture[..., :3].reshape(45, 8, 80, 8, 3) for picture in (first, second))
    level = (a + b).mean((1, 3), keepdims=True) / 2
    return float(((a - b) ** 2 / 2 / (level + 0.01 * level.mean()) ** 2).mean())


def compare(
    binary: str, pipeline: str, model: Path, camera: Camera, rounds: int, folder: str
) -> list[str]:
    mi = load_mitsuba()
    scene = mitsuba_scene(mi, model, camera)
    view = [str(model), *camera.flags(), "--lighting=path", f"--bounces={BOUNCES}"]
    even = [f"--env={folder}/white.png", "--background=env"]

    def seconds(*flags: str) -> float:
        report = run(
            binary,
            "bench",
            *view,
            *flags,
            f"--pipelines={pipeline}",
            f"--repeat={SAMPLES}",
            "--json",
        )
        return float(json.loads(report)["results"][0]["frame_ms"] * SAMPLES / 1e3)

    def picture(seed: int) -> Floats:
        flags = [f"--pipeline={pipeline}", f"--samples={SAMPLES}", f"--seed={seed}"]
        run(binary, "render", *view, *even, *flags, "-o", f"{folder}/ours.npy")
        loaded: Floats = np.load(f"{folder}/ours.npy")
        return loaded

    # These renders also compile Mitsuba's kernel.
    their_variance = relative_variance(
        *(np.array(mi.render(scene, spp=SAMPLES, seed=seed)) for seed in (1, 2))
    )
    variance_ratio = their_variance / relative_variance(picture(1), picture(2))
    times = []
    for seed in range(rounds):
        start = time.perf_counter()
        np.array(mi.render(scene, spp=SAMPLES, seed=seed))
        times.append(
            [time.perf_counter() - start, seconds(*even), seconds(), seconds(*even, "--threads=1")]
        )
    theirs, ours, studio, one_thread = map(median, zip(*times, strict=True))
    ratios = theirs / ours, theirs / ours * variance_ratio, theirs / studio, one_thread / ours
    return [f"{ours:.2f}", f"{theirs:.2f}", *(f"{ratio:.2f}×" for ratio in ratios)]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--pipelines", metavar="A,B", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Image.new("RGB", (2, 1), "white").save(f"{folder}/white.png")
        rows = [
            [name, pipeline, *compare(args.binary, pipeline, *view, args.rounds, folder)]
            for name, view in scenes().items()
            for pipeline in args.pipelines.split(",")
        ]
    header = ["Scene", "Pipeline", "Ours, s", "Mitsuba, s", "Speed", "At equal error"]
    print_table([*header, "Under the studio", "All threads ÷ one"], rows, 2)


if __name__ == "__main__":
    main()
