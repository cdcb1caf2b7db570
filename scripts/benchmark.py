"""Times each pipeline against bare OpenGL on llvmpipe, on the benchmark views at 1280×720.

    ./dev run --version
    ./dev python scripts/benchmark.py target/release/triptych

The two take turns, so that a busy machine slows both alike, and the table holds medians over the
rounds. TRIPTYCH_CORPUS names the models' folder. llvmpipe is installed from conda-forge into
.toolchain/peers, or into the folder that PEERS_PREFIX names.
"""

import json
import os
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any

from views import BENCHMARK_VIEWS, fail, model_path, new_parser, print_table, run

SCRIPTS = Path(__file__).resolve().parent
PEER_PACKAGES = ("mesalib", "libegl", "libgl", "libopengl", "libglu")


def peer_environment() -> dict[str, str]:
    """Puts a current llvmpipe in front of the system's OpenGL, installing it if need be."""
    prefix = Path(os.environ.get("PEERS_PREFIX") or SCRIPTS.parent / ".toolchain/peers").resolve()
    mesa = prefix / "lib/libEGL_mesa.so.0"
    if not mesa.exists():
        # Creating a prefix empties it, and this one may be somebody's environment.
        if prefix.is_dir() and any(prefix.iterdir()):
            fail(f"{prefix} has no lib/{mesa.name}; delete it, or name another in PEERS_PREFIX")
        found = filter(None, map(shutil.which, ("micromamba", "mamba", "conda")))
        conda = next(found, None) or fail("the peer needs micromamba or conda; see --no-peer")
        print(f"installing llvmpipe into {prefix}", file=sys.stderr)
        channel = ("--override-channels", "--channel", "conda-forge")
        run(conda, "create", "--yes", "--prefix", prefix, *channel, *PEER_PACKAGES)
    vendor = prefix / "egl-vendor.json"
    manifest = {"file_format_version": "1.0.0", "ICD": {"library_path": str(mesa)}}
    vendor.write_text(json.dumps(manifest))
    return os.environ | {
        "__EGL_VENDOR_LIBRARY_FILENAMES": str(vendor),
        "EGL_PLATFORM": "surfaceless",
        "LD_LIBRARY_PATH": str(prefix / "lib"),
    }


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
    peer = None if args.no_peer else peer_environment()
    choice = ["--pipelines", args.pipelines] if args.pipelines else []

    rows = []
    for scene, camera in BENCHMARK_VIEWS.items():
        view = [str(models[scene]), *camera.flags()]
        results: dict[str, list[dict[str, Any]]] = defaultdict(list)
        peer_times = []
        for number in range(args.rounds):
            print(f"{scene}, round {number + 1} of {args.rounds}", file=sys.stderr)
            report = json.loads(run(args.binary, "bench", *view, *choice, "--json"))
            for result in report["results"]:
                results[result["pipeline"]].append(result)
            if peer:
                peer_times.append(
                    float(run(sys.executable, SCRIPTS / "gl_peer.py", *view, env=peer))
                )
        for pipeline, rounds in results.items():
            visibility = median(result["visibility_ms"] for result in rounds)
            frame = median(result["frame_ms"] for result in rounds)
            row = [scene, pipeline, f"{visibility:.1f}", f"{frame:.1f}"]
            if peer:
                row += [f"{median(peer_times):.1f}", f"{visibility / median(peer_times):.2f}"]
            rows.append(row)

    print(f"{report['device']}, {os.cpu_count()} cores; medians of {args.rounds} rounds.\n")
    header = ["Scene", "Pipeline", "visibility_ms", "frame_ms"]
    print_table(header + (["OpenGL, ms", "Visibility ÷ OpenGL"] if peer else []), rows, 2)


if __name__ == "__main__":
    main()
