//! A node of the BVH, and the references to its children.

use glam::Vec3A;

/// The number of children in a node, and of triangles in a leaf.
pub const WIDTH: usize = 8;

/// An axis-aligned bounding box.
#[derive(Clone, Copy, Debug)]
pub struct Aabb {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Aabb {
    pub const EMPTY: Self = Self { min: Vec3A::INFINITY, max: Vec3A::NEG_INFINITY };

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    #[inline]
    pub fn including(self, point: Vec3A) -> Self {
        self.union(Self { min: point, max: point })
    }

    /// Half the surface area, which is 0 for an empty box.
    #[inline]
    pub fn half_area(self) -> f32 {
        let size = (self.max - self.min).max(Vec3A::ZERO);
        size.x * size.y + size.y * size.z + size.z * size.x
    }
}

/// An entry of a node or of a traversal's stack: an index, above two bits that say what it indexes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Child(pub u32);

impl Child {
    /// The bit of a block of triangles.
    pub const TRIANGLES_BIT: u32 = 1;
    /// The bit of an entry at which a ray changes its space, or ends.
    pub const TRANSITION_BIT: u32 = 2;
    /// The bottom of a stack, and the root of a tree that holds nothing.
    pub const END: Self = Self(Self::TRANSITION_BIT | u32::MAX << 2);
    /// The entry at which a ray returns from a BLAS to the TLAS.
    pub const EXIT: Self = Self(Self::END.0 - 4);

    pub fn node(index: usize) -> Self {
        Self((index as u32) << 2)
    }

    pub fn triangles(block: usize) -> Self {
        Self(Self::node(block).0 | Self::TRIANGLES_BIT)
    }

    pub fn instance(index: usize) -> Self {
        Self(Self::node(index).0 | Self::TRANSITION_BIT)
    }

    pub fn is_node(self) -> bool {
        self.0 & (Self::TRIANGLES_BIT | Self::TRANSITION_BIT) == 0
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        (self.0 >> 2) as usize
    }
}

/// Eight children and their boxes, in four cache lines. An unused child has an empty box.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Node {
    /// For each axis, the boxes' minima and then their maxima.
    pub planes: [[[f32; WIDTH]; 2]; 3],
    pub children: [u32; WIDTH],
    /// The children from far to near, for rays in each octant: the `n`th is in bits `3 * octant` of
    /// `order[n]`. After Fuetterling et al., "Accelerated Single Ray Tracing for Wide Vector Units"
    /// (2017).
    pub order: [u32; WIDTH],
}

impl Node {
    pub const EMPTY: Self = Self {
        planes: [[[f32::INFINITY; WIDTH], [f32::NEG_INFINITY; WIDTH]]; 3],
        children: [Child::END.0; WIDTH],
        order: [0; WIDTH],
    };

    pub fn set_box(&mut self, slot: usize, bounds: Aabb) {
        for (axis, [min, max]) in self.planes.iter_mut().enumerate() {
            (min[slot], max[slot]) = (bounds.min[axis], bounds.max[axis]);
        }
    }

    /// The box around all the children.
    pub fn bounds(&self) -> Aabb {
        let min = self.planes.map(|[min, _]| min.into_iter().fold(f32::INFINITY, f32::min));
        let max = self.planes.map(|[_, max]| max.into_iter().fold(f32::NEG_INFINITY, f32::max));
        Aabb { min: min.into(), max: max.into() }
    }
}
