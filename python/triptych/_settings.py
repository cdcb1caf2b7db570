"""The keywords of `Renderer.render`."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from ._arrays import StrPath
from ._camera import CameraOptions
from ._passes import Pass

Pipeline: TypeAlias = Literal["auto", "compute", "mesh", "rt", "query", "vertex", "cpu"]


class Settings(CameraOptions, total=False):
    """The flags of `triptych render`, as keywords. Those of a camera change the given one."""

    pipeline: Pipeline
    lighting: Literal["direct", "hybrid", "path", "realtime"]
    samples: int | None
    """Samples in each pixel: 4 by default, or 64 with traced lighting or an aperture."""
    seed: int
    bounces: int | None
    clamp: float | None
    denoise: bool
    denoiser: Literal["atrous", "oidn", "none"]
    env: StrPath
    """The environment map: "studio", "none", or an equirectangular image's file."""
    env_rotation: float
    env_intensity: float
    sun: Sequence[float] | None
    """An azimuth and an elevation in degrees, and perhaps an irradiance."""
    ground: bool
    ground_height: float | None
    background: StrPath | ArrayLike
    """A CSS colour, "env", "transparent", an sRGB triple, or a photo as a file or an array."""
    aperture: float
    focus: float | None
    tonemap: Literal["neutral", "aces", "agx", "none"]
    exposure: float | Literal["auto"]
    anisotropy: int
    lod_error: float
    cull: bool
    taa: bool
    history: bool
    """Whether the picture follows the renderer's last. By default it does if a setting needs it."""
    time: float
    """Poses the scene for this picture alone, and is the time that passes are given."""
    animation: str | int
    frame: int
    passes: Sequence[Pass | StrPath]
    debug_view: str | None
    dump: str | None
    triptych: bool | Sequence[Pipeline]
    difference: bool
