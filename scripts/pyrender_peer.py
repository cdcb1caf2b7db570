"""Prints pyrender's time in milliseconds for one view, with colour and depth read back.

It has one directional light and an ambient term, and multisamples four times.
`python_benchmark.py` runs it on llvmpipe.
"""

import os
from itertools import count

import numpy as np
import trimesh

from views import add_camera_flags, camera_of, fail, median_ms, new_parser


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("model")
    add_camera_flags(parser, default_size="512x512")
    args = parser.parse_args()
    view = camera_of(args)

    # pyrender reads the variable as it is imported, and uses a name that NumPy 2 has dropped.
    os.environ["PYOPENGL_PLATFORM"] = "egl"
    vars(np)["infty"] = np.inf
    import pyrender

    model = trimesh.load_scene(args.model, process=False)
    scene = pyrender.Scene.from_trimesh_scene(model, ambient_light=[0.3] * 3)
    camera = scene.add(pyrender.PerspectiveCamera(np.radians(view.fov), znear=scene.scale / 1000))
    scene.add(pyrender.DirectionalLight(intensity=3), parent_node=camera)
    renderer, degrees = pyrender.OffscreenRenderer(view.width, view.height), count(0, 0.1)

    def frame() -> None:
        scene.set_pose(camera, view.orbited(next(degrees)))
        if not renderer.render(scene)[1].any():
            fail("nothing was drawn")

    print(median_ms(frame))


if __name__ == "__main__":
    main()
