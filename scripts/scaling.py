"""How loading grows from one to ten million triangles, in each format.

    ./dev run --version
    ./dev python scripts/scaling.py target/release/triptych

Each model is a wavy sheet, written to a temporary folder. `info` only reads it. `render` also cuts
it into clusters and draws its depth, which is checked against the formula of the waves. The exit
status is 1 if a picture is wrong, or if time or memory grows over twelve times.
"""

import json
import struct
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from views import Camera, Floats, new_parser, print_table, run

Indices = NDArray[np.uint32]
CAMERA = Camera((0, 0, 2), (0, 0, 0), 45, 256, 256)
MAX_GROWTH = 12


def height(x: Floats, y: Floats) -> Floats:
    result: Floats = 0.05 * np.sin(9 * x) * np.cos(7 * y)
    return result


def sheet(triangles: int) -> tuple[Floats, Indices]:
    side = round((triangles / 2) ** 0.5) + 1
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    cells = np.arange(side * side, dtype=np.uint32).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    corners = np.array([0, 1, side, side, 1, side + 1], np.uint32)
    return np.stack([x, y, height(x, y)], 1).astype(np.float32), (cells + corners).reshape(-1, 3)


def write_glb(file: BinaryIO, points: Floats, faces: Indices) -> None:
    sizes = [points.nbytes, faces.nbytes]
    document = {
        "asset": {"version": "2.0"},
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": len(points)},
            {"bufferView": 1, "componentType": 5125, "type": "SCALAR", "count": faces.size},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": sizes[0]},
            {"buffer": 0, "byteLength": sizes[1], "byteOffset": sizes[0]},
        ],
        "buffers": [{"byteLength": sum(sizes)}],
    }
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    file.write(struct.pack("<4s3I4s", b"glTF", 2, 28 + len(text) + sum(sizes), len(text), b"JSON"))
    file.write(text + struct.pack("<I4s", sum(sizes), b"BIN\0"))
    file.write(points.tobytes() + faces.tobytes())


def write_obj(file: BinaryIO, points: Floats, faces: Indices) -> None:
    for line, rows in ((b"v %.6f %.6f %.6f\n", points), (b"f %d %d %d\n", faces + 1)):
        for part in np.array_split(rows, 100):
            file.write(line * len(part) % tuple(part.ravel().tolist()))


def write_ply(file: BinaryIO, points: Floats, faces: Indices) -> None:
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"element face {len(faces)}", "property list uchar uint vertex_indices", "end_header"]
    records = np.empty(len(faces), [("count", "u1"), ("corners", "<u4", 3)])
    records["count"], records["corners"] = 3, faces
    file.write("\n".join([*lines, ""]).encode() + points.tobytes() + records.tobytes())


def write_stl(file: BinaryIO, points: Floats, faces: Indices) -> None:
    file.write(bytes(80) + struct.pack("<I", len(faces)))
    for part in np.array_split(faces, 100):
        facets = np.zeros(
            len(part), [("normal", "<f4", 3), ("at", "<f4", (3, 3)), ("spare", "<u2")]
        )
        facets["at"] = points[part]
        file.write(facets.tobytes())


WRITERS: dict[str, Callable[[BinaryIO, Floats, Indices], None]] = {
    "glb": write_glb,
    "obj": write_obj,
    "ply": write_ply,
    "stl": write_stl,
}


def measure(*command: str | Path) -> NDArray[Any]:
    """Runs a command, and returns its wall time in seconds and its peak RSS in megabytes."""
    # A child's peak RSS starts at its parent's size, so a small launcher runs the command.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, kibibytes = run(sys.executable, "-c", launcher, *command).split()
    return np.array([float(seconds), int(kibibytes) * 1024 / 1e6])


def depth_error(depth: Floats) -> float:
    """The farthest that any pixel's point lies from the waves. An empty pixel is 2 away."""
    x, y, z = (CAMERA.eye + CAMERA.rays() * depth.reshape(-1, 1)).T
    return float(np.abs(z - height(x, y)).max())


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--formats", metavar="A,B", default=",".join(WRITERS))
    parser.add_argument("--pipelines", metavar="A,B", default="compute")
    parser.add_argument("--rounds", type=int, default=3, help="the fastest counts")
    args = parser.parse_args()

    results: dict[tuple[str, str], list[NDArray[Any]]] = {}
    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        depth = Path(scratch, "depth.npy")
        for kind in args.formats.split(","):
            model = Path(scratch, f"sheet.{kind}")
            commands: dict[str, list[str | Path]] = {"info": ["info", model]}
            for pipeline in args.pipelines.split(","):
                flags = [*CAMERA.flags(), "--pipeline", pipeline, "--aov", "depth"]
                commands[f"render, {pipeline}"] = ["render", model, *flags, "-o", depth]
            for triangles in (1_000_000, 10_000_000):
                with model.open("wb") as file:
                    WRITERS[kind](file, *sheet(triangles))
                for name, command in commands.items():
                    rounds = [measure(args.binary, *command) for _ in range(args.rounds)]
                    results.setdefault((kind, name), []).append(np.min(rounds, axis=0))
                    if name != "info":
                        worst = max(worst, depth_error(np.load(depth)))
            model.unlink()

    rows = []
    for key, (small, large) in results.items():
        seconds = (f"{small[0]:.2f}", f"{large[0]:.2f}", f"{large[0] / small[0]:.1f}")
        memory = (f"{small[1]:.0f}", f"{large[1]:.0f}", f"{large[1] / small[1]:.1f}")
        rows.append([*key, *seconds, *memory])
    header = ["Format", "Command", "1 M, s", "10 M, s", "Growth", "1 M, MB", "10 M, MB", "Growth"]
    print_table(header, rows, 2)
    print(f"\nNo pixel is farther than {worst:.1e} from the waves.")
    growth = max((large / small).max() for small, large in results.values())
    sys.exit(not (worst < 1e-4 and growth <= MAX_GROWTH))


if __name__ == "__main__":
    main()
