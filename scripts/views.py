"""Cameras, the benchmark views, and what the scripts share in driving a `triptych` binary."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Vector = tuple[float, float, float]


def unit(v: ArrayLike) -> Floats:
    result: Floats = np.asarray(v, np.float64) / np.linalg.norm(np.asarray(v))
    return result


def vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, np.float64).tolist()
    return x, y, z


@dataclass(frozen=True)
class Camera:
    eye: Vector
    target: Vector
    fov: float = 45.0
    width: int = 1280
    height: int = 720
    roll: float = 0.0
    """Degrees about the view axis."""
    intrinsics: tuple[float, float, float, float] | None = None
    """fx, fy, cx and cy, in place of `fov`."""

    def axes(self) -> tuple[Floats, Floats, Floats]:
        """The camera's right, up and forward."""
        forward = unit(np.subtract(self.target, self.eye))
        right = unit(np.cross(forward, [0, 1, 0]))
        up, cos, sin = (
            np.cross(right, forward),
            np.cos(np.radians(self.roll)),
            np.sin(np.radians(self.roll)),
        )
        return cos * right + sin * up, cos * up - sin * right, forward

    def orbited(self, degrees: float) -> Floats:
        """The camera-to-world matrix, after a turn about the vertical through the target."""
        right, up, forward = self.axes()
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        turn = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
        pose = np.eye(4)
        pose[:3] = turn @ np.column_stack([right, up, -forward, np.subtract(self.eye, self.target)])
        pose[:3, 3] += self.target
        return pose

    def flags(self) -> list[str]:
        """This camera, as `triptych` flags."""

        def flag(name: str, values: ArrayLike) -> str:
            return f"--{name}={','.join(map(repr, np.ravel(values).astype(float).tolist()))}"

        lens = flag("intrinsics", self.intrinsics) if self.intrinsics else flag("fov", self.fov)
        place = [flag("eye", self.eye), flag("target", self.target)]
        if self.roll:
            place = [flag("camera-to-world", self.orbited(0))]
        return [*place, lens, "--size", f"{self.width}x{self.height}"]

    def rays(self) -> Floats:
        """Camera ray directions through pixel centres, top row first, scaled to unit depth."""
        right, up, forward = self.axes()
        focal = self.height / 2 / np.tan(np.radians(self.fov) / 2)
        fx, fy, cx, cy = self.intrinsics or (focal, focal, self.width / 2, self.height / 2)
        x, y = (np.arange(self.width) + 0.5 - cx) / fx, (cy - np.arange(self.height) - 0.5) / fy
        rays: Floats = forward + x[None, :, None] * right + y[:, None, None] * up
        return rays.reshape(-1, 3)


BENCHMARK_VIEWS = {
    "Sponza": Camera((-9, 1.8, -0.4), (6, 3.5, 0.3), 60),
    "Igea": Camera((0.06, 0.04, 0.12), (0, 0, 0), 45),
    "DamagedHelmet": Camera((1.2, 0.8, 2.3), (0, 0, -0.2), 45),
}


def new_parser(description: str | None) -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    return argparse.ArgumentParser(description=description, formatter_class=formatter)


def add_camera_flags(parser: argparse.ArgumentParser, default_size: str) -> None:
    def point(text: str) -> Vector:
        return vector([float(x) for x in text.split(",")])

    def size(text: str) -> tuple[int, int]:
        width, height = map(int, text.split("x"))
        return width, height

    parser.add_argument("--eye", type=point, required=True)
    parser.add_argument("--target", type=point, required=True)
    parser.add_argument("--fov", type=float, default=45.0, help="vertical, in degrees")
    parser.add_argument("--size", type=size, default=default_size)


def camera_of(args: argparse.Namespace) -> Camera:
    return Camera(args.eye, args.target, args.fov, *args.size)


def median_ms(work: Callable[[], None], warm_up: int = 2, repeat: int = 7) -> float:
    times = []
    for _ in range(warm_up + repeat):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:]) * 1e3


def fail(message: str) -> NoReturn:
    """Prints an error and exits with status 2. As in `triptych`, 1 is kept for a finding."""
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def model_path(scene: str) -> Path:
    corpus = os.environ.get("TRIPTYCH_CORPUS") or fail("set TRIPTYCH_CORPUS to the models' folder")
    path = Path(corpus, "scenes", scene, f"{scene}.glb")
    return path if path.is_file() else fail(f"{path} does not exist")


def run(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    """The command's standard output. Its standard error is shown only if it fails."""
    words = [str(word) for word in command]
    try:
        result = subprocess.run(words, env=env, capture_output=True, text=True, check=False)
    except OSError as error:
        fail(f"cannot run {words[0]}: {error.strerror}")
    if result.returncode:
        fail(f"{shlex.join(words)} ended with {result.returncode}:\n{result.stderr.strip()}")
    return result.stdout


def available_pipelines(binary: str) -> list[str]:
    """The pipelines of the device that `triptych` chooses; with no device, only `cpu`."""
    devices = json.loads(run(binary, "info", "--json"))["devices"]
    offers = [offer for device in devices if device["selected"] for offer in device["pipelines"]]
    names = [offer["pipeline"] for offer in offers if offer["available"]]
    return names or ["cpu"]


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> None:
    """Prints a padded Markdown table. Columns after the first `text_columns` align right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + "-:"[i >= text_columns] for i, width in enumerate(widths)]
    for row in (header, rule, *rows):
        cells = (f"{cell:{'<>'[i >= text_columns]}{widths[i]}}" for i, cell in enumerate(row))
        print("|", " | ".join(cells), "|")
