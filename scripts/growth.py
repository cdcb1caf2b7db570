"""How CPU time grows with stacked blended layers, and with the corners of one concave polygon.

    ./dev run --version
    ./dev python scripts/growth.py target/release/triptych

Each figure is the user and system time of a whole run at 32x32, the least of several. The exit
status is 1 if ten times the input costs twenty times the time or more.
"""

import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from views import Floats, new_parser, print_table, run

MAX_GROWTH = 20
LAYER_COUNTS = (300, 3_000, 30_000)
CORNER_COUNTS = (3_000, 30_000, 300_000)


def layers(count: int) -> str:
    """Translucent squares, one behind the other, in shuffled order."""
    depths = np.random.default_rng(0).permutation(count) / count
    square = "v -1 -1 {0}\nv 1 -1 {0}\nv 1 1 {0}\nv -1 1 {0}\nf -4 -3 -2 -1\n"
    return "mtllib model.mtl\nusemtl veil\n" + "".join(map(square.format, depths))


def polygon(x: Floats, y: Floats) -> str:
    vertices = "".join(map("v {} {} 0\n".format, x, y))
    return f"{vertices}f {' '.join(map(str, range(1, len(x) + 1)))}\n"


def star(count: int) -> str:
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radius = np.random.default_rng(0).uniform(0.2, 1, count)
    return polygon(radius * np.cos(angle), radius * np.sin(angle))


def comb(count: int) -> str:
    x, y = np.linspace(1, -1, count - 2), np.arange(count - 2) // 2 % 2 * 1.8 - 0.8
    return polygon(np.append([-1, 1], x), np.append([-1, -1], y))


def spiral(count: int) -> str:
    angle = 10 + np.arange(count // 2) * np.pi / 32
    angle, radius = np.append(angle, angle[::-1]), np.append(angle + 3, angle[::-1]) / angle[-1]
    return polygon(radius * np.cos(angle), radius * np.sin(angle))


def cpu_seconds(*command: str | Path) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    run(*command)
    return spent() - before


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("binary")
    parser.add_argument("--pipelines", metavar="A,B", default="cpu,compute")
    parser.add_argument("--rounds", type=int, default=3, help="the least counts")
    args = parser.parse_args()

    cases: list[tuple[Callable[[int], str], tuple[int, ...], str]] = [
        *((layers, LAYER_COUNTS, pipeline) for pipeline in args.pipelines.split(",")),
        *((shape, CORNER_COUNTS, "cpu") for shape in (star, comb, spiral)),
    ]
    rows, max_ratio = [], 0.0
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.obj")
        model.with_suffix(".mtl").write_text("newmtl veil\nd 0.01\n")
        for write, counts, pipeline in cases:
            flags = ["--size", "32x32", "--pipeline", pipeline, "-o", f"{scratch}/out.png"]
            seconds = []
            for count in counts:
                model.write_text(write(count))
                command = [args.binary, "render", model, *flags]
                seconds.append(min(cpu_seconds(*command) for _ in range(args.rounds)))
            growth = np.divide(seconds[1:], seconds[:-1])
            max_ratio = max(max_ratio, growth.max())
            figures = [*(f"{each:.3f}" for each in seconds), *(f"{each:.1f}" for each in growth)]
            rows.append([write.__name__, pipeline, f"{counts[0]:,}", *figures])
    header = ["Input", "Pipeline", "n", "n, s", "10 n, s", "100 n, s", "Growth", "Growth"]
    print_table(header, rows, 2)
    sys.exit(bool(max_ratio >= MAX_GROWTH))


if __name__ == "__main__":
    main()
