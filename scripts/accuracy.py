"""Checks every pipeline against an independent ray caster, from ordinary and awkward cameras.

    ./dev python scripts/accuracy.py target/release/triptych

From each camera, depth must agree on 99.5 % of covered pixels, and base colour within 0.01 on
average over 16×16 block means. On Igea, the rasterizers must name the same triangle on 99.9 %.
Prints the worst figures, and exits with 1 on a miss. TRIPTYCH_CORPUS names the models' folder.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from raycast import Model, depth_agreement
from views import (
    BENCHMARK_VIEWS,
    Camera,
    Floats,
    available_pipelines,
    fail,
    model_path,
    new_parser,
    print_table,
    run,
    unit,
    vector,
)

BLOCK = 16
RASTERIZERS = ("compute", "mesh", "vertex", "cpu")

# How far the floor camera is above Sponza's floor, in metres.
FLOOR_CLEARANCE = 0.003

# A random camera that sees less of the model than this says too little, and is drawn again.
MIN_COVERAGE = 0.1


@dataclass(frozen=True)
class Metric:
    title: str
    limit: float
    is_fraction: bool
    """A fraction must reach the limit; anything else is an error, and must not exceed it."""

    def shortfall(self, value: float) -> float:
        """How far `value` misses the limit: above 0 for a miss. NaN counts as a miss."""
        gap = self.limit - value if self.is_fraction else value - self.limit
        return np.inf if np.isnan(gap) else gap

    def text(self, value: float) -> str:
        return f"{100 * value:.3f} %" if self.is_fraction else f"{value:.4f}"


DEPTH = Metric("Same depth", 0.995, is_fraction=True)
COLOR = Metric("Base colour error", 0.01, is_fraction=False)
TRIANGLE = Metric("Same triangle", 0.999, is_fraction=True)
METRICS = (DEPTH, COLOR, TRIANGLE)


def distance(model: Model, eye: Floats, direction: Floats) -> float:
    """The distance along a ray to the first visible surface."""
    depth, _ = model.cast(Camera(vector(eye), vector(eye + direction), width=1, height=1))
    return float(depth[0, 0]) or fail(f"there is no surface from {eye} along {direction}")


def floor_camera(model: Model, view: Camera) -> Camera:
    """A camera just above the floor and looking along it, so triangles cross the near plane."""
    # Straight down is the one direction in which a camera has no right-hand side.
    down = unit([1e-6, -1, 0])
    height = view.eye[1] - distance(model, np.array(view.eye), down) + FLOOR_CLEARANCE
    eye, target = ((x, height, z) for x, _, z in (view.eye, view.target))
    return replace(view, eye=eye, target=target)


def random_cameras(model: Model, view: Camera, seed: int) -> Iterator[Camera]:
    """Random cameras in and around the model, with any field of view and aspect ratio."""
    random = np.random.default_rng(seed)
    while True:
        reach = random.choice([0.4, 1.2])
        eye = model.centre + model.extent * random.uniform(-reach, reach, 3)
        target = model.centre + model.extent * random.uniform(-0.3, 0.3, 3)
        width, height = (int(n) for n in random.integers(view.height // 2, view.width, 2))
        camera = Camera(vector(eye), vector(target), int(random.integers(20, 110)), width, height)
        depth, _ = model.cast(replace(camera, width=width // 16, height=height // 16))
        if (depth > 0).mean() >= MIN_COVERAGE:
            yield camera


def cameras(scene: str, model: Model, quick: bool, count: int, seed: int) -> dict[str, Camera]:
    view = BENCHMARK_VIEWS[scene]
    small = replace(view, width=640, height=360)
    # Unequal focal lengths, a principal point far from the centre, and a roll.
    calibrated = replace(small, intrinsics=(520, 380, 231.7, 224.2), roll=25)
    chosen = {"calibrated": calibrated} | ({} if quick else {"benchmark": view})
    if scene == "Sponza":
        chosen["floor"] = floor_camera(model, small if quick else view)
    if quick:
        return chosen
    for width, height in ((333, 777), (1021, 257), (641, 359)):
        chosen[f"{width}x{height}"] = replace(view, width=width, height=height)
    eye, forward = np.array(view.eye), unit(np.subtract(view.target, view.eye))
    surface = eye + forward * distance(model, eye, forward)
    close = surface - forward * model.radius * 0.002
    chosen["close"] = replace(small, eye=vector(close), target=vector(surface), fov=90)
    inside = model.centre + model.extent * [0.03, 0.02, 0.01]
    chosen["inside"] = replace(small, eye=vector(inside), target=view.eye, fov=100)
    for number, camera in enumerate(islice(random_cameras(model, small, seed), count)):
        chosen[f"random {number}"] = camera
    return chosen


def render(binary: str, path: Path, camera: Camera, pipeline: str) -> list[NDArray[Any]]:
    """Renders the depth, base colour and triangle ID AOVs."""
    size = (camera.height, camera.width)
    shapes = {"depth": size, "base-color": (*size, 3), "triangle": size}
    with tempfile.TemporaryDirectory() as folder:
        outputs = ("--aov", ",".join(shapes), "-o", f"{folder}/{{aov}}.npy")
        run(binary, "render", path, *camera.flags(), "--pipeline", pipeline, *outputs)
        arrays = [np.load(f"{folder}/{aov}.npy") for aov in shapes]
    for (aov, shape), array in zip(shapes.items(), arrays, strict=True):
        if array.shape != shape:
            fail(f"{pipeline} gave {aov} the shape {array.shape}, not {shape}")
    return arrays


def block_error(color: Floats, reference: Floats) -> float:
    """The mean error of block means, which hide that the reference samples only mip 0."""
    rows, columns = (extent // BLOCK for extent in reference.shape[:2])
    difference = (color - reference)[: rows * BLOCK, : columns * BLOCK]
    return float(np.abs(difference.reshape(rows, BLOCK, columns, BLOCK, 3).mean((1, 3))).mean())


def triangle_agreement(images: list[NDArray[np.int32]]) -> float:
    """Of the pixels that any image covers, the fraction on which all have one triangle ID."""
    stack = np.stack(images)
    covered = (stack >= 0).any(0)
    return float((stack == stack[0]).all(0)[covered].mean()) if covered.any() else 1.0


def measure_view(
    binary: str, scene: str, model: Model, camera: Camera, pipelines: list[str]
) -> Iterator[tuple[str, Metric, float]]:
    true_depth, true_color = model.cast(camera)
    triangles = {}
    for pipeline in pipelines:
        depth, color, triangle = render(binary, model_path(scene), camera, pipeline)
        # Inside a closed, single-sided model, the right picture is an empty one.
        is_empty = not true_depth.any() and not depth.any()
        yield pipeline, DEPTH, 1.0 if is_empty else depth_agreement(depth, true_depth)
        yield pipeline, COLOR, block_error(color, true_color)
        if scene == "Igea" and pipeline in RASTERIZERS:
            triangles[pipeline] = triangle
    if len(triangles) > 1:
        agreement = triangle_agreement(list(triangles.values()))
        yield from ((pipeline, TRIANGLE, agreement) for pipeline in triangles)


def worst(metric: Metric, by_view: dict[str, float]) -> str:
    if not by_view:
        return ""
    view = max(by_view, key=lambda view: metric.shortfall(by_view[view]))
    return f"{metric.text(by_view[view])} ({view})"


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--pipelines", metavar="A,B", nargs="+", help="default: all available")
    parser.add_argument("--quick", action="store_true", help="one small view each, and the floor")
    parser.add_argument("--random", type=int, default=6, help="random cameras for each scene")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    named = ",".join(args.pipelines).split(",") if args.pipelines else None
    pipelines = named or available_pipelines(args.binary)

    rows, misses = [], []
    for scene in BENCHMARK_VIEWS:
        model = Model(model_path(scene))
        figures: dict[tuple[str, Metric], dict[str, float]] = defaultdict(dict)
        for view, camera in cameras(scene, model, args.quick, args.random, args.seed).items():
            print(f"{scene}, {view}", file=sys.stderr)
            results = measure_view(args.binary, scene, model, camera, pipelines)
            for pipeline, metric, value in results:
                figures[pipeline, metric][view] = value
                if metric.shortfall(value) > 0:
                    flags = " ".join([*camera.flags(), "--pipeline", pipeline])
                    misses.append(f"{scene}, {view}: {metric.title} {metric.text(value)}: {flags}")
        rows += [[scene, p, *(worst(m, figures[p, m]) for m in METRICS)] for p in pipelines]

    rows.append(["Limit", "", *(metric.text(metric.limit) for metric in METRICS)])
    print_table(["Scene", "Pipeline", *(metric.title for metric in METRICS)], rows, 5)
    for miss in misses:
        print(f"miss: {miss}")
    sys.exit(1 if misses else 0)


if __name__ == "__main__":
    main()
