"""Times each pipeline against its peers on llvmpipe, on the benchmark views at 1280×720.

    ./dev run --version
    ./dev python scripts/benchmark.py target/release/triptych

The peers are bare OpenGL and F3D. All take turns, so that a busy machine slows them alike, and the
tables hold medians over the rounds. TRIPTYCH_CORPUS names the models' folder. llvmpipe is installed
from conda-forge into .toolchain/peers, or into the folder that PEERS_PREFIX names.
"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from views import BENCHMARK_VIEWS, fail, model_path, new_parser, print_table, run

SCRIPTS = Path(__file__).resolve().parent
PEER_PACKAGES = ("mesalib", "libegl", "libgl", "libopengl", "libglu")
F3D = "f3d~=4.0"


def install_from_conda(prefix: Path, *packages: str) -> None:
    found = filter(None, map(shutil.which, ("micromamba", "mamba", "conda")))
    conda = next(found, None) or fail("installing the peer needs micromamba or conda")
    print(f"installing {' '.join(packages)} into {prefix}", file=sys.stderr)
    channel = ("--override-channels", "--channel", "conda-forge")
    run(conda, "create", "--yes", "--prefix", prefix, *channel, *packages)


def peer_environment() -> dict[str, str]:
    """Puts a current llvmpipe in front of the system's OpenGL, installing it if need be."""
    prefix = Path(os.environ.get("PEERS_PREFIX") or SCRIPTS.parent / ".toolchain/peers").resolve()
    mesa = prefix / "lib/libEGL_mesa.so.0"
    if not mesa.exists():
        # Creating a prefix empties it, and this one may be somebody's environment.
        if prefix.is_dir() and any(prefix.iterdir()):
            fail(f"{prefix} has no lib/{mesa.name}; delete it, or name another in PEERS_PREFIX")
        install_from_conda(prefix, *PEER_PACKAGES)
    vendor = prefix / "egl-vendor.json"
    manifest = {"file_format_version": "1.0.0", "ICD": {"library_path": str(mesa)}}
    vendor.write_text(json.dumps(manifest))
    return os.environ | {
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(vendor),
        "EGL_PLATFORM": "surfaceless",
        "LD_LIBRARY_PATH": str(prefix / "lib"),
    }


def install_peer(requirement: str) -> None:
    """Installs a peer on demand, as it is large and only the benchmarks need it."""
    if not importlib.util.find_spec(requirement.partition("~")[0]):
        print(f"installing {requirement}", file=sys.stderr)
        run(sys.executable, "-m", "pip", "install", requirement)


def peer_ms(environment: dict[str, str], script: str, *arguments: str) -> float:
    """Runs a peer's script and returns its time: the last word, as F3D prints progress first."""
    return float(run(sys.executable, SCRIPTS / script, *arguments, env=environment).split()[-1])


def measure_process(*command: str) -> tuple[float, float]:
    """Runs a command, and returns its wall time in milliseconds and its peak RSS in megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    elapsed, process.returncode = time.perf_counter() - start, status
    if status:
        run(*command)  # A second run reports the error.
    return elapsed * 1e3, usage.ru_maxrss * 1024 / 1e6


def one_round(
    binary: str, view: list[str], choice: list[str], peers: dict[str, str] | None
) -> dict[str, float]:
    figures = {}
    for result in json.loads(run(binary, "bench", *view, *choice, "--json"))["results"]:
        for what in ("visibility", "frame"):
            figures[f"{result['pipeline']} {what}"] = result[f"{what}_ms"]
    if peers:
        figures["gl"] = peer_ms(peers, "gl_peer.py", *view)
    if "cpu frame" not in figures:
        return figures
    alone = run(binary, "bench", *view, "--pipelines", "cpu", "--threads", "1", "--json")
    figures["one thread"] = json.loads(alone)["results"][0]["frame_ms"]
    thumbnail = [*view[:-1], "512x512"]
    with tempfile.TemporaryDirectory() as folder:
        render = (binary, "render", "--pipeline", "cpu", "-o", f"{folder}/ours.png")
        figures["process"], figures["memory"] = measure_process(*render, *view, "--samples", "1")
        figures["thumbnail"], _ = measure_process(*render, *thumbnail, "--ground")
    if peers:
        figures["f3d"] = peer_ms(peers, "f3d_peer.py", "frame", *view)
        figures["f3d image"] = peer_ms(peers, "f3d_peer.py", "image", *view)
        figures["f3d thumbnail"] = peer_ms(peers, "f3d_peer.py", "image", *thumbnail)
    return figures


def print_pipelines(scenes: dict[str, dict[str, float]], has_peers: bool) -> None:
    rows = []
    for scene, figures in scenes.items():
        for pipeline in (key.split()[0] for key in figures if key.endswith(" visibility")):
            visibility, frame = figures[f"{pipeline} visibility"], figures[f"{pipeline} frame"]
            rows.append([scene, pipeline, f"{visibility:.1f}", f"{frame:.1f}"])
            if has_peers:
                rows[-1] += [f"{figures['gl']:.1f}", f"{visibility / figures['gl']:.2f}"]
    header = ["Scene", "Pipeline", "visibility_ms", "frame_ms"]
    print_table(header + (["OpenGL, ms", "Visibility ÷ OpenGL"] if has_peers else []), rows, 2)


def print_cpu(scenes: dict[str, dict[str, float]]) -> None:
    def against(figures: dict[str, float], ours: str, theirs: str) -> str:
        if theirs not in figures:
            return f"{figures[ours]:.1f}"
        ratio = figures[theirs] / figures[ours]
        return f"{figures[ours]:.1f} : {figures[theirs]:.1f} = {ratio:.1f}×"

    pairs = {
        "`visibility_ms` : OpenGL": ("cpu visibility", "gl"),
        "`frame_ms` : F3D": ("cpu frame", "f3d"),
        "File to PNG, ms : F3D": ("process", "f3d image"),
        "512×512 with `--ground`, ms : F3D": ("thumbnail", "f3d thumbnail"),
        "`frame_ms` : with one thread": ("cpu frame", "one thread"),
        "Peak memory, MB": ("memory", ""),
    }
    rows = [
        [name, *(against(figures, *pair) for figures in scenes.values())]
        for name, pair in pairs.items()
    ]
    print_table(["`cpu`", *scenes], rows, 1)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--pipelines", metavar="A,B", help="default: all that are available")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true", help="time only the pipelines")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    models = {scene: model_path(scene) for scene in BENCHMARK_VIEWS}
    peers = None if args.no_peer else peer_environment()
    if peers:
        install_peer(F3D)
    choice = ["--pipelines", args.pipelines] if args.pipelines else []

    scenes = {}
    for scene, camera in BENCHMARK_VIEWS.items():
        rounds = defaultdict(list)
        for number in range(args.rounds):
            print(f"{scene}, round {number + 1} of {args.rounds}", file=sys.stderr)
            view = [str(models[scene]), *camera.flags()]
            for key, figure in one_round(args.binary, view, choice, peers).items():
                rounds[key].append(figure)
        scenes[scene] = {key: median(figures) for key, figures in rounds.items()}

    print(f"{os.cpu_count()} cores; medians of {args.rounds} rounds.\n")
    print_pipelines(scenes, has_peers=peers is not None)
    if all("cpu frame" in figures for figures in scenes.values()):
        print()
        print_cpu(scenes)


if __name__ == "__main__":
    main()
