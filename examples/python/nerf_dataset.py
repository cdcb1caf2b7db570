"""Renders a model as a NeRF dataset: train, val and test views, with depth.

python nerf_dataset.py model.glb dataset
"""

import argparse
from pathlib import Path

import triptych as tp

# A depth image holds millimetres, as nerfstudio expects.
DEPTH_SCALE = 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--views", type=int, default=100, help="the number of training views")
    parser.add_argument("--size", type=int, default=800)
    args = parser.parse_args()

    # NeRF's scenes lie within the cube from -1 to 1.
    scene = tp.Scene.load(args.model)
    low, high = scene.bounds
    scale = 2 / (high - low).max()
    x, y, z = -scale * (low + high) / 2
    scene.objects[0].pose = [[scale, 0, 0, x], [0, scale, 0, y], [0, 0, scale, z]]

    camera = tp.Camera(fov=40, size=(args.size, args.size))
    held_out = max(args.views // 10, 1)
    splits = {
        "train": camera.orbit(scene, args.views),
        "val": camera.replace(azimuth=100).orbit(scene, held_out),
        "test": camera.turntable(scene, held_out),
    }
    renderer = tp.Renderer()
    for split, cameras in splits.items():
        views = []
        for index, camera in enumerate(cameras):
            out = renderer.render(scene, camera, ["rgba", "depth"], background="transparent")
            color, depth = f"./{split}/r_{index}", f"./{split}/r_{index}_depth.png"
            # The original NeRF's loaders add ".png" to `file_path`.
            out.save(args.folder / f"{color}.png")
            out.save(args.folder / depth, "depth", depth_scale=DEPTH_SCALE)
            views.append(tp.View(camera, color, depth))
        tp.save_views(args.folder / f"transforms_{split}.json", views)


if __name__ == "__main__":
    main()
