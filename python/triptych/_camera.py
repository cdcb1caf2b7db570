"""Cameras, in the conventions of OpenGL and of OpenCV."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import Floats
from ._warnings import warn

if TYPE_CHECKING:
    from ._scene import Scene

DEFAULT_SIZE = (1280, 720)
# OpenCV's camera axes and OpenGL's differ by half a turn about X.
_FLIP_YZ = np.diag([1.0, -1.0, -1.0, 1.0])


class CameraOptions(TypedDict, total=False):
    """The keywords of `Camera`."""

    size: ArrayLike | None
    eye: ArrayLike | None
    target: ArrayLike | None
    up: ArrayLike | None
    fov: float | None
    azimuth: float | None
    elevation: float | None
    margin: float | None
    ortho: bool
    z_up: bool
    name: str | int | None
    pose: ArrayLike | None
    intrinsics: ArrayLike | None


class Camera:
    """An immutable camera. Whatever is left unset is chosen so as to frame the scene.

    Keywords, with positions in world space and angles in degrees:
        size: the picture's width and height; 1280 by 720 if unset.
        eye, target, up: where the camera is, what it looks at, and which way is up.
        fov: the vertical field of view; 45 if unset.
        azimuth, elevation: the direction from which the scene is framed.
        margin: frames the vertices tightly, with this percentage of the picture free on each side.
        ortho, z_up: an orthographic projection, and a world whose up is +Z.
        name: one of the model's own cameras.
        pose: the camera-to-world matrix. The camera looks along its -Z, and +Y is up.
        intrinsics: fx, fy, cx and cy in pixels of `size`, whose centres lie at halves.
    """

    __slots__ = ("_fields",)

    def __init__(self, **options: Unpack[CameraOptions]) -> None:
        _arrays.check_keywords(options, CameraOptions.__annotations__, "camera setting")
        fields = {key: _convert(key, value) for key, value in options.items()}
        unset = {key: _convert(key, None) for key in CameraOptions.__annotations__}
        self._fields = unset | fields
        if self._fields["intrinsics"] is not None and self._fields["size"] is None:
            raise ValueError("`intrinsics` need the `size` that they are measured in")
        _native.check_camera(self._fields)
        if (fov := self._fields["fov"]) and fov < np.pi and round(fov, 1) != fov:
            warn(f"`fov` is in degrees, and {fov:.3f} looks like radians")

    @classmethod
    def look_at(
        cls,
        eye: ArrayLike,
        target: ArrayLike,
        up: ArrayLike | None = None,
        *,
        fov: float | None = None,
        size: ArrayLike | None = None,
        ortho: bool = False,
        z_up: bool = False,
    ) -> Self:
        """A camera at `eye`. `fov` is the vertical field of view in degrees, 45 by default."""
        return cls(eye=eye, target=target, up=up, fov=fov, size=size, ortho=ortho, z_up=z_up)

    @classmethod
    def opencv(
        cls, K: ArrayLike, world_to_camera: ArrayLike, size: ArrayLike, *, z_up: bool = False
    ) -> Self:
        """A camera as OpenCV has it: +Z is forward, +Y down, and pixel centres are whole numbers.

        `K` is the 3×3 camera matrix, and `world_to_camera` is [R|t], as 3×4 or 4×4.
        """
        (fx, skew, cx), (zero, fy, cy), last = _arrays.floats("K", K, (3, 3)).tolist()
        if not np.allclose(last, [0, 0, 1]) or zero != 0:
            raise ValueError("`K` must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?")
        if abs(skew) > 1e-6 * abs(fx):
            raise ValueError(f"`K` has a skew of {skew}, and only rectangular pixels can be drawn")
        extrinsics = _arrays.matrix("world_to_camera", world_to_camera)
        if flaw := _flaw_of_rigid(extrinsics):
            raise ValueError(f"`world_to_camera` must be a rotation and a translation, but {flaw}")
        width, height = _arrays.size_of(size)
        if not (-0.5 <= cx <= width - 0.5 and -0.5 <= cy <= height - 0.5):
            warn(f"the principal point of `K` lies outside `size`, {width} wide and {height} high")
        pose = np.linalg.inv(extrinsics) @ _FLIP_YZ
        return cls(intrinsics=(fx, fy, cx + 0.5, cy + 0.5), pose=pose, size=size, z_up=z_up)

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> Self:
        """A calibrated camera from the extension, which needs no checks."""
        camera = cls.__new__(cls)
        tuples = {key: tuple(fields[key]) for key in ("size", "intrinsics")}
        camera._fields = fields | tuples | {"pose": tuple(map(tuple, fields["pose"]))}
        return camera

    def replace(self, **options: Unpack[CameraOptions]) -> Self:
        """A copy with these changes. A new `size` shows the same view, resized."""
        fields: dict[str, Any] = self._fields | options
        if (
            self._fields["intrinsics"]
            and "intrinsics" not in options
            and fields["size"] is not None
        ):
            scale = np.divide(_arrays.size_of(fields["size"]), self.size)
            fields["intrinsics"] = np.tile(scale, 2) * self._fields["intrinsics"]
        return type(self)(**fields)

    def resolve(self, scene: Scene) -> Self:
        """The calibrated camera that this one comes to for a scene, with nothing left to choose."""
        return self._of(scene._native.resolve(self._fields, None, None)[0])

    def turntable(self, scene: Scene, count: int) -> list[Self]:
        """Calibrated cameras that go once round the scene, starting with this one."""
        cameras = scene._native.resolve(self._fields, _arrays.count("count", count), None)
        return [self._of(fields) for fields in cameras]

    def orbit(self, scene: Scene, count: int) -> list[Self]:
        """Calibrated cameras spread over a sphere round the scene. `eye` gives its radius."""
        cameras = scene._native.resolve(self._fields, None, _arrays.count("count", count))
        return [self._of(fields) for fields in cameras]

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""
        return self._fields["size"] or DEFAULT_SIZE

    @property
    def pose(self) -> Floats:
        """The 4×4 camera-to-world matrix in OpenGL's axes, as pyrender and NeRF have it."""
        return _arrays.read_only(np.array(self._calibration("pose")))

    @property
    def world_to_camera(self) -> Floats:
        """The 4×4 extrinsic matrix in OpenCV's axes."""
        return _arrays.read_only(np.asarray(_FLIP_YZ @ np.linalg.inv(self.pose), np.float64))

    @property
    def K(self) -> Floats:
        """OpenCV's 3×3 camera matrix, with pixel centres at whole numbers."""
        fx, fy, cx, cy = self._calibration("intrinsics")
        return _arrays.read_only(np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1.0]]))

    def _calibration(self, key: str) -> Any:
        return self._fields[key] or self._calibrated()[key]

    def _calibrated(self) -> dict[str, Any]:
        """The fields with a pose and intrinsics, unless those depend on a scene."""
        fields = self._fields
        has_scale = not fields["ortho"] or fields["intrinsics"]
        if fields["pose"] and fields["intrinsics"]:
            return fields
        if (fields["eye"] and fields["target"]) or (fields["pose"] and has_scale):
            return _native.calibrate(fields)
        raise ValueError("the camera depends on the scene that it frames: use `resolve(scene)`")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._fields == other._fields

    def __hash__(self) -> int:
        return hash(frozenset(self._fields.items()))

    def __repr__(self) -> str:
        given = [item for item in self._fields.items() if item[1] is not _convert(item[0], None)]
        return f"Camera({', '.join(f'{key}={value!r}' for key, value in given)})"

    def __getstate__(self) -> dict[str, Any]:
        return self._fields

    def __setstate__(self, fields: dict[str, Any]) -> None:
        Camera.__init__(self, **fields)


