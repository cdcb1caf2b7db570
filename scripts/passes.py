"""Measures users' passes: the fog's error against NumPy, and the time from a save to its picture.

    ./dev test --no-run
    ./dev run --version
    ./dev python scripts/passes.py target/release/triptych

The viewer runs under Xvfb. Each save has a new constant, so no cache has its shader.
"""

import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from PIL import ImageGrab

from views import new_parser, print_table, run

ROOT = Path(__file__).parent.parent
PIPELINES = ("compute", "mesh", "rt", "query", "vertex")
FOGS = ("fog.glsl", "fog.slang", "fog.spv")
TIMEOUT_SECONDS = 60


def fog_errors(binary: str, folder: Path, pipeline: str) -> list[float]:
    """The greatest relative error of each fog."""
    flags = [binary, "render", "--validate", "--size", "320x180", "--pipeline", pipeline]
    run(*flags, "--aov", "color,depth", "-o", folder / "{aov}.npy")
    expected = np.load(folder / "color.npy").astype(np.float64)
    expected[..., :3] *= np.exp(-0.1 * np.load(folder / "depth.npy").astype(np.float64))[..., None]
    errors = []
    for name in FOGS:
        run(*flags, "--pass", folder / name, "-o", folder / "fogged.npy")
        difference = np.abs(np.load(folder / "fogged.npy") - expected)
        errors.append(float((difference / np.maximum(expected, 1e-6)).max()))
    return errors


def marked(example: Path, is_red: bool) -> str:
    """An example whose last function paints the top left corner red, or else green."""
    head, tail = example.read_text().rsplit(" pixel) {\n", 1)
    vec4 = "float4" if example.suffix == ".slang" else "vec4"
    level = 9 + random.random()
    color = f"{level}, 0, 0, 1" if is_red else f"0, {level}, 0, 1"
    return (
        f"{head} pixel) {{\n    if (pixel.x < 32 && pixel.y < 32) return {vec4}({color});\n{tail}"
    )


def wait_for_corner(display: str, is_red: bool) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        red, green = np.asarray(ImageGrab.grab((2, 2, 3, 3), xdisplay=display))[0, 0, :2].tolist()
        if (red - green if is_red else green - red) > 50:
            return
        time.sleep(0.02)
    raise TimeoutError("the viewer has not shown the pass")


def reload_seconds(binary: str, display: str, example: Path, path: Path, saves: int) -> list[float]:
    """The time from each save until the window shows it, for the built-in scene at rest."""
    path.write_text(marked(example, True))
    command = [binary, "view", "--verbose", "--no-panel", "--tonemap", "none", "--pass", str(path)]
    environment = {**os.environ, "DISPLAY": display}
    seconds = []
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as viewer:
        try:
            assert viewer.stderr is not None
            next(line for line in viewer.stderr if line.startswith("at rest"))
            for save in range(saves):
                time.sleep(1)
                start = time.monotonic()
                path.write_text(marked(example, save % 2 == 1))
                wait_for_corner(display, save % 2 == 1)
                seconds.append(time.monotonic() - start)
        finally:
            viewer.kill()
    return seconds


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--saves", type=int, default=7)
    args = parser.parse_args()
    server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24", "-nolisten", "tcp"]
    server.append("-noreset")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "tests/passes", folder, dirs_exist_ok=True)
        run("glslc", folder / "fog.comp", "-o", folder / "fog.spv")
        errors = [[p, *(f"{e:.1e}" for e in fog_errors(args.binary, folder, p))] for p in PIPELINES]
        print_table(["Greatest relative error", *FOGS], errors, 1)

        examples = [folder / "fog.glsl", folder / "fog.slang"]
        examples += [ROOT / "assets/passes" / file for file in ("ssao.glsl", "toon.glsl")]
        rows = []
        with subprocess.Popen(server, stdout=subprocess.PIPE, text=True) as xvfb:
            try:
                assert xvfb.stdout is not None
                display = ":" + xvfb.stdout.readline().strip()
                for example in examples:
                    edited = folder / f"edited{example.suffix}"
                    seconds = reload_seconds(args.binary, display, example, edited, args.saves)
                    rows.append([example.name, f"{median(seconds):.2f}", f"{max(seconds):.2f}"])
            finally:
                xvfb.terminate()
        print_table(["From a save to its picture, s", "Median", "Worst"], rows, 1)


if __name__ == "__main__":
    main()
