"""Times points against `GL_POINTS` and Gaussian splats against F3D, on llvmpipe at 1280×720.

    ./dev run --version
    ./dev python scripts/points_benchmark.py target/release/triptych

The cloud is ten million coloured points of Igea's surface, in the order of its triangles. The
splats are the corpus's biker. All take turns, and the tables hold medians over the rounds.
"""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmark import F3D, install_peer, measure_process, peer_environment, peer_ms
from raycast import placed_meshes
from views import BENCHMARK_VIEWS, Camera, Floats, model_path, new_parser, print_table, run

PIPELINES = ("cpu", "compute")
BIKER_VIEW = Camera((-2, -2.6, -3.5), (-0.1, -1.6, 0))


def write_cloud(path: Path, count: int) -> None:
    mesh, random = placed_meshes(str(model_path("Igea")))[0], np.random.default_rng(0)
    faces = np.repeat(
        np.arange(len(mesh.faces)), random.multinomial(count, mesh.area_faces / mesh.area)
    )
    weights = random.dirichlet(np.ones(3), count).astype("f4")
    records = np.zeros(count, [("position", "<f4", 3), ("rgba", "u1", 4)])
    records["position"] = np.einsum("nc,ncx->nx", weights, mesh.triangles.astype("f4")[faces])
    records["rgba"][:, :3] = (127.5 * mesh.face_normals + 127.5).astype("u1")[faces]
    properties = [
        *(f"float {axis}" for axis in "xyz"),
        *(f"uchar {name}" for name in ("red", "green", "blue", "alpha")),
    ]
    header = "".join(f"property {each}\n" for each in properties)
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\n{header}end_header\n"
    path.write_bytes(header.encode() + records.tobytes())


def write_splats(path: Path, count: int) -> None:
    """Random splats in a ball, as a `.splat` file. Their size does not depend on their number."""
    random = np.random.default_rng(0)
    positions = random.normal(BIKER_VIEW.target, 0.5, (count, 3))
    floats = np.hstack([positions, random.uniform(0.001, 0.01, (count, 3))]).astype("<f4")
    path.write_bytes(
        np.hstack([floats.view("u1"), random.integers(0, 256, (count, 8), "u1")]).tobytes()
    )


def write_biker(path: Path) -> None:
    """Unpacks the biker to a `.splat` file, since F3D reads neither of the corpus's formats."""
    source = model_path("Igea").parents[2] / "formats/splats/biker.compressed.ply"
    data, chunks = source.read_bytes().partition(b"end_header\n")[2], 597
    words = np.frombuffer(data, "<u4", offset=72 * chunks).reshape(-1, 4)
    ranges = np.frombuffer(data, "<f4", 18 * chunks).reshape(-1, 3, 2, 3).repeat(256, 0)

    def fields(column: int, shifts: list[int], tops: list[int]) -> Floats:
        return np.asarray((words[:, column, None] >> shifts & tops) / tops)

    def within(attribute: int, shares: Floats) -> Floats:
        low, high = ranges[: len(words), attribute].transpose(1, 0, 2)
        return np.asarray(low + (high - low) * shares)

    position, scale = (within(n, fields(2 * n, [21, 11, 0], [2047, 1023, 2047])) for n in (0, 1))
    rgba, smallest = (
        fields(3, [24, 16, 8, 0], [255]),
        (fields(1, [20, 10, 0], [1023]) - 0.5) * 2**0.5,
    )
    rotation, is_largest = np.zeros((len(words), 4)), np.arange(4) == words[:, 1:2] >> 30
    rotation[~is_largest] = smallest.ravel()
    rotation[is_largest] = np.sqrt(np.maximum(1 - (smallest**2).sum(1), 0))
    levels = np.hstack([255 * within(2, rgba[:, :3]), 255 * rgba[:, 3:], 128 * rotation + 128])
    floats = np.hstack([position, np.exp(scale)]).astype("<f4").view("u1")
    path.write_bytes(np.hstack([floats, levels.round().clip(0, 255).astype("u1")]).tobytes())


def bench(binary: str, *view: str) -> dict[str, dict[str, float]]:
    output = run(
        binary, "bench", *view, "--pipelines", ",".join(PIPELINES), "--repeat", "5", "--json"
    )
    return {result["pipeline"]: result for result in json.loads(output)["results"]}


def print_speeds(binary: str, cloud: Path, rounds: int) -> None:
    peers, points = peer_environment(), [str(cloud), *BENCHMARK_VIEWS["Igea"].flags()]
    splats = [str(cloud.with_name("biker.splat")), *BIKER_VIEW.flags()]
    figures = []
    for _ in range(rounds):
        small, solid = bench(binary, *points, "--point-size", "1"), bench(binary, *points)
        gl, biker = peer_ms(peers, "gl_points_peer.py", *points), bench(binary, *splats)
        f3d = peer_ms(peers, "f3d_peer.py", "frame", *splats)
        cases = [
            (small, "visibility_ms", gl),
            (small, "frame_ms", gl),
            (solid, "frame_ms", gl),
            (biker, "frame_ms", f3d),
        ]
        figures.append(
            [[peer, *(ours[name][key] for name in PIPELINES)] for ours, key, peer in cases]
        )
    names = [
        "Points of one pixel, `visibility_ms`",
        "The same, `frame_ms`",
        "Solid points, `frame_ms`",
        "The biker, `frame_ms`",
    ]
    rows = [
        [name, f"{peer:.1f}", *(f"{ms:.1f} = {peer / ms:.1f}×" for ms in ours)]
        for name, (peer, *ours) in zip(names, np.median(figures, axis=0), strict=True)
    ]
    print_table(["", "The peer", *(f"`{name}`" for name in PIPELINES)], rows, 1)


def growth_rows(binary: str, name: str, files: list[Path], view: Camera) -> list[list[str]]:
    """The cost of the second file, and its ratio to that of the first."""
    frames, rows = [bench(binary, str(file), *view.flags()) for file in files], []
    for pipeline in PIPELINES:
        figures = []
        for file, frame in zip(files, frames, strict=True):
            render = [
                binary,
                "render",
                str(file),
                *view.flags(),
                "--samples",
                "1",
                "--pipeline",
                pipeline,
            ]
            runs = [measure_process(*render, "-o", f"{file}.png") for _ in range(3)]
            figures.append([frame[pipeline]["frame_ms"], *min(runs)])
        cells = (
            f"{large:.0f} = {large / small:.1f}×" for small, large in zip(*figures, strict=True)
        )
        rows.append([f"{name}, `{pipeline}`", *cells])
    return rows


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    install_peer(F3D)
    with tempfile.TemporaryDirectory() as folder:
        clouds, splats = (
            [Path(folder, f"{size}.{ending}") for size in ("small", "large")]
            for ending in ("ply", "splat")
        )
        # A child's peak memory starts at its parent's, so the files are made in another process.
        with ProcessPoolExecutor(1) as pool:
            list(pool.map(write_cloud, clouds, (10**6, 10**7)))
            list(pool.map(write_splats, splats, (10**5, 10**6)))
            pool.submit(write_biker, Path(folder, "biker.splat")).result()
        print_speeds(args.binary, clouds[1], args.rounds)
        rows = growth_rows(args.binary, "10 million points", clouds, BENCHMARK_VIEWS["Igea"])
        rows += growth_rows(args.binary, "A million splats", splats, BIKER_VIEW)
        print()
        print_table(
            ["Against a tenth as many", "`frame_ms`", "File to PNG, ms", "Peak memory, MB"], rows, 1
        )


if __name__ == "__main__":
    main()
