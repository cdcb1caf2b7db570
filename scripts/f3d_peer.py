"""Prints the milliseconds that F3D takes with its defaults, on whichever EGL it finds.

frame  one frame, with no read-back: the yardstick for `frame_ms`
image  from making the engine to a written PNG, without starting Python or importing F3D
"""

import argparse
import ctypes
import tempfile
from typing import Any

import f3d

from views import add_camera_flags, median_ms, new_parser

# The options that F3D's manual gives for Gaussian splats.
SPLAT_OPTIONS = {
    "model.point_sprites.type": "gaussian",
    "model.point_sprites.size": 1.0,
    "model.point_sprites.absolute_size": True,
    "model.coloring": "direct",
    "render.effect.blending.mode": "sort",
}


def engine_for(args: argparse.Namespace) -> Any:
    f3d.Engine.autoload_plugins()
    engine = f3d.Engine.create_egl()
    engine.window.size = args.size
    if args.model.endswith((".spz", ".splat")):
        engine.options.update(SPLAT_OPTIONS)
    engine.scene.add(args.model)
    engine.window.camera.state = f3d.CameraState(args.eye, args.target, (0, 1, 0), args.fov)
    return engine


def frame_ms(args: argparse.Namespace) -> float:
    engine, opengl = engine_for(args), ctypes.CDLL("libOpenGL.so.0")

    def frame() -> None:
        engine.window.camera.azimuth(0.1)
        engine.window.render()
        opengl.glFinish()

    return median_ms(frame, repeat=5)


def image_ms(args: argparse.Namespace) -> float:
    def image() -> None:
        engine = engine_for(args)
        with tempfile.TemporaryDirectory() as folder:
            engine.window.render_to_image().save(f"{folder}/f3d.png")

    return median_ms(image, warm_up=0, repeat=1)


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("what", choices=("frame", "image"))
    parser.add_argument("model")
    add_camera_flags(parser, default_size="1280x720")
    args = parser.parse_args()
    print(f"{frame_ms(args) if args.what == 'frame' else image_ms(args):.1f}")


if __name__ == "__main__":
    main()
