"""Punctual lights."""

from __future__ import annotations

import dataclasses
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays


@dataclasses.dataclass(frozen=True, kw_only=True)
class Light:
    """An immutable light in world space, in the units of glTF's `KHR_lights_punctual`.

    `intensity` is a number or linear RGB: in candela, or for a directional light in lux. Under π
    lux, a white surface has a radiance of 1.
    """

    kind: Literal["point", "directional", "spot"] = "point"
    position: ArrayLike = (0.0, 0.0, 0.0)
    direction: ArrayLike = (0.0, -1.0, 0.0)
    intensity: ArrayLike = 1.0
    range: float | None = None
    angles: ArrayLike = (0.0, 45.0)
    """A spot light's inner and outer angles from its axis, in degrees."""

    def __post_init__(self) -> None:
        intensity = _arrays.floats("intensity", self.intensity, (), (3,)) * np.ones(3)
        inner, outer = _arrays.floats("angles", self.angles, (2,)).tolist()
        if not 0 <= inner <= outer <= 90:
            raise ValueError("`angles` must be 0 ≤ inner ≤ outer ≤ 90, in degrees")
        self.__dict__.update(
            position=tuple(_arrays.floats("position", self.position, (3,)).tolist()),
            direction=tuple(_arrays.floats("direction", self.direction, (3,)).tolist()),
            intensity=tuple(intensity.tolist()),
            range=None if self.range is None else _arrays.number("range", self.range),
            angles=(inner, outer),
        )

    @classmethod
    def point(
        cls, position: ArrayLike, intensity: ArrayLike, *, range: float | None = None
    ) -> Self:
        return cls(position=position, intensity=intensity, range=range)

    @classmethod
    def directional(cls, direction: ArrayLike, intensity: ArrayLike) -> Self:
        """A light at infinity, which shines along `direction`."""
        return cls(kind="directional", direction=direction, intensity=intensity)

    @classmethod
    def spot(
        cls,
        position: ArrayLike,
        direction: ArrayLike,
        intensity: ArrayLike,
        *,
        angles: ArrayLike = (0.0, 45.0),
        range: float | None = None,
    ) -> Self:
        light = cls.point(position, intensity, range=range)
        return dataclasses.replace(light, kind="spot", direction=direction, angles=angles)
