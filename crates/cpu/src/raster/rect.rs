//! Rectangles of pixels, blocks or tiles.

use glam::IVec2;
use triptych_scene::shared::View;

/// An integer rectangle. Both corners are inclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    pub first: IVec2,
    pub last: IVec2,
}

impl Rect {
    pub fn scissor_of(view: &View) -> Self {
        Self { first: view.scissor_min.as_ivec2(), last: view.scissor_end.as_ivec2() - 1 }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.first.cmpgt(self.last).any()
    }

    #[inline]
    pub fn size(self) -> IVec2 {
        self.last - self.first + 1
    }

    #[inline]
    pub fn intersect(self, other: Self) -> Self {
        Self { first: self.first.max(other.first), last: self.last.min(other.last) }
    }

    pub fn union(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// The cells that the rectangle touches, in a grid of `cell`-sized cells that starts at
    /// `origin`. `origin` must not lie past the rectangle's first corner.
    #[inline]
    pub fn cells(self, origin: IVec2, cell: IVec2) -> Self {
        let cell_of = |point: IVec2| ((point - origin).as_uvec2() / cell.as_uvec2()).as_ivec2();
        Self { first: cell_of(self.first), last: cell_of(self.last) }
    }

    /// Iterates over the rectangle's points, row by row.
    #[inline]
    pub fn points(self) -> impl Iterator<Item = IVec2> {
        let Self { first, last } = self;
        (first.y..last.y + 1)
            .flat_map(move |y| (first.x..last.x + 1).map(move |x| IVec2::new(x, y)))
    }
}
