"""Times the path tracer against Mitsuba 3 on Sponza: 640×360, 16 samples, 4 bounces.

    ./dev run --version
    ./dev python scripts/path_benchmark.py target/release/triptych

Loading, building and compiling are left out on both sides. Mitsuba gets each base colour on its
principled material, under an even sky. It needs the LLVM that comes with benchmark.py's llvmpipe.
"""

import importlib
import importlib.util
import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmark import peer_environment
from raycast import placed_meshes
from views import BENCHMARK_VIEWS, model_path, new_parser, print_table, run

MITSUBA = "mitsuba~=3.7"
SAMPLES, BOUNCES = 16, 4
CAMERA = replace(BENCHMARK_VIEWS["Sponza"], width=640, height=360)


def mitsuba_scene(mi: Any, model: Path) -> Any:
    film = {"type": "hdrfilm", "width": CAMERA.width, "height": CAMERA.height}
    look = mi.ScalarTransform4f().look_at(CAMERA.eye, CAMERA.target, [0, 1, 0])
    sensor = {"type": "perspective", "fov": CAMERA.fov, "fov_axis": "y", "to_world": look}
    parts = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": BOUNCES + 1},
        "sky": {"type": "constant"},
        "sensor": sensor | {"film": film | {"rfilter": {"type": "box"}}},
    }
    bsdfs = {}
    for index, source in enumerate(placed_meshes(model)):
        visual: Any = source.visual
        texture = getattr(getattr(visual, "material", None), "baseColorTexture", None)
        key = texture and hash(texture.tobytes())
        if key not in bsdfs:
            bitmap = texture and mi.Bitmap(np.array(texture.convert("RGB")))
            color = {"type": "bitmap", "bitmap": bitmap} if texture else 0.8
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


def mitsuba_seconds(model: Path) -> float:
    if not importlib.util.find_spec("mitsuba"):
        run(sys.executable, "-m", "pip", "install", MITSUBA)
    libraries = Path(peer_environment()["LD_LIBRARY_PATH"])
    os.environ["DRJIT_LIBLLVM_PATH"] = str(max(libraries.glob("libLLVM.so.*")))
    drjit, mi = map(importlib.import_module, ("drjit", "mitsuba"))
    mi.set_variant("llvm_ad_rgb")
    scene = mitsuba_scene(mi, model)
    # The first render compiles the kernel, so only the second is timed.
    for seed in range(2):
        start = time.perf_counter()
        drjit.eval(mi.render(scene, spp=SAMPLES, seed=seed))
        drjit.sync_thread()
    return time.perf_counter() - start


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--pipelines", metavar="A,B", default="compute,rt,query")
    args = parser.parse_args()
    model = model_path("Sponza")
    theirs = mitsuba_seconds(model)
    flags = ["--lighting=path", f"--bounces={BOUNCES}", f"--pipelines={args.pipelines}"]
    report = run(args.binary, "bench", model, *CAMERA.flags(), *flags, "--repeat=5", "--json")
    rows = []
    for result in json.loads(report)["results"]:
        ours = result["frame_ms"] * SAMPLES / 1e3
        rows.append([result["pipeline"], f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.1f}"])
    print_table(["Pipeline", "Ours, s", "Mitsuba, s", "Ratio"], rows, 1)


if __name__ == "__main__":
    main()
