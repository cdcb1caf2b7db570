"""The keywords of `Renderer.render`."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from ._arrays import StrPath
from ._camera import CameraOptions
from ._passes import Pass

Pipeline: TypeAlias = Literal["auto", "compute", "mesh", "rt", "query", "vertex", "cpu"]


class Settings(CameraOptions, total=False):
    """The flags of `triptych render`, as keywords. Those of `Camera` change the given camera.

    Keywords:
        pipeline: "auto", "compute", "mesh", "rt", "query", "vertex" or "cpu".
        lighting: "direct", or the traced "hybrid", "path" or "realtime".
        samples, seed: 4 samples in each pixel by default; 64 with traced lighting or an aperture.
        bounces, clamp: limits on a path's length and on the radiance that it adds.
        denoise, denoiser: whether to denoise traced light; naming "atrous" or "oidn" implies it.
        env: the environment map: "studio", "none", or an equirectangular image's file.
        env_rotation, env_intensity: its turn in degrees, and a factor on its radiance.
        sun: an azimuth and an elevation in degrees, and perhaps an irradiance.
        ground, ground_height: a shadow catcher, by default at the scene's lowest point.
        background: a CSS colour, "env", "transparent", an sRGB triple, or a photo's file or array.
        aperture, focus: the lens's radius, and the distance that is sharp.
        tonemap: "neutral", "aces", "agx" or "none".
        exposure: in stops, or "auto".
        anisotropy, lod_error, cull: texture filtering, the LOD's error in pixels, and culling.
        point_size, line_width: in pixels. By default, points are as wide as their spacing.
        taa: temporal antialiasing.
        history: whether the picture follows the renderer's last; by default, if a setting needs it.
        time, animation: pose the scene for this picture alone.
        passes: `Pass` objects or their files. They are given `time` and the number `frame`.
        debug_view, dump: a debug view, or an image of the render graph, in place of colour.
        triptych, difference: three pipelines side by side, and their differences.
    """

    pipeline: Pipeline
    lighting: Literal["direct", "hybrid", "path", "realtime"]
    samples: int | None
    seed: int
    bounces: int | None
    clamp: float | None
    denoise: bool
    denoiser: Literal["atrous", "oidn", "none"]
    env: StrPath
    env_rotation: float
    env_intensity: float
    sun: Sequence[float] | None
    ground: bool
    ground_height: float | None
    background: StrPath | ArrayLike
    aperture: float
    focus: float | None
    tonemap: Literal["neutral", "aces", "agx", "none"]
    exposure: float | Literal["auto"]
    anisotropy: int
    lod_error: float
    cull: bool
    point_size: float | None
    line_width: float
    taa: bool
    history: bool
    time: float
    animation: str | int
    frame: int
    passes: Sequence[Pass | StrPath]
    debug_view: str | None
    dump: str | None
    triptych: bool | Sequence[Pipeline]
    difference: bool
