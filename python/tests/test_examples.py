import argparse
import json
import os
import re
import signal

import numpy as np
import pytest
import trimesh
from conftest import ROOT, python, translation
from distributed import Client, LocalCluster, WorkerPlugin
from PIL import Image

EXAMPLES = ROOT / "examples/python"


def test_the_code_of_the_manual_and_its_table_for_pyrender_run(chair, monkeypatch):
    monkeypatch.chdir(chair.parent)
    page, names = (ROOT / "docs/python.md").read_text(), {}
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(block, names)
    assert names["mask"].sum() > 1000 and (chair.parent / "turn.gif").exists()

    names |= dict(mesh=trimesh.creation.box(), pose=np.eye(4), rgba=(0.5, 0.2, 0.1, 1), yfov=1.0)
    names |= dict(camera_pose=translation(0, 0, 3), fx=40, fy=40, cx=16, cy=12, w=32, h=24)
    cells = re.findall(r"\| `([^|]*)` \|$", page.partition("## Coming from pyrender")[2], re.M)
    for cell in cells:
        exec(cell, names)
    assert len(cells) > 15 and names["mask"].sum() == 16 * 16
    assert names["depth"][12, 16] == pytest.approx(2.5)
    assert np.allclose(names["flat"][12, 16], [0.5, 0.2, 0.1])


def test_the_nerf_datasets_rays_end_on_the_model(chair, tmp_path):
    python(EXAMPLES / "nerf_dataset.py", chair, tmp_path, "--views", 4, "--size", 32)
    for split, count in [("train", 4), ("val", 1), ("test", 1)]:
        file = json.loads((tmp_path / f"transforms_{split}.json").read_text())
        assert len(file["frames"]) == count
        focal = 16 / np.tan(file["camera_angle_x"] / 2)
        for frame in file["frames"]:
            alpha = np.asarray(Image.open(tmp_path / f"{frame['file_path']}.png"))[..., 3]
            depth = np.asarray(Image.open(tmp_path / frame["depth_file_path"])) / 1000
            v, u = np.nonzero(depth)
            rays = np.column_stack([(u - 15.5) / focal, (15.5 - v) / focal, -np.ones(len(u))])
            pose = np.array(frame["transform_matrix"])
            points = (rays * depth[v, u, None]) @ pose[:3, :3].T + pose[:3, 3]
            assert np.allclose(np.abs(points / [0.5, 1, 0.25]).max(1), 1, atol=0.005)
            assert alpha[v, u].mean() > 200 and alpha[0, 0] == 0


def test_the_bop_datasets_poses_masks_and_boxes_agree(tmp_path):
    meshes = [trimesh.creation.box(extents) for extents in [(60, 100, 40), (90, 30, 80)]]
    paths = [tmp_path / f"obj_{number:06}.ply" for number in (1, 2)]
    for mesh, path in zip(meshes, paths, strict=True):
        mesh.export(path)
    python(EXAMPLES / "bop_dataset.py", tmp_path, *paths, "--images", 2)
    folder = tmp_path / "train/000000"
    cameras, poses, infos = (
        json.loads((folder / f"scene_{name}.json").read_text())
        for name in ("camera", "gt", "gt_info")
    )
    for image in "01":
        K = np.reshape(cameras[image]["cam_K"], (3, 3))
        depth = np.asarray(Image.open(folder / f"depth/00000{image}.png"))
        assert Image.open(folder / f"rgb/00000{image}.png").size == (640, 480)
        for index, (mesh, pose, info) in enumerate(
            zip(meshes, poses[image], infos[image], strict=True)
        ):
            R, t = np.reshape(pose["cam_R_m2c"], (3, 3)), pose["cam_t_m2c"]
            corners = (mesh.vertices @ R.T + t) @ K.T
            corners = corners[:, :2] / corners[:, 2:]
            assert np.allclose(
                info["bbox_obj"], [*corners.min(0), *np.ptp(corners, axis=0)], atol=3
            )
            whole, visible = (
                np.asarray(Image.open(folder / f"{kind}/00000{image}_00000{index}.png")) == 255
                for kind in ("mask", "mask_visib")
            )
            assert visible.sum() == info["px_count_visib"] > 0 and (visible & ~whole).sum() < 3
            v, u = np.nonzero(visible)
            z = depth[v, u, None] * cameras[image]["depth_scale"]
            points = (np.column_stack([u, v, np.ones(len(u))]) @ np.linalg.inv(K).T * z - t) @ R
            assert np.allclose(np.abs(points / (mesh.extents / 2)).max(1), 1, atol=0.005)


class KillFirstWorker(WorkerPlugin):
    """Kills the worker that is the first to begin a shard."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **kwargs):
        if finish == "executing":
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_the_dask_job_survives_a_bad_model_and_a_killed_worker(
    chair, tmp_path, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(EXAMPLES)
    import dask_dataset

    models = [tmp_path / f"{index}.glb" for index in range(5)]
    for model in models:
        model.write_bytes(chair.read_bytes()[: 40 if model == models[2] else None])
    args = argparse.Namespace(folder=tmp_path / "set", models=models, shard=2, views=2, size=16)
    options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        client.register_plugin(KillFirstWorker(tmp_path / "killed"))
        assert dask_dataset.run(client, args) == 0 and (tmp_path / "killed").exists()
        printed = capsys.readouterr().out
        assert printed.count(": done") == 3 and "2.glb" in printed
        assert len(list(args.folder.glob("*/*/*.png"))) == 4 * 2

        next(args.folder.glob("*/done.json")).unlink()
        assert dask_dataset.run(client, args) == 0
        printed = capsys.readouterr().out
        assert (printed.count(": skipped"), printed.count(": done")) == (2, 1)
