"""Times the CPU ray tracer's BVH against Embree's, on the same triangles and the same rays.

    ./dev python scripts/ray_benchmark.py

The rays are three random bounces of a 640×360 view, traced on one thread; builds use all cores.
Embree has its default settings and one flat mesh. It is installed from conda-forge into
.toolchain/embree. The two take turns, and the table holds medians over the rounds.
"""

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmark import SCRIPTS, install_from_conda
from path_benchmark import scenes
from views import new_parser, print_table, run


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    prefix = SCRIPTS.parent / ".toolchain/embree"
    if not (prefix / "include/embree4").exists():
        install_from_conda(prefix, "embree>=4,<5")
    manifest = f"--manifest-path={SCRIPTS.parent}/Cargo.toml"
    ours = ["cargo", "run", "--release", manifest, "--example=ray_benchmark", "--"]
    paths = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    rows, models = [], scenes()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        run("cc", "-O2", SCRIPTS / "embree_peer.c", *paths, "-lembree4", "-o", "peer")
        for name, (model, camera) in models.items():
            np.hstack(np.broadcast_arrays(camera.eye, camera.rays())).astype("f4").tofile("camera")
            commands: list[list[str | Path]] = [[*ours, model, "camera", "."], ["./peer"]]
            rounds = [[run(*line).split() for line in commands] for _ in range(args.rounds)]
            figures = np.median(np.array(rounds, float), axis=0).T
            rows.append([name, *(f"{a:.1f} : {b:.1f}" for a, b in figures[:3])])
            rows[-1].append("{:.0f} : {:.0f}".format(*figures[3]))
    header = ["Ours : Embree", "Build, ms", "Closest hit, Mrays/s", "Shadow, Mrays/s", "Hits"]
    print_table(header, rows, 1)


if __name__ == "__main__":
    main()