def _flaw_of_rigid(matrix: Floats) -> str | None:
    rotation = matrix[:3, :3]
    if not np.allclose(matrix[3], [0, 0, 0, 1], atol=1e-6):
        return "its last row is not (0, 0, 0, 1); is it transposed?"
    if (error := np.abs(rotation @ rotation.T - np.eye(3)).max()) > 5e-3:
        return f"R is {error:.2g} from orthonormal; is it scaled, or rounded?"
    return "R mirrors" if np.linalg.det(rotation) < 0 else None


def _convert(key: str, value: Any) -> Any:
    """A keyword's value as plain numbers and tuples."""
    match key:
        case "ortho" | "z_up":
            return bool(value)
        case _ if value is None:
            return None
        case "size":
            return _arrays.size_of(value)
        case "name":
            return str(value)
        case "pose":
            return tuple(map(tuple, _arrays.matrix(key, value).tolist()))
        case "intrinsics" if np.ndim(value) == 2:
            raise ValueError("`intrinsics` are fx, fy, cx and cy; `Camera.opencv` takes a matrix")
        case "intrinsics":
            return tuple(_arrays.floats(key, value, (4,)).tolist())
        case "eye" | "target" | "up":
            return tuple(_arrays.floats(key, value, (3,)).tolist())
        case _:
            return _arrays.number(key, value)
