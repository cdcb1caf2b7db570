//! Judges whether two pipelines drew the same picture.
//!
//! Correct pipelines still differ in two ways. Rays hit the triangle that holds a pixel's centre,
//! while rasterizers first snap its vertices to a sub-pixel grid, so a few pixels along edges go to
//! a neighbour. And where surfaces coincide, rounding picks the winner (z-fighting). Neither is a
//! disagreement.
//!
//! The limits allow for a grid of 8 bits, as in the software rasterizers. A device whose own
//! rasterizer has fewer is not judged where an edge lies within its snapping error.

use glam::DVec2;
use triptych_base::error::Result;
use triptych_picture::{Aov, Difference, Picture};

use crate::render::{Destination, Pipeline, RenderPlan, Renderer, jitters};
use crate::scene::Scene;
use crate::shared::{SAME_DEPTH, SUBPIXEL_BITS};

/// Surfaces within this relative depth of each other coincide, as far as 32-bit floats can tell.
const DEPTH_TIE_TOLERANCE: f32 = 2e-5;
/// The fraction of covered pixels that must have the same depth.
const MIN_SAME_DEPTH_FRACTION: f64 = 0.995;
/// This many pixels may always differ in depth, or a tiny picture would fail on one edge.
const MAX_IGNORED_PIXELS: usize = 3;

/// One pipeline's colour picture, and the surfaces at its pixels' centres.
pub struct Rendering {
    pub color: Picture,
    plan: RenderPlan,
    centres: Surfaces,
}

/// The depth and IDs at one sample of each pixel.
struct Surfaces {
    depths: Vec<f32>,
    /// Each pixel's instance and triangle indices.
    ids: Vec<(i32, i32)>,
}

/// How well two renderings agree. Fractions are of the pixels that either covers, from 0 to 1.
pub struct Agreement {
    pub same_triangle: f64,
    pub same_depth: f64,
    /// The difference between the colour pictures, with depth ties included.
    pub difference: Difference,
    /// Why the renderings disagree, if they do.
    pub fault: Option<String>,
    /// Why the colours were not judged, if they were not.
    pub unjudged_reason: Option<String>,
}

impl Rendering {
    pub fn new(renderer: &mut Renderer, scene: &Scene, plan: RenderPlan) -> Result<Self> {
        let centres = Surfaces::new(renderer, scene, &plan, DVec2::ZERO)?;
        Ok(Self {
            color: renderer
                .start(scene, plan.clone(), Destination::Pictures(vec![Aov::Color]), None)?
                .finish()?
                .remove(0),
            plan,
            centres,
        })
    }

    /// Compares this rendering with `reference`. Both must be of `scene`, with plans that differ
    /// only in the pipeline.
    pub fn agreement_with(
        &self,
        reference: &Self,
        renderer: &mut Renderer,
        scene: &Scene,
    ) -> Result<Agreement> {
        let (ours, theirs) = (&self.centres, &reference.centres);
        let covered =
            ours.ids.iter().zip(&theirs.ids).filter(|(a, b)| a.0 >= 0 || b.0 >= 0).count();
        let other_triangles = ours.mismatches(theirs).count();
        let other_depths =
            ours.mismatches(theirs).filter(|&(_, depth_error)| depth_error > SAME_DEPTH).count();
        let fraction_excluding = |count: usize| 1.0 - count as f64 / covered.max(1) as f64;
        let (same_triangle, same_depth) =
            (fraction_excluding(other_triangles), fraction_excluding(other_depths));

        let difference = reference.color.diff(&self.color)?;
        let unjudged_reason = self
            .plan
            .paths
            .map(|_| "paths that start a rounding apart end in different noise".into());
        let near_edges = self.near_edges(reference, renderer, scene, DVec2::ZERO, theirs)?;
        let is_wrong = |&(pixel, error): &(usize, f32)| error > SAME_DEPTH && !near_edges[pixel];
        let wrong = ours.mismatches(theirs).filter(is_wrong).count();
        let fault =
            if fraction_excluding(wrong) < MIN_SAME_DEPTH_FRACTION && wrong > MAX_IGNORED_PIXELS {
                Some(format!("depth differs in {wrong} pixels"))
            } else if difference.is_same() || unjudged_reason.is_some() {
                None
            } else {
                reference.color.diff(&self.without_ties(reference, renderer, scene)?)?.reason()
            };
        Ok(Agreement { same_triangle, same_depth, difference, fault, unjudged_reason })
    }

