"""Prints the milliseconds of a frame of bare OpenGL, the yardstick for `visibility_ms`.

One draw, back faces culled, no textures, no read-back. It uses whichever EGL it finds;
benchmark.py starts it with a current llvmpipe.
"""

import moderngl
import numpy as np

from raycast import placed_meshes
from views import Camera, Floats, add_camera_flags, camera_of, fail, median_ms, new_parser, unit

VERTEX_SHADER = """#version 330
uniform mat4 m; in vec3 p; void main() { gl_Position = m * vec4(p, 1); }"""
FRAGMENT_SHADER = """#version 330
out vec4 c; void main() { c = vec4(1); }"""


def world_to_clip(camera: Camera, near: float) -> Floats:
    back = unit(np.subtract(camera.eye, camera.target))
    right = unit(np.cross([0, 1, 0], back))
    rotation = np.array([right, np.cross(back, right), back])
    view = np.block(
        [[rotation, -rotation @ np.array(camera.eye)[:, None]], [np.array([[0, 0, 0, 1]])]]
    )
    focal = 1 / np.tan(np.radians(camera.fov) / 2)
    projection = [
        [focal * camera.height / camera.width, 0, 0, 0],
        [0, focal, 0, 0],
        [0, 0, -1, -2 * near],
        [0, 0, -1, 0],
    ]
    result: Floats = np.array(projection) @ view
    return result


def frame_ms(model: str, camera: Camera) -> float:
    meshes = placed_meshes(model)
    starts = np.cumsum([0] + [len(m.vertices) for m in meshes[:-1]])
    vertices = np.concatenate([m.vertices for m in meshes]).astype("f4")
    faces = [m.faces + start for m, start in zip(meshes, starts, strict=True)]
    indices = np.concatenate(faces).astype("u4")
    # moderngl's stubs give its keyword arguments the wrong type.
    context = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
    program = context.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
    layout = [(context.buffer(vertices), "3f", "p")]
    draw = context.vertex_array(program, layout, context.buffer(indices))
    target = context.simple_framebuffer((camera.width, camera.height))
    target.use()
    context.enable(moderngl.DEPTH_TEST | moderngl.CULL_FACE)
    matrix = world_to_clip(camera, near=float(np.ptp(vertices) / 1000))
    program["m"] = tuple(matrix.T.ravel())

    def frame() -> None:
        target.clear()
        draw.render()
        context.finish()

    elapsed = median_ms(frame)
    return elapsed if any(target.read()) else fail("nothing was drawn")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("model")
    add_camera_flags(parser, default_size="1280x720")
    args = parser.parse_args()
    print(f"{frame_ms(args.model, camera_of(args)):.1f}")


if __name__ == "__main__":
    main()
