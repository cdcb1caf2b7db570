"""Measures real-time lighting against the path tracer: its error in motion, and its cost.

    ./dev run --version
    ./dev python scripts/realtime.py target/release/triptych

The camera orbits its target, and frame 31 has the view of the converged picture. Errors are mean
FLIP. Costs are `bench`'s frame_ms, as medians of rounds that take turns.
"""

import json
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

import numpy as np

from views import Camera, model_path, new_parser, print_table, run, vector

ASSETS = Path(__file__).parent.parent / "assets"
FRAME = 31
DEGREES_PER_FRAME = (0.25, 2.0)
LIGHT_COUNTS = (100, 1000)


@dataclass(frozen=True)
class View:
    flags: list[str]
    camera: Camera


def views(height: int) -> dict[str, View]:
    wide, side = height * 16 // 9, height * 64 // 45
    sunlit = [str(model_path("Sponza")), "--sun", "70,65,10", "--exposure", "2"]
    return {
        "Cornell box": View(
            [str(ASSETS / "cornell.glb"), "--env", "none"],
            Camera((0, 1, 3.8), (0, 1, 0), 39, side, side),
        ),
        "Built-in": View([], Camera((0, 3.8, 12.4), (0, 1.38, 0), 24.8, wide, height)),
        # A target at arm's length keeps the orbit inside the nave.
        "Sunlit Sponza": View(
            sunlit, Camera((-9, 1.8, -0.4), (-8, 1.913, -0.353), 60, wide, height)
        ),
    }


def orbited(camera: Camera, degrees: float) -> Camera:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    offset = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ np.subtract(
        camera.eye, camera.target
    )
    return replace(camera, eye=vector(offset + camera.target))


def errors(binary: str, view: View, samples: int, folder: Path) -> list[float]:
    """The errors of 64 paths a pixel, and of real-time lighting at each speed."""

    def flip(name: str) -> float:
        # A difference is status 1, and is expected here.
        command = [binary, "diff", str(folder / name), str(folder / "converged.png"), "--json"]
        return float(
            json.loads(subprocess.run(command, capture_output=True, check=False).stdout)[
                "mean_flip"
            ]
        )

    paths = [
        binary,
        "render",
        *view.flags,
        *view.camera.flags(),
        "--pipeline",
        "cpu",
        "--lighting",
        "path",
    ]
    run(*paths, "--samples", str(samples), "--seed", "1", "-o", folder / "converged.png")
    run(*paths, "--samples", "64", "-o", folder / "plain.png")
    found = [flip("plain.png")]
    for degrees in DEGREES_PER_FRAME:
        start = orbited(view.camera, -FRAME * degrees)
        frames = ["--turntable", str(round(360 / degrees)), "--frames", f"0..{FRAME}"]
        output = folder / "{frame}.png"
        run(
            binary,
            "render",
            *view.flags,
            *start.flags(),
            "--lighting",
            "realtime",
            *frames,
            "-o",
            output,
        )
        found.append(flip(f"{FRAME:04}.png"))
    return found


def cost_ratio(binary: str, flags: list[list[str]], rounds: int) -> str:
    """The frame times of two sets of flags, and the second's over the first's."""

    def frame_ms(own: list[str]) -> float:
        report = json.loads(run(binary, "bench", *own, "--repeat", "5", "--json"))
        return float(report["results"][0]["frame_ms"])

    times = [[frame_ms(own) for own in flags] for _ in range(rounds)]
    first, second = (median(column) for column in zip(*times, strict=True))
    return f"{second:.0f} : {first:.0f} = {median(b / a for a, b in times):.2f}×"


def write_lit_floor(path: Path, count: int) -> None:
    """Writes a floor under point lights at random places, as glTF with its buffer beside it."""
    corners = np.array([[-1, 0, 1], [1, 0, 1], [-1, 0, -1], [1, 0, -1]], "<f4") * 10
    corners.tofile(path.with_suffix(".bin"))
    places = np.random.default_rng(0).uniform((-10, 0.5, -10), (10, 1.5, 10), (count, 3))
    lamp = {"KHR_lights_punctual": {"light": 0}}
    bounds = {"min": [-10, 0, -10], "max": [10, 0, 10]}
    document = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_lights_punctual"],
        "extensions": {
            "KHR_lights_punctual": {"lights": [{"type": "point", "intensity": 500 / count}]}
        },
        "buffers": [{"uri": path.with_suffix(".bin").name, "byteLength": corners.nbytes}],
        "bufferViews": [{"buffer": 0, "byteLength": corners.nbytes}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 4, **bounds}
        ],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5, "material": 0}]}],
        "nodes": [
            {"mesh": 0},
            *({"translation": place, "extensions": lamp} for place in places.tolist()),
        ],
        "scenes": [{"nodes": list(range(count + 1))}],
    }
    path.write_text(json.dumps(document))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--height", type=int, default=180, help="of the 16:9 pictures, in pixels")
    parser.add_argument(
        "--converged", type=int, default=1024, help="samples; 0 leaves the errors out"
    )
    parser.add_argument("--rounds", type=int, default=3, help="of timing; 0 leaves the costs out")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder, all_views = Path(name), views(args.height).items()
        if args.converged:
            rows = [
                [
                    scene,
                    *(
                        f"{error:.3f}"
                        for error in errors(args.binary, view, args.converged, folder)
                    ),
                ]
                for scene, view in all_views
            ]
            speeds = [f"`realtime`, {degrees:g}° a frame" for degrees in DEGREES_PER_FRAME]
            print_table(["Mean FLIP", "`path`, 64 samples", *speeds], rows, 1)
        if not args.rounds:
            return

        rows = []
        for scene, view in all_views:
            common = [*view.flags, *view.camera.flags(), "--pipelines", "compute", "--lighting"]
            rows.append(
                [
                    scene,
                    cost_ratio(
                        args.binary, [[*common, "path"], [*common, "realtime"]], args.rounds
                    ),
                ]
            )
        print_table(["", "`realtime` : one sample of `path`, ms"], rows, 1)

        floors = [folder / f"{count}.gltf" for count in LIGHT_COUNTS]
        for floor, count in zip(floors, LIGHT_COUNTS, strict=True):
            write_lit_floor(floor, count)
        above = Camera((0, 9, 6), (0, 0, 1), 60, args.height * 16 // 9, args.height)
        rows = []
        for pipeline, lighting in [("compute", "realtime"), ("compute", "path"), ("cpu", "path")]:
            common = [
                *above.flags(),
                "--env",
                "none",
                "--pipelines",
                pipeline,
                "--lighting",
                lighting,
            ]
            ratio = cost_ratio(
                args.binary, [[str(floor), *common] for floor in floors], args.rounds
            )
            rows.append([f"`{lighting}` on `{pipeline}`", ratio])
        print_table(["", "1,000 lights : 100, ms"], rows, 1)


if __name__ == "__main__":
    main()
