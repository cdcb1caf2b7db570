//! Whether two pipelines drew the same picture.
//!
//! Right pipelines still differ in two ways. Rays hit the triangle that holds a pixel's centre,
//! while rasterizers first snap its corners, so a few pixels along edges go to a neighbour. And
//! where surfaces coincide, rounding picks the winner. Neither is a disagreement.

use anyhow::Result;

use super::{Renderer, Settings};
use crate::picture::{Aov, Difference, Picture};
use crate::scene::Scene;

/// Depths within this share of each other are the same.
const SAME_DEPTH: f32 = 1e-3;
/// Surfaces within this share of each other's depth coincide, as far as 32-bit floats can tell.
const TIED_DEPTH: f32 = 2e-5;
/// The share of covered pixels that must have the same depth...
const LEAST_SAME_DEPTH: f64 = 0.995;
/// ...unless so few differ that a picture of a few hundred pixels would fail on one edge.
const ALWAYS_FORGIVEN: usize = 3;

/// What one pipeline drew.
#[derive(Clone)]
pub struct Rendering {
    pub color: Picture,
    depth: Vec<f32>,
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
}

impl Rendering {
    pub fn new(renderer: &mut Renderer, scene: &Scene, settings: &Settings) -> Result<Self> {
        let mut pictures = renderer.render_aovs(
            scene,
            settings,
            &[Aov::Depth, Aov::Instance, Aov::Triangle, Aov::Color],
        )?;
        let ids = |index: usize| pictures[index].ids().unwrap_or_default().iter().copied();
        let (depth, ids) =
            (pictures[0].floats().unwrap_or_default().to_vec(), ids(1).zip(ids(2)).collect());
        Ok(Self { color: pictures.remove(3), depth, ids })
    }

    pub fn agreement_with(&self, reference: &Self) -> Result<Agreement> {
        let covered: Vec<_> = (0..self.ids.len())
            .filter(|&i| self.ids[i].0 >= 0 || reference.ids[i].0 >= 0)
            .collect();
        let within = |share: f32, i: usize| {
            (self.depth[i] - reference.depth[i]).abs() <= share * reference.depth[i]
        };
        let others: Vec<_> =
            covered.iter().copied().filter(|&i| self.ids[i] != reference.ids[i]).collect();
        let other_depths = covered.iter().filter(|&&i| !within(SAME_DEPTH, i)).count();
        let share_but = |count: usize| 1.0 - count as f64 / covered.len().max(1) as f64;
        let (same_triangle, same_depth) = (share_but(others.len()), share_but(other_depths));

        let difference = reference.color.diff(&self.color)?;
        let fault = if same_depth < LEAST_SAME_DEPTH && other_depths > ALWAYS_FORGIVEN {
            Some(format!("depth differs in {other_depths} pixels"))
        } else if difference.is_same() {
            None
        } else {
            let ties = others.into_iter().filter(|&i| within(TIED_DEPTH, i));
            reference.color.diff(&self.forgiving(ties, reference))?.reason()
        };
        Ok(Agreement { same_triangle, same_depth, difference, fault })
    }

    /// Our colours, but the reference's around each of `pixels`. The samples of a pixel need not
    /// tie where its centre does, so its neighbours are forgiven too.
    fn forgiving(&self, pixels: impl Iterator<Item = usize>, reference: &Self) -> Picture {
        let (width, height) = (self.color.width as usize, self.color.height as usize);
        let (mut colors, theirs) = (self.color.rgba8().into_owned(), reference.color.rgba8());
        for (x, y) in pixels.map(|i| (i % width, i / width)) {
            for row in y.saturating_sub(1)..height.min(y + 2) {
                let span = row * width + x.saturating_sub(1)..row * width + width.min(x + 2);
                colors[span.clone()].copy_from_slice(&theirs[span]);
            }
        }
        Picture::from_rgba8(self.color.width, self.color.height, colors)
    }
}
