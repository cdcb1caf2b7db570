"""Prints the milliseconds of a frame of `GL_POINTS`: one draw of coloured points, no read-back.

The points are one pixel wide. `points_benchmark.py` writes their file, and runs this on llvmpipe.
"""

from pathlib import Path

import moderngl

from gl_peer import world_to_clip
from views import add_camera_flags, camera_of, fail, median_ms, new_parser

VERTEX_SHADER = """#version 330
uniform mat4 m; in vec3 p; in vec4 rgba; flat out vec4 v;
void main() { gl_Position = m * vec4(p, 1); v = rgba; }"""
FRAGMENT_SHADER = """#version 330
flat in vec4 v; out vec4 c; void main() { c = v; }"""


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("cloud", type=Path, help="binary PLY: three floats and four bytes a point")
    add_camera_flags(parser, default_size="1280x720")
    args = parser.parse_args()
    camera, records = camera_of(args), args.cloud.read_bytes().partition(b"end_header\n")[2]
    # moderngl's stubs give its keyword arguments the wrong type.
    context = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
    program = context.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
    draw = context.vertex_array(program, [(context.buffer(records), "3f 4f1", "p", "rgba")])
    target = context.simple_framebuffer((camera.width, camera.height))
    target.use()
    context.enable(moderngl.DEPTH_TEST)
    program["m"] = tuple(world_to_clip(camera, near=0.01).T.ravel())

    def frame() -> None:
        target.clear()
        draw.render(moderngl.POINTS)
        context.finish()

    elapsed = median_ms(frame, warm_up=1, repeat=3)
    print(f"{elapsed:.1f}" if any(target.read()) else fail("nothing was drawn"))


if __name__ == "__main__":
    main()
