//! The ray tracer's two-level bounding volume hierarchy (BVH), eight wide for SIMD.
//!
//! `build` makes the tree of either level. A `blas` holds the triangles of a mesh, the `tlas` places
//! those, and `traversal` finds what rays hit.

mod blas;
mod build;
mod node;
#[cfg(test)]
mod tests;
mod tlas;
mod traversal;
mod triangles;

pub use tlas::Tlas;
pub use traversal::{AnyHit, Intersection, Ray, Traverser};
