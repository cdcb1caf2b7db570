"""The renderer."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self, Unpack

import numpy as np

from . import _arrays, _native
from ._arrays import StrPath
from ._camera import Camera, CameraOptions
from ._passes import Pass
from ._pictures import Outputs, array_of
from ._scene import Scene
from ._settings import Settings
from ._warnings import warn


class Renderer:
    """Draws scenes: on a GPU if there is one, and else on the CPU.

    It keeps the last scene's data, so reuse it. Threads that share one take turns. A forked or
    unpickled copy starts afresh.

    Args:
        device: a Vulkan device's index, or a part of its name.
        disable: features to treat as missing: "mesh", "rt", "query" or "atomics64".
        validate: whether Vulkan's validation layer runs; any message is then an error.
        capture: the file for a RenderDoc capture of the last frame, which `close` writes.
    """

    __slots__ = ("__weakref__", "_opened", "_options")

    def __init__(
        self,
        device: str | int | None = None,
        *,
        disable: Iterable[str] = (),
        validate: bool = False,
        capture: StrPath | None = None,
    ) -> None:
        if device in ("auto", "compute", "mesh", "rt", "query", "vertex", "cpu"):
            raise ValueError(f"{device!r} is no device: give `render` pipeline={device!r}")
        self._options: dict[str, Any] = {
            "device": None if device is None else str(device),
            "disable": [disable] if isinstance(disable, str) else list(disable),
            "validate": bool(validate),
            "capture": capture,
        }
        self._opened = (os.getpid(), _native.Renderer(**self._options))

    def render(
        self,
        scene: Scene,
        camera: Camera | None = None,
        outputs: str | Iterable[str] = "rgba",
        **settings: Unpack[Settings],
    ) -> Outputs:
        """Renders one view. Without a camera, the scene is framed.

        `outputs` are "rgba" (uint8, tone mapped), "color" (linear), "depth", "position", "normal",
        "camera_normal", "base_color", "uv", "barycentric", "mip" and "motion" (float32), and
        "object", "instance", "triangle", "cluster" and "level" (int32, -1 where empty).

        `help(Settings)` and `help(Camera)` list the keywords.
        """
        if not isinstance(scene, Scene):
            raise TypeError(f"`scene` must be a Scene, not {scene!r:.40}")
        if not isinstance(camera, Camera | None):
            raise TypeError(f"`camera` must be a Camera, not {camera!r:.40}")
        keywords = _converted(dict(settings))
        changes = {
            key: keywords.pop(key) for key in CameraOptions.__annotations__.keys() & settings
        }
        camera = (camera or Camera()).replace(**changes) if changes or not camera else camera

        names = list(dict.fromkeys([outputs] if isinstance(outputs, str) else outputs))
        if not names:
            raise ValueError("`outputs` is empty")
        aov_of = {name: "color" if name == "rgba" else name for name in names}
        aovs = list(dict.fromkeys(aov_of.values()))
        if keywords.get("denoiser") is not None and keywords.get("denoise") is None:
            keywords["denoise"] = True
        meters = isinstance(keywords.get("exposure"), str) and keywords["exposure"] == "auto"
        if meters:
            del keywords["exposure"]
        if not scene._handles:
            warn("the scene has no objects")
        posed = _posed(scene, keywords)
        colors = ("rgba" in names, "color" in names)
        rendered = self._native.render(posed, camera._fields, aovs, colors, meters, keywords)

        pictures = dict(zip(aovs, rendered["pictures"], strict=True))
        result = Outputs({name: array_of(pictures[aov], name) for name, aov in aov_of.items()})
        result.camera = Camera._of(rendered["camera"])
        result.pipeline, result.device = rendered["pipeline"], rendered["device"]
        result.samples, result.exposure = rendered["samples"], rendered["exposure"]
        return result

    @property
    def pipelines(self) -> list[str]:
        """The pipelines that this machine offers."""
        return self._native.pipelines()

    def clear_history(self) -> None:
        """Makes a cut: TAA, real-time light and motion vectors forget the picture before."""
        self._native.clear_history()

    def close(self) -> None:
        """Frees the renderer's memory and its device."""
        self._native.close()

    @property
    def _native(self) -> _native.Renderer:
        if self._opened[0] != os.getpid():
            self._opened = (os.getpid(), _native.Renderer(**self._options))
        return self._opened[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        Renderer.__init__(self, **options)


def set_threads(count: int | None) -> None:
    """Sets the most threads that a render or a load works with. `None` is one for each core."""
    _native.set_threads(0 if count is None else _arrays.count("count", count))


def devices() -> list[dict[str, Any]]:
    """The Vulkan devices, each with its "name", its "driver" and its "pipelines"."""
    return _native.devices()


def _converted(keywords: dict[str, Any]) -> dict[str, Any]:
    """Checks the keywords' names, and turns their values into what the extension takes."""
    _arrays.check_keywords(keywords, Settings.__annotations__, "setting")
    for key, value in keywords.items():
        match key:
            case _ if value is None:
                pass
            case "background":
                keywords[key] = _background(value)
            case "sun":
                keywords[key] = _arrays.floats(key, value, (2,), (3,)).tolist()
            case "triptych" if isinstance(value, bool | np.bool_):
                keywords[key] = ["auto"] * 3 if value else None
            case "passes":
                given = [value] if isinstance(value, Pass | str | os.PathLike) else value
                passes = (each if isinstance(each, Pass) else _pass(*_key(each)) for each in given)
                keywords[key] = [each._native for each in passes]
    return keywords


def _posed(scene: Scene, keywords: dict[str, Any]) -> _native.Scene:
    """The scene, or a copy in the pose of `time` and `animation`. It takes the latter keyword."""
    time, animation = keywords.get("time"), keywords.pop("animation", None)
    if time is None and animation is None:
        return scene._native
    if animation is None and not scene.animations:
        if not keywords.get("passes"):
            warn("`time`: the scene has no animations")
        return scene._native
    copy, seconds = scene._native.copy(), 0.0 if time is None else _arrays.number("time", time)
    copy.animate(None, seconds, None if animation is None else str(animation))
    return copy


def _background(value: Any) -> str | _native.Backplate:
    if isinstance(value, str) and not (Path(value).suffix[1:].isalpha() or Path(value).is_file()):
        return value
    if isinstance(value, str | os.PathLike):
        return _backplate(*_key(value))
    if not hasattr(value, "convert") and (color := _arrays.numbers("background", value)).ndim < 2:
        _arrays.check_shape("background", color, (3,))
        levels = _arrays.rgba8("background", _arrays.floats_if_binary(color).reshape(1, 1, 3))
        return f"#{levels.tobytes().hex()}"
    pixels = _arrays.rgba8("background", value)
    return _native.Backplate(pixels.shape[1::-1], pixels.tobytes())


def _key(path: StrPath) -> tuple[str, tuple[int, int]]:
    """A file's path and its version, under which what is made of it is cached."""
    status = os.stat(path)
    return os.path.abspath(path), (status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=1)
def _backplate(path: str, version: tuple[int, int]) -> _native.Backplate:
    return _native.Backplate.load(path)


@functools.lru_cache(maxsize=16)
def _pass(path: str, version: tuple[int, int]) -> Pass:
    return Pass(path)