    /// Returns this rendering's colours, but the reference's wherever the two broke a depth tie
    /// differently in any sample, or snapped an edge to different sides of one.
    fn without_ties(
        &self,
        reference: &Self,
        renderer: &mut Renderer,
        scene: &Scene,
    ) -> Result<Picture> {
        let (mut colors, their_colors) = (self.color.rgba8().into_owned(), reference.color.rgba8());
        for jitter in jitters(self.plan.samples, self.plan.seed) {
            let ours = Surfaces::new(renderer, scene, &self.plan, jitter)?;
            let theirs = Surfaces::new(renderer, scene, &reference.plan, jitter)?;
            let near_edges = self.near_edges(reference, renderer, scene, jitter, &theirs)?;
            for (pixel, _) in ours.mismatches(&theirs).filter(|&(pixel, depth_error)| {
                depth_error <= DEPTH_TIE_TOLERANCE || near_edges[pixel]
            }) {
                colors[pixel] = their_colors[pixel];
            }
        }
        Ok(triptych_picture::from_rgba8(self.color.width(), self.color.height(), colors))
    }

    /// Marks the pixels where a device with few sub-pixel bits may snap an edge across the sample at `jitter`.
    /// The reference is rendered again one sub-pixel step away on each diagonal, and a pixel is marked if any of
    /// those renders differs there from `centres`, which holds the reference's surfaces at `jitter` itself.
    fn near_edges(
        &self,
        reference: &Self,
        renderer: &mut Renderer,
        scene: &Scene,
        jitter: DVec2,
        centres: &Surfaces,
    ) -> Result<Vec<bool>> {
        let mut near_edges = vec![false; centres.ids.len()];
        let pipelines = [self, reference].map(|rendering| rendering.plan.pipelines()[0]);
        if !pipelines.iter().any(|pipeline| matches!(pipeline, Pipeline::Vertex | Pipeline::Mesh)) {
            return Ok(near_edges);
        }
        let bits = renderer.vulkan_mut()?.device.limits().subpixel_bits;
        if bits < SUBPIXEL_BITS {
            // Vulkan leaves the rounding mode open, so the error is a whole step of the grid.
            let step = 0.5_f64.powi(bits as i32);
            for corner in [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]] {
                let moved = Surfaces::new(
                    renderer,
                    scene,
                    &reference.plan,
                    jitter + step * DVec2::from(corner),
                )?;
                moved.mismatches(centres).for_each(|(pixel, _)| near_edges[pixel] = true);
            }
        }
        Ok(near_edges)
    }
}

impl Surfaces {
    fn new(
        renderer: &mut Renderer,
        scene: &Scene,
        plan: &RenderPlan,
        jitter: DVec2,
    ) -> Result<Self> {
        let (mut plan, aovs) = (plan.clone(), vec![Aov::Depth, Aov::Instance, Aov::Triangle]);
        plan.aov_offset = jitter;
        let pictures = renderer.start(scene, plan, Destination::Pictures(aovs), None)?.run()?;
        let ids = |index: usize| pictures[index].ids().unwrap_or_default().iter().copied();
        Ok(Self {
            depths: pictures[0].floats().unwrap_or_default().to_vec(),
            ids: ids(1).zip(ids(2)).collect(),
        })
    }

    /// The pixels that see different triangles, each with the relative difference of its depths.
    fn mismatches(&self, other: &Self) -> impl Iterator<Item = (usize, f32)> {
        (0..self.ids.len()).filter(|&pixel| self.ids[pixel] != other.ids[pixel]).map(|pixel| {
            let (a, b) = (self.depths[pixel], other.depths[pixel]);
            (pixel, (a - b).abs() / a.max(b))
        })
    }
}
