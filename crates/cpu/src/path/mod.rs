//! The path tracer: the integrator of `shaders/path/`, with the same random numbers.
//!
//! It works in wavefronts (Laine, Karras and Aila, "Megakernels Considered Harmful", 2013). A task
//! starts a path in each pixel of a block, and takes them all one bounce at a time: it groups their
//! hits by material, shades each group eight at a time with the rasterizer's texture filters and
//! BSDF, and traces the rays that this gives in one batch.
//!
//! `wavefront` is that loop, and `integrator` is what happens at a hit.

mod any_hit;
mod film;
mod group;
mod hit;
mod integrator;
mod lights;
mod media;
mod nee;
mod point;
mod sampler;
mod state;
mod tracer;
mod vertex;
mod wavefront;

pub(crate) use any_hit::{Glass, RayPayload};
pub use film::{Film, Guides};
use rayon::prelude::*;
use tracer::Tracer;
pub use tracer::{PathSettings, RayScene};
use wavefront::Wavefront;

use crate::shade::{Environment, ViewContext};

/// Adds one path to each pixel of the view's scissor, from the surface that the visibility buffer has
/// there.
pub fn trace_paths(
    context: &ViewContext,
    rays: &RayScene,
    environment: &Environment,
    settings: &PathSettings,
    film: Film,
) {
    let tracer = Tracer::new(context, rays, environment, settings, &film);
    // A thread takes the next block when it is free, as blocks differ widely in cost.
    let blocks = film.into_blocks(context.view).into_iter().par_bridge();
    blocks.for_each_init(|| Wavefront::new(&tracer), Wavefront::trace);
}
