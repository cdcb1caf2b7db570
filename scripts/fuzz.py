"""Fuzzes each importer, the SPIR-V audit and the pass block's parser with libFuzzer.

    ./dev python scripts/fuzz.py                  # all of them, for ten minutes each
    ./dev python scripts/fuzz.py ply --seconds 60
    ./dev python scripts/fuzz.py ply --replay fuzz/artifacts/ply-crash-*

Seeds are the project's own small files, and those of TRIPTYCH_CORPUS if that is set. An input that
panics, hangs or runs out of memory is kept in fuzz/artifacts/, and the exit status is then 1.
"""

import hashlib
import json
import os
import resource
import struct
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from views import new_parser, run

ROOT = Path(__file__).resolve().parent.parent
FUZZ = ROOT / "fuzz"
MAX_SEED_BYTES = 64 << 10
# Under this limit, the importers refuse what they could not hold.
MAX_MEMORY_BYTES = 1 << 30
# Each target, with the extensions of its seeds.
TARGETS = {
    "gltf": ".gltf .glb",
    "obj": ".obj .mtl",
    "ply": ".ply",
    "stl": ".stl",
    "fbx": ".fbx",
    "dae": ".dae",
    "3mf": ".3mf .model",
    "off": ".off",
    "xyz": ".xyz",
    "spz": "",
    "splat": "",
    "image": ".hdr .exr .ktx2 .webp .gif .tif .jpg .png",
    "spirv": ".spv",
    "pass": ".glsl .slang .toml",
}
# These are the flags with which LLVM's SanitizerCoverage guides libFuzzer.
COVERAGE = ("level=4", "inline-8bit-counters", "pc-table", "trace-compares")


def build() -> Path:
    host = run("rustc", "--print", "host-tuple").strip()
    flags = ["--cfg=fuzzing", "-Cpasses=sancov-module"]
    flags += [f"-Cllvm-args=-sanitizer-coverage-{flag}" for flag in COVERAGE]
    # With a target named, build scripts are compiled without the flags.
    command = ["cargo", "build", "--target", host, "--target-dir", "target"]
    subprocess.run(command, cwd=FUZZ, env={**os.environ, "RUSTFLAGS": " ".join(flags)}, check=True)
    return FUZZ / "target" / host / "debug" / "triptych-fuzz"


def unpacked(path: Path) -> Iterator[bytes]:
    """A file's contents, and those that the fuzzer wraps in a container again."""
    data = path.read_bytes()
    yield data
    try:
        if data.startswith(b"glTF"):
            (length,) = struct.unpack_from("<I", data, 12)
            yield data[20 : 20 + length] + b"\0" + data[28 + length :]
        elif data.startswith(b"{"):
            document = json.loads(data)
            buffer = path.parent / document["buffers"][0].pop("uri")
            yield json.dumps(document, separators=(",", ":")).encode() + b"\0" + buffer.read_bytes()
        elif data.startswith(b"PK"):
            yield zipfile.ZipFile(path).read("3D/3dmodel.model")
    except (OSError, LookupError, TypeError, ValueError, struct.error):
        pass  # Some seeds are damaged on purpose, and others have no buffer in a file.


def splats(target: str) -> Iterator[bytes]:
    """Files of two splats, since real ones are far too large for seeds."""
    if target == "splat":
        yield struct.pack("<6f8B", 1, 2, 3, 0.1, 0.2, 0.3, *range(100, 108)) * 2
    for version in (1, 2, 3, 4) if target == "spz" else ():
        widths = (6 if version == 1 else 9, 1, 3, 3, 3 if version < 3 else 4, 9)
        streams = [bytes(range(100, 100 + 2 * width)) for width in widths]
        header = struct.pack("<4sII4B", b"NGSP", version, 2, 1, 12, 0, len(streams))
        if version == 4:
            # Each stream is a Zstandard frame of one raw block.
            frame = b"\x28\xb5\x2f\xfd\x20"
            sizes = list(map(len, streams))
            streams = [frame + struct.pack("<BHx", len(s), len(s) << 3 | 1) + s for s in streams]
            table = (struct.pack("<2Q", size + 9, size) for size in sizes)
            header += struct.pack("<I12x", 32) + b"".join(table)
        yield header + b"".join(streams)


def write_seeds(target: str, corpus: Path) -> None:
    folders = [FUZZ / "seeds", ROOT / "tests", ROOT / "assets", *ROOT.glob("target/*/build/trip*")]
    folders += map(Path, filter(None, [os.environ.get("TRIPTYCH_CORPUS")]))
    extensions = TARGETS[target].split()
    paths = (
        path for top in folders for path in top.rglob("*") if path.suffix.lower() in extensions
    )
    small = (path for path in paths if path.stat().st_size <= MAX_SEED_BYTES)
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in [*splats(target), *(data for path in small for data in unpacked(path))]:
        if len(seed) <= MAX_SEED_BYTES:
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def fuzz(fuzzer: Path, target: str, arguments: list[str]) -> bool:
    """Runs the fuzzer, and returns whether it has found nothing."""

    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))

    artifacts = FUZZ / "artifacts"
    artifacts.mkdir(exist_ok=True)
    known = set(artifacts.glob(f"{target}-*"))
    flags = ["-timeout=20", f"-artifact_prefix={artifacts}/{target}-"]
    env = {**os.environ, "TRIPTYCH_FUZZ_TARGET": target, "RAYON_NUM_THREADS": "1"}
    command = [str(fuzzer), *flags, *arguments]
    status = subprocess.run(command, env=env, preexec_fn=limit_memory, check=False).returncode
    return status == 0 and known == set(artifacts.glob(f"{target}-*"))


def search(fuzzer: Path, target: str, seconds: int) -> bool:
    corpus = FUZZ / "corpus" / target
    write_seeds(target, corpus)
    # With a child process, the search goes on after a crash.
    flags = ["-fork=1", "-ignore_crashes=1", f"-max_total_time={seconds}"]
    return fuzz(fuzzer, target, [*flags, f"-max_len={MAX_SEED_BYTES}", str(corpus)])


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--replay", nargs="+", metavar="FILE", help="run only these inputs")
    args = parser.parse_args()
    if unknown := set(args.targets) - set(TARGETS):
        parser.error(f"there is no target {min(unknown)}")
    fuzzer, failed = build(), []
    for target in args.targets or TARGETS:
        if not (
            fuzz(fuzzer, target, args.replay)
            if args.replay
            else search(fuzzer, target, args.seconds)
        ):
            failed.append(target)
    if failed:
        sys.exit(f"inputs have been found for {', '.join(failed)}")


if __name__ == "__main__":
    main()
