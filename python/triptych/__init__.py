"""Renders 3D models to NumPy arrays: headless, with or without a GPU.

import triptych as tp

scene = tp.Scene.load("model.glb")
out = tp.Renderer().render(scene, outputs=["rgba", "depth"], size=(640, 480))
out.save("model.png")
"""

from . import _native
from ._camera import Camera
from ._diff import Difference, diff, diff_folders
from ._light import Light
from ._material import Material, Texture
from ._mesh import Mesh
from ._model import Model
from ._passes import Pass
from ._pictures import Outputs, save_animation
from ._renderer import Renderer, devices, set_threads
from ._scene import Object, Scene
from ._settings import Settings
from ._views import View, load_views, save_views
from ._warnings import TriptychWarning

__version__: str = _native.VERSION

__all__ = [
    "Camera",
    "Difference",
    "Light",
    "Material",
    "Mesh",
    "Model",
    "Object",
    "Outputs",
    "Pass",
    "Renderer",
    "Scene",
    "Settings",
    "Texture",
    "TriptychWarning",
    "View",
    "devices",
    "diff",
    "diff_folders",
    "load_views",
    "save_animation",
    "save_views",
    "set_threads",
]
