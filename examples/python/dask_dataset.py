"""Renders views of many models on a Dask cluster, shard by shard.

    python dask_dataset.py dataset models/*.glb --scheduler tcp://head:8786

Without --scheduler it starts a cluster on this machine. Every worker needs `triptych`, and the same
paths to the models and the dataset. Run it again to finish what is missing: a finished shard is
skipped. A model that cannot be drawn is noted in its shard's done.json, and Dask gives the shard of
a worker that dies to another.
"""

import argparse
import hashlib
import json
import os
import sys
from pathlib import Path

from distributed import Client, KilledWorker, LocalCluster, as_completed

import triptych as tp


def render_shard(folder: Path, models: list[Path], views: int, size: int) -> dict[str, str]:
    """Renders a shard, and returns the error of each model that failed.

    Each file appears whole or not at all, and done.json last, so a shard can be begun any number of
    times.
    """
    errors = {}
    with tp.Renderer() as renderer:
        for index, model in enumerate(models):
            try:
                scene = tp.Scene.load(model)
                cameras = tp.Camera(size=(size, size)).orbit(scene, views)
            except (OSError, ValueError, MemoryError) as error:
                errors[str(model)] = str(error)
                continue
            target = folder / f"{index:03}-{model.stem}"
            frames = [tp.View(camera, f"{frame:04}.png") for frame, camera in enumerate(cameras)]
            for frame in frames:
                out = renderer.render(scene, frame.camera, background="transparent")
                out.save(target / str(frame.file_path))
            tp.save_views(target / "transforms.json", frames)
    folder.mkdir(parents=True, exist_ok=True)
    staged = folder / f".done-{os.getpid()}"
    staged.write_text(json.dumps({"models": [str(model) for model in models], "errors": errors}))
    staged.replace(folder / "done.json")
    return errors


def run(client: Client, args: argparse.Namespace) -> int:
    """Renders the shards that are not done, and returns how many are still not."""
    models = sorted(model.resolve() for model in args.models)
    jobs = {}
    for start in range(0, len(models), args.shard):
        job = (models[start : start + args.shard], args.views, args.size)
        # A shard is named for its job, so that other models or settings never count as done.
        name = hashlib.sha256(json.dumps(job, default=str).encode()).hexdigest()[:16]
        folder = args.folder.resolve() / name
        if (folder / "done.json").exists():
            print(f"{name}: skipped")
        else:
            jobs[client.submit(render_shard, folder, *job, retries=1)] = name

    unfinished = 0
    for future in as_completed(jobs):
        try:
            errors = future.result()
        except (KilledWorker, OSError, RuntimeError, MemoryError, ValueError) as error:
            unfinished += 1
            print(f"{jobs[future]}: unfinished: {error}", flush=True)
        else:
            print(f"{jobs[future]}: done", *errors.values(), sep="\n  ", flush=True)
    return unfinished


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--scheduler", help="the address of a running scheduler")
    parser.add_argument("--shard", type=int, default=16, help="the number of models in a shard")
    parser.add_argument("--views", type=int, default=24)
    parser.add_argument("--size", type=int, default=512)
    args = parser.parse_args()
    # A render uses every core of its machine, so two workers only overlap loading and writing.
    cluster = args.scheduler or LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None
    )
    with Client(cluster) as client:
        unfinished = run(client, args)
    sys.exit(1 if unfinished else 0)


if __name__ == "__main__":
    main()
