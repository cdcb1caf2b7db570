"""Judges whether images show the same thing, as `triptych diff` does."""

import dataclasses
from pathlib import Path

from . import _native
from ._arrays import Bytes, StrPath
from ._pictures import Image, array_of, picture_of


@dataclasses.dataclass(frozen=True, kw_only=True)
class Difference:
    """How two images differ. The figures are `None` if one of them is missing or damaged."""

    reason: str | None
    """Why the images do not count as the same, if they do not."""
    mean_flip: float | None
    differing_pixels: int | None
    heatmap: Bytes | None = dataclasses.field(default=None, repr=False, compare=False)

    @property
    def same(self) -> bool:
        return self.reason is None

    def __bool__(self) -> bool:
        raise TypeError("a Difference is neither true nor false: use its `same`")


def diff(
    a: Image, b: Image, *, max_flip: float | None = None, max_differing: float | None = None
) -> Difference:
    """Compares two arrays, files or `Outputs`, of which the first output counts.

    `max_flip` and `max_differing`, a percentage of the pixels, replace the built-in rules.
    """
    verdict, heatmap = picture_of(a).diff(picture_of(b), (max_flip, max_differing))
    return Difference(**verdict, heatmap=array_of(heatmap, "rgba"))


def diff_folders(
    a: StrPath,
    b: StrPath,
    *,
    max_flip: float | None = None,
    max_differing: float | None = None,
    report: StrPath | None = None,
) -> dict[Path, Difference]:
    """Compares the images of two folders by name, and writes index.html in `report`."""
    files = _native.diff_folders((a, b), (max_flip, max_differing), report)
    return {Path(name): Difference(**verdict) for name, verdict in files}
