"""Times every pipeline and peer on fields of Igea, from one head to ten billion triangles.

    ./dev run --version
    ./dev python scripts/billion.py target/release/triptych --plot docs/images/scale.svg

Prints a table of milliseconds at 1280×720, and the billion's ratios, accuracy and memory.
The peers are those of benchmark.py. TRIPTYCH_CORPUS names the models' folder.
"""

import json
import math
import struct
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np

from benchmark import F3D, install_peer, measure_process, peer_environment, peer_ms
from views import (
    BENCHMARK_VIEWS,
    Camera,
    available_pipelines,
    model_path,
    new_parser,
    print_table,
    run,
)

BILLION_SIDE = 62
SIDES = (1, 4, 16, BILLION_SIDE, 196)
ROUNDS = 5
# The peers and the exact rasterizer take seconds a frame on fields with longer sides.
MAX_PEER_SIDE = 4
MAX_EXACT_SIDE = 16
COLORS = ("#0072b2", "#009e73", "#d55e00", "#cc79a7", "#e69f00", "#000", "#56b4e9", "#777", "#963")

Times = dict[str, dict[int, float]]
"""Milliseconds by renderer, and then by the number of triangles."""


def write_field(side: int, path: Path) -> None:
    """Writes a GLB of `side` × `side` instances of Igea, each with a different rotation."""
    data = model_path("Igea").read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    model, binary = json.loads(data[20 : 20 + length]), data[20 + length :]
    box = model["accessors"][model["meshes"][0]["primitives"][0]["attributes"]["POSITION"]]
    step = 1.2 * float(np.subtract(box["max"], box["min"]).max())
    places = [(n - (side - 1) / 2) * step for n in range(side)]
    model["nodes"] = [
        {
            "mesh": 0,
            "translation": [places[i % side], 0, places[i // side]],
            "rotation": [0, math.sin(i * 1.2), 0, math.cos(i * 1.2)],
        }
        for i in range(side * side)
    ]
    model["scenes"], model["scene"] = [{"nodes": list(range(side * side))}], 0
    text = json.dumps(model).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(binary), len(text), b"JSON")
    path.write_bytes(header + text + binary)


def camera_for(side: int) -> Camera:
    """The billion-triangle field's camera, moved closer for a smaller field but never farther."""
    scale = min(1.0, (side + 2) / (BILLION_SIDE + 2))
    return Camera((0, 0.5 * scale, 4.1 * scale), (0, 0, 2 * scale), 60)


def measure(
    binary: str, view: list[str], side: int, peers: dict[str, str] | None, times: Times
) -> None:
    report = json.loads(run(binary, "bench", *view, "--lod-error", "1", "--repeat", "7", "--json"))
    found = {result["pipeline"]: result["visibility_ms"] for result in report["results"]}
    if side <= MAX_EXACT_SIDE:
        exact = json.loads(run(binary, "bench", *view, "--pipelines", "cpu", "--json"))
        found["cpu, exact"] = exact["results"][0]["visibility_ms"]
    if peers and side <= MAX_PEER_SIDE:
        found["OpenGL"] = peer_ms(peers, "gl_peer.py", *view)
        found["F3D"] = peer_ms(peers, "f3d_peer.py", "frame", *view)
    for name, milliseconds in found.items():
        times.setdefault(name, {})[report["triangles"]] = milliseconds


def ratios(
    binary: str, pipeline: str, views: list[list[str]], peers: dict[str, str] | None
) -> list[str]:
    """Time ratios of interleaved runs: a billion to OpenGL on one head, and ten billion to one."""
    found = defaultdict(list)
    flags = ("--lod-error", "1", "--pipelines", pipeline, "--repeat", "15", "--json")
    for _ in range(ROUNDS):
        reports = (json.loads(run(binary, "bench", *view, *flags)) for view in views)
        one, ten = (report["results"][0] for report in reports)
        found["ten"].append(ten["visibility_ms"] / one["visibility_ms"])
        if peers:
            head = (str(model_path("Igea")), *BENCHMARK_VIEWS["Igea"].flags())
            opengl = peer_ms(peers, "gl_peer.py", *head)
            found["peer"].append(one["visibility_ms"] / opengl)
            found["shaded"].append(one["frame_ms"] / opengl)
    return [f"{median(found[key]):.2f}" if found[key] else "" for key in ("peer", "shaded", "ten")]


def billion_rows(
    binary: str, views: list[list[str]], peers: dict[str, str] | None, folder: Path
) -> list[list[str]]:
    """For each rasterizer: its ratios, and how it compares with rays on the exact geometry."""
    view, path, pipelines = views[0], folder / "instances.npy", available_pipelines(binary)
    if "rt" not in pipelines:
        return []
    command = (binary, "render", *view, "--aov", "instance", "-o", str(path), "--pipeline")
    run(*command, "rt")
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(
        np.pad(np.load(path), 1, "edge"), (3, 3)
    )
    rows = []
    for pipeline in (name for name in pipelines if name not in ("rt", "query")):
        _, megabytes = measure_process(*command, pipeline, "--lod-error", "1")
        is_near = (neighbourhoods == np.load(path)[..., None, None]).any((2, 3))
        figures = (f"{100 * is_near.mean():.2f} %", f"{megabytes:.0f}")
        rows.append([pipeline, *ratios(binary, pipeline, views, peers), *figures])
    return rows


def plot(times: Times) -> str:
    """A log-log SVG plot of time against triangle count."""
    lowest = math.floor(math.log10(min(min(series.values()) for series in times.values())))
    highest = math.ceil(math.log10(max(max(series.values()) for series in times.values())))

    def x(triangles: float) -> str:
        return f"{70 + (math.log10(triangles) - 5) * 95:.1f}"

    def y(milliseconds: float) -> str:
        return f"{360 - (math.log10(milliseconds) - lowest) * 330 / (highest - lowest):.1f}"

    parts = ['<rect width="720" height="410" fill="#fff"/>']
    for power, label in enumerate(("100 k", "1 M", "10 M", "100 M", "1 G", "10 G"), 5):
        parts.append(f'<path d="M{x(10**power)} 30V360" stroke="#ddd"/>')
        parts.append(f'<text x="{x(10**power)}" y="378" text-anchor="middle">{label}</text>')
    for value in (10.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M70 {y(value)}H560" stroke="#ddd"/>')
        label = f"{value:g} ms" if value < 1000 else f"{value / 1000:g} s"
        parts.append(f'<text x="62" y="{y(value)}" dy="4" text-anchor="end">{label}</text>')
    parts.append('<text x="315" y="400" text-anchor="middle">Triangles in the scene</text>')
    for row, ((name, series), color) in enumerate(zip(times.items(), COLORS, strict=False)):
        points = " ".join(f"{x(count)},{y(time)}" for count, time in series.items())
        dashes = ' stroke-dasharray="5 3"' if name in ("OpenGL", "F3D") else ""
        pen = f'fill="none" stroke="{color}" stroke-width="2"{dashes}'
        parts.append(f'<polyline points="{points}" {pen}/>')
        parts.append(f'<path d="M580 {40 + row * 22}h28" {pen}/>')
        parts.append(f'<text x="616" y="{44 + row * 22}">{name}</text>')
    start = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 410" width="720"'
    return "\n".join([f'{start} font-family="sans-serif" font-size="13">', *parts, "</svg>\n"])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--plot", metavar="FILE.svg", type=Path)
    parser.add_argument("--no-peer", action="store_true", help="time only the pipelines")
    args = parser.parse_args()
    peers = None if args.no_peer else peer_environment()
    if peers:
        install_peer(F3D)

    times: Times = {}
    with tempfile.TemporaryDirectory() as folder:
        views = []
        for side in SIDES:
            print(f"{side}×{side} heads", file=sys.stderr)
            field = Path(folder, f"field{side}.glb")
            write_field(side, field)
            views.append([str(field), *camera_for(side).flags()])
            measure(args.binary, views[-1], side, peers, times)
        billion = billion_rows(args.binary, views[-2:], peers, Path(folder))

    rows = [
        [
            f"{count:,}",
            *(f"{series[count]:.1f}" if count in series else "" for series in times.values()),
        ]
        for count in times["cpu"]
    ]
    print_table(["Triangles", *times], rows, 0)
    print()
    titles = ["The billion", "÷ OpenGL on one Igea", "The same, shaded", "Ten billion ÷ this"]
    print_table([*titles, "Within a pixel of `rt`", "Peak MB"], billion, 1)
    if args.plot:
        args.plot.write_text(plot(times))


if __name__ == "__main__":
    main()
