//! Whether two pipelines drew the same picture.
//!
//! Right pipelines still differ in two ways. Rays hit the triangle that holds a pixel's centre,
//! while rasterizers first snap its corners, so a few pixels along edges go to a neighbour. And
//! where surfaces coincide, rounding picks the winner. Neither is a disagreement.

use anyhow::Result;
use glam::DVec2;

use super::cpu::omission;
use super::schedule::jitters;
use super::{Renderer, Settings};
use crate::picture::{Aov, Difference, Picture};
use crate::scene::Scene;
use crate::shared::SAME_DEPTH;

/// Surfaces within this share of each other's depth coincide, as far as 32-bit floats can tell.
const TIED_DEPTH: f32 = 2e-5;
/// The share of covered pixels that must have the same depth...
const MIN_SAME_DEPTH: f64 = 0.995;
/// ...unless so few differ that a picture of a few hundred pixels would fail on one edge.
const ALWAYS_FORGIVEN: usize = 3;

/// What one pipeline drew.
pub struct Rendering {
    pub color: Picture,
    settings: Settings,
    centres: Surfaces,
}

/// What one sample of each pixel sees.
struct Surfaces {
    depths: Vec<f32>,
    /// Instance and triangle.
    ids: Vec<(i32, i32)>,
}

/// Shares are of the pixels that either rendering covers, from 0 to 1.
pub struct Agreement {
    pub same_triangle: f64,
    pub same_depth: f64,
    /// Of the colour pictures, with nothing forgiven.
    pub difference: Difference,
    /// Why they disagree, if they do.
    pub fault: Option<String>,
    /// Why the colours were not judged, if they were not.
    pub unjudged_reason: Option<String>,
}

impl Rendering {
    pub fn new(renderer: &mut Renderer, scene: &Scene, settings: Settings) -> Result<Self> {
        let centres = Surfaces::new(renderer, scene, &settings, DVec2::ZERO)?;
        Ok(Self { color: renderer.render(scene, &settings)?, settings, centres })
    }

    /// Both must be of `scene`, with settings that differ only in the pipeline.
    pub fn agreement_with(
        &self,
        reference: &Self,
        renderer: &mut Renderer,
        scene: &Scene,
    ) -> Result<Agreement> {
        let (ours, theirs) = (&self.centres, &reference.centres);
        let covered =
            ours.ids.iter().zip(&theirs.ids).filter(|(a, b)| a.0 >= 0 || b.0 >= 0).count();
        let other_triangles = ours.gaps(theirs).count();
        let other_depths = ours.gaps(theirs).filter(|&(_, gap)| gap > SAME_DEPTH).count();
        let share_but = |count: usize| 1.0 - count as f64 / covered.max(1) as f64;
        let (same_triangle, same_depth) = (share_but(other_triangles), share_but(other_depths));

        let difference = reference.color.diff(&self.color)?;
        let has_cpu = self.settings.is_on_cpu() != reference.settings.is_on_cpu();
        let unjudged_reason = if self.settings.traces_light() {
            Some("paths that start a rounding apart end in different noise".into())
        } else {
            omission(scene).filter(|_| has_cpu)
        };
        let fault = if same_depth < MIN_SAME_DEPTH && other_depths > ALWAYS_FORGIVEN {
            Some(format!("depth differs in {other_depths} pixels"))
        } else if difference.is_same() || unjudged_reason.is_some() {
            None
        } else {
            reference.color.diff(&self.without_ties(reference, renderer, scene)?)?.reason()
        };
        Ok(Agreement { same_triangle, same_depth, difference, fault, unjudged_reason })
    }

    /// Our colours, but the reference's wherever the two broke a tie differently in any sample.
    fn without_ties(
        &self,
        reference: &Self,
        renderer: &mut Renderer,
        scene: &Scene,
    ) -> Result<Picture> {
        let (mut colors, their_colors) = (self.color.rgba8().into_owned(), reference.color.rgba8());
        for jitter in jitters(self.settings.sample_count(), self.settings.seed) {
            let ours = Surfaces::new(renderer, scene, &self.settings, jitter)?;
            let theirs = Surfaces::new(renderer, scene, &reference.settings, jitter)?;
            for (pixel, _) in ours.gaps(&theirs).filter(|&(_, gap)| gap <= TIED_DEPTH) {
                colors[pixel] = their_colors[pixel];
            }
        }
        Ok(Picture::from_rgba8(self.color.width, self.color.height, colors))
    }
}

impl Surfaces {
    fn new(
        renderer: &mut Renderer,
        scene: &Scene,
        settings: &Settings,
        jitter: DVec2,
    ) -> Result<Self> {
        let pictures = renderer.pictures(
            scene,
            settings,
            &[Aov::Depth, Aov::Instance, Aov::Triangle],
            jitter,
        )?;
        let ids = |index: usize| pictures[index].ids().unwrap_or_default().iter().copied();
        Ok(Self {
            depths: pictures[0].floats().unwrap_or_default().to_vec(),
            ids: ids(1).zip(ids(2)).collect(),
        })
    }

    /// The pixels that see different triangles, each with the share by which their depths differ.
    fn gaps(&self, other: &Self) -> impl Iterator<Item = (usize, f32)> {
        (0..self.ids.len()).filter(|&pixel| self.ids[pixel] != other.ids[pixel]).map(|pixel| {
            let (a, b) = (self.depths[pixel], other.depths[pixel]);
            (pixel, (a - b).abs() / a.max(b))
        })
    }
}
