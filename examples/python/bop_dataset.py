"""Renders a 6-DoF pose dataset in the layout of the BOP benchmark, with masks and boxes.

    python bop_dataset.py dataset models/obj_000001.ply models/obj_000002.ply

The models are in millimetres, as BOP's are, and the first has the `obj_id` 1. The world's frame is
the camera's, so an object's pose is BOP's `cam_R_m2c` and `cam_t_m2c`.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import triptych as tp

# A depth image holds tenths of a millimetre. BOP's `depth_scale` is the inverse of Triptych's.
STEPS_PER_MM = 10


def random_pose(random: np.random.Generator, bounds: NDArray[Any]) -> NDArray[Any]:
    """A uniformly random rotation, with the model's middle somewhere in front of the camera."""
    q, r = np.linalg.qr(random.normal(size=(3, 3)))
    rotation = q * np.sign(np.diag(r))
    rotation *= np.linalg.det(rotation)
    diameter = np.linalg.norm(bounds[1] - bounds[0])
    middle = diameter * random.uniform([-1, -0.7, 2], [1, 0.7, 4])
    return np.column_stack([rotation, middle - rotation @ bounds.mean(0)])


def box(mask: NDArray[np.bool_], origin: tuple[int, int] = (0, 0)) -> list[int]:
    """The bounding box as x, y, width and height, or -1 four times for an empty mask."""
    rows, columns = np.nonzero(mask)
    if rows.size == 0:
        return [-1] * 4
    x, y = int(columns.min()), int(rows.min())
    return [x - origin[0], y - origin[1], int(columns.max()) - x + 1, int(rows.max()) - y + 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--backgrounds", type=Path, nargs="+", default=[], help="photos")
    args = parser.parse_args()
    folder = args.folder / "train" / "000000"
    for name in ("mask", "mask_visib"):
        (folder / name).mkdir(parents=True, exist_ok=True)

    width, height = 640, 480
    K = np.array([[572.4, 0, 325.3], [0, 573.6, 242.0], [0, 0, 1]])
    camera = tp.Camera.opencv(K, np.eye(4), size=(width, height))
    # BOP measures a whole object on a canvas three times as large, to count what the edges cut off.
    wide_K = K + np.array([[0, 0, width], [0, 0, height], [0, 0, 0]])
    wide = tp.Camera.opencv(wide_K, np.eye(4), size=(3 * width, 3 * height))

    scene, renderer, random = tp.Scene(), tp.Renderer(), np.random.default_rng(0)
    objects = [scene.add(path) for path in args.models]
    bounds = [each.model.bounds for each in objects]
    # An object may fall outside the picture, which is then blank.
    warnings.filterwarnings("ignore", "the picture is blank", tp.TriptychWarning)

    tables: dict[str, dict[int, Any]] = {"scene_camera": {}, "scene_gt": {}, "scene_gt_info": {}}
    for image in range(args.images):
        for each, each_bounds in zip(objects, bounds, strict=True):
            each.pose, each.visible = random_pose(random, each_bounds), True
        out = renderer.render(
            scene,
            camera,
            ["rgba", "depth", "object"],
            background=random.choice(args.backgrounds) if args.backgrounds else random.random(3),
            env_rotation=random.uniform(0, 360),
        )
        out.save(folder / f"rgb/{image:06}.png")
        out.save(folder / f"depth/{image:06}.png", "depth", depth_scale=STEPS_PER_MM)

        poses, infos = [], []
        for each in objects:
            for other in objects:
                other.visible = other == each
            whole = renderer.render(scene, wide, "object")["object"] >= 0
            mask, visible = whole[height:-height, width:-width], out["object"] == each.id
            Image.fromarray(mask).convert("L").save(folder / f"mask/{image:06}_{each.id:06}.png")
            name = f"mask_visib/{image:06}_{each.id:06}.png"
            Image.fromarray(visible).convert("L").save(folder / name)
            rotation, translation = each.pose[:3, :3].ravel().tolist(), each.pose[:3, 3].tolist()
            poses.append({"obj_id": each.id + 1, "cam_R_m2c": rotation, "cam_t_m2c": translation})
            infos.append(
                {
                    "bbox_obj": box(whole, (width, height)),
                    "bbox_visib": box(visible),
                    "px_count_all": int(whole.sum()),
                    "px_count_valid": int(mask.sum()),
                    "px_count_visib": int(visible.sum()),
                    "visib_fract": int(visible.sum()) / max(int(whole.sum()), 1),
                }
            )
        lens = {"cam_K": K.ravel().tolist(), "depth_scale": 1 / STEPS_PER_MM}
        for table, entry in zip(tables.values(), (lens, poses, infos), strict=True):
            table[image] = entry

    for name, table in tables.items():
        (folder / f"{name}.json").write_text(json.dumps(table, indent=1))


if __name__ == "__main__":
    main()
