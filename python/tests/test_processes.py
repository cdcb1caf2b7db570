import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, front, python, same_arrays, scene_of, square, translation

import triptych as tp

ENDLESS = {"size": (64, 64), "samples": 65536, "lighting": "path", "bounces": 8}

FORKED = """
import multiprocessing, sys
import triptych as tp
from conftest import front, scene_of, square

scene, renderer = scene_of(square()), tp.Renderer()

def work(pipeline):
    out = renderer.render(scene, front(), pipeline=pipeline)
    fresh = tp.Renderer().render(scene_of(square()), front(), pipeline=pipeline)
    return tp.diff(out, fresh).same and out

parents = work(sys.argv[1])
with multiprocessing.get_context("fork").Pool(2) as pool:
    outs = pool.map_async(work, ["auto", sys.argv[1]] * 2, 1).get(100)
assert all(tp.diff(out, parents).same for out in [*outs, work(sys.argv[1])])
"""


@pytest.mark.parametrize("pipeline", ["cpu", "compute"])
def test_forked_workers_render_after_their_parent_has(pipeline):
    python("-c", FORKED, pipeline, cwd=ROOT / "python/tests")


def test_another_thread_runs_during_a_render_and_its_ctrl_c_ends_it(render):
    scene = tp.Scene.built_in()
    render(scene, **ENDLESS | {"samples": 1})

    def interrupt():
        # Without the GIL, this thread would not get here before the render's end.
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)

    handler, thread = (
        signal.signal(signal.SIGINT, signal.default_int_handler),
        threading.Thread(target=interrupt),
    )
    with pytest.raises(KeyboardInterrupt):
        thread.start()
        render(scene, **ENDLESS | {"size": (256, 256)})
    signal.signal(signal.SIGINT, handler)
    assert render(scene_of(square()), front(), "depth")["depth"].all()


def test_threads_share_a_renderer_and_a_scene_that_is_being_edited(render):
    scene = scene_of(square())
    hidden = scene.add(square(), translation(0, 0, -1))
    expected = render(scene, front(), "object")

    def work(index):
        hidden.pose = translation(0, 0, -1 - index)
        return render(scene, front(), "object")

    with ThreadPoolExecutor(4) as pool:
        assert all(same_arrays(out, expected) for out in pool.map(work, range(40)))


def test_the_package_needs_no_vulkan_and_imports_only_numpy():
    script = """
import sys, triptych as tp
out = tp.Renderer().render(tp.Scene.built_in(), size=(16, 9), lighting="path", samples=1)
print(out.pipeline, tp.devices(), {"PIL", "trimesh"} & sys.modules.keys())
"""
    environment = os.environ | {"VK_DRIVER_FILES": "none.json", "VK_ADD_DRIVER_FILES": ""}
    assert python("-c", script, env=environment) == "cpu [] set()\n"
