"""Times the Python package against pyrender on llvmpipe, and watches its memory over many views.

    ./dev wheel && ./dev python -m pip install --force-reinstall --no-deps target/wheels/*.whl
    ./dev python scripts/python_benchmark.py

Both draw the benchmark views at 512×512, to arrays of colour and depth. They take turns, and the
table holds medians over the rounds. TRIPTYCH_CORPUS names the models' folder.
"""

import os
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

import triptych as tp
from benchmark import install_peer, peer_environment, peer_ms
from views import BENCHMARK_VIEWS, Camera, fail, median_ms, model_path, new_parser, print_table

OUTPUTS = ("rgba", "depth")


def view_ms(renderer: tp.Renderer, scene: tp.Scene, view: Camera, samples: int) -> float:
    degrees = count(0, 0.1)

    def frame() -> None:
        camera = tp.Camera(pose=view.orbited(next(degrees)), fov=view.fov, size=(512, 512))
        if not renderer.render(scene, camera, OUTPUTS, samples=samples)["depth"].any():
            fail("nothing was drawn")

    return median_ms(frame)


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch_memory(views: int) -> None:
    """Moves three helmets, and gives one a new texture, for each view."""
    scene, renderer, random = tp.Scene(), tp.Renderer(), np.random.default_rng(0)
    model = tp.Model(model_path("DamagedHelmet"))
    objects = [scene.add(model) for _ in range(3)]
    camera, rows = tp.Camera.look_at((0, 0, 8), (0, 0, 0), size=(512, 512)), []
    for view in range(1, views + 1):
        for each in objects:
            rotation = np.linalg.qr(random.normal(size=(3, 3)))[0]
            each.pose = np.column_stack([rotation, random.uniform(-2, 2, 3)])
        objects[0].material = tp.Material(base_color_texture=random.random((64, 64, 3)))
        renderer.render(scene, camera, (*OUTPUTS, "object"), samples=1)
        if view % (views // 5) == 0 or view == views // 100:
            rows.append([str(view), f"{resident_mb():.1f}"])
    print_table(["Views", "Resident MB"], rows, 0)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--views", type=int, default=10_000, help="for memory; 0 skips it")
    args = parser.parse_args()
    install_peer("pyrender~=0.1.45")
    environment, rows = peer_environment(), []
    for name, view in BENCHMARK_VIEWS.items():
        view, path = replace(view, width=512, height=512), model_path(name)
        scene, renderer = tp.Scene.load(path), tp.Renderer()
        rounds = [
            [peer_ms(environment, "pyrender_peer.py", str(path), *view.flags())]
            + [view_ms(renderer, scene, view, samples) for samples in (1, 4)]
            for _ in range(args.rounds)
        ]
        peer, *ours = np.median(rounds, axis=0)
        rows.append([name, f"{peer:.1f}", *(f"{ms:.1f} = {peer / ms:.1f}×" for ms in ours)])
    print_table(["Scene", "pyrender", "1 sample", "4 samples"], rows, 1)
    if args.views:
        watch_memory(args.views)


if __name__ == "__main__":
    main()
