//! Compares two pictures. `field` says how far apart two pixels are, `verdict` whether the pixels
//! that differ amount to a fault, and `flip` how visible they are.

mod field;
mod flip;
#[cfg(test)]
mod tests;
mod thresholds;
mod verdict;

use std::fmt;

use anyhow::{Result, ensure};
use field::{Ids, Levels};
pub use thresholds::Thresholds;
use verdict::{Fault, Grid, Verdict};

use super::{Aov, Picture, Values, display};

/// The minimum heat map value of a differing pixel, whose FLIP error may be 0: FLIP sees neither
/// alpha nor what clamping hides.
const MIN_DIFFERING_HEAT: f32 = 0.5;

/// How two pictures differ, and whether that matters. Made by [`Picture::diff`].
///
/// Two correct renderings of a scene are the same, although they differ by rounding, by pixels
/// along an edge that fall on its other side, and by a rare pixel of sub-pixel geometry. Pictures
/// are not the same if they differ in size, in a patch of 8×8 pixels, by scattered pinholes, by a
/// faint but steady tint, by a shift of one pixel, or in where they hold NaN or infinity.
///
/// Values, alpha among them, are judged unclamped. If either picture has only 8-bit colours, as a
/// PNG file does, the other is judged as it would be saved to one.
///
/// [`Display`](fmt::Display) gives the verdict and its figures on one line.
#[derive(Clone)]
pub struct Difference {
    grid: Grid,
    fault: Option<Fault>,
    mean_flip: f32,
    differing: usize,
    pinholes: usize,
    heat: Vec<u8>,
}

impl Difference {
    /// Whether the pictures show the same thing.
    pub fn is_same(&self) -> bool {
        self.fault.is_none()
    }

    /// The mean of the FLIP error (Andersson et al., 2020) between the pictures'
    /// [display images](Picture::rgba8): 0 for equal ones, 1 at most, and 1 for unequal sizes.
    ///
    /// The verdict does not rest on it, since a mean hides a small fault in a large picture.
    pub fn mean_flip(&self) -> f32 {
        self.mean_flip
    }

    /// Each pixel's FLIP error, from black through purple to pale yellow. Every pixel that differs
    /// is at least halfway up the scale.
    pub fn heatmap(&self) -> Picture {
        let scale = flip::color_scale();
        let pixels = self.heat.iter().map(|&heat| scale[usize::from(heat)]).collect();
        crate::from_rgba8(self.grid.width as u32, self.grid.height as u32, pixels)
    }

    /// Why and where the pictures differ, or `None` if they count as the same.
    pub fn reason(&self) -> Option<String> {
        self.fault.as_ref().map(Fault::to_string)
    }

    /// The column and row that [`reason`](Self::reason) names, if it names one place.
    pub fn position(&self) -> Option<[usize; 2]> {
        self.fault.as_ref().and_then(Fault::position)
    }

    /// The number of pixels that differ visibly.
    pub fn differing_pixels(&self) -> usize {
        self.differing
    }

    /// The number of pinholes: lone pixels that differ where both pictures are otherwise smooth.
    pub fn pinholes(&self) -> usize {
        self.pinholes
    }

    pub(super) fn between(a: &Picture, b: &Picture) -> Result<Self> {
        let grid = Grid { width: a.width as usize, height: a.height as usize };
        let sizes = [a, b].map(|picture| [picture.width, picture.height]);
        if sizes[0] != sizes[1] {
            let (fault, heat) = (Some(Fault::Size(sizes)), vec![u8::MAX; grid.len()]);
            let differing = grid.len();
            return Ok(Self { grid, fault, mean_flip: 1.0, differing, pinholes: 0, heat });
        }
        let aov = common_aov(a, b)?;
        // This covers two sets of levels, the FLIP error, and any display images that must be made.
        let converted = [a, b].iter().filter(|picture| picture.display.is_none()).count();
        let (Grid { width, height }, bytes) = (grid, grid.len() * (36 + 4 * converted));
        let _reservation = triptych_base::memory::reserve(
            bytes as u64,
            format_args!("comparing {width}x{height} pixels"),
        )?;
        let display_images = [a, b].map(|picture| display::to_display(picture, aov, &[a, b]));
        let display_images = [&*display_images[0], &*display_images[1]];
        let of_display_images = || Verdict::of(grid, &Levels::of_display_images(display_images));
        let verdict = match (&a.values, &b.values) {
            (Values::Ids(a), Values::Ids(b)) => Verdict::of(grid, &Ids([a, b])),
            (Values::Floats(x), Values::Floats(y)) => {
                let verdict = Verdict::of(grid, &Levels::of_floats(aov, [x, y]));
                // Equal radiance can still be exposed or tone-mapped differently.
                let are_tone_mapped = a.display.is_some() && b.display.is_some();
                if are_tone_mapped { verdict.or(of_display_images) } else { verdict }
            }
            _ => of_display_images(),
        };
        let verdict = verdict.with_non_finite(grid, &field::non_finite_mismatches(a, b));

        let errors = flip::errors(grid, display_images);
        let total: f64 = errors.iter().copied().map(f64::from).sum();
        let heat = (errors.iter().zip(&verdict.differs))
            .map(|(&error, &differs)| if differs { error.max(MIN_DIFFERING_HEAT) } else { error });
        Ok(Self {
            grid,
            mean_flip: (total / grid.len() as f64) as f32,
            differing: verdict.differs.iter().filter(|&&differs| differs).count(),
            heat: heat.map(display::to_unorm8).collect(),
            pinholes: verdict.pinholes,
            fault: verdict.fault,
        })
    }
}

/// The AOV that both pictures are compared as. Fails if they hold different kinds of value.
fn common_aov(a: &Picture, b: &Picture) -> Result<Aov> {
    match (&a.values, &b.values) {
        (Values::Absent, _) => return Ok(b.aov),
        (_, Values::Absent) => return Ok(a.aov),
        _ => {}
    }
    let layout = |picture: &Picture| (picture.aov.channels(), picture.aov.is_index());
    ensure!(
        layout(a) == layout(b),
        "cannot compare {} with {}: they hold different kinds of value",
        a.aov,
        b.aov
    );
    // A file that does not record its AOV is given the first that fits, so prefer the later.
    Ok(std::cmp::max_by_key(a.aov, b.aov, |&aov| aov as u8))
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.fault {
            Some(fault @ Fault::Size(_)) => return write!(f, "different: {fault}"),
            Some(fault) => write!(f, "different: {fault}; ")?,
            None => write!(f, "same: ")?,
        }
        let (flip, differing, pixels) = (self.mean_flip, self.differing, self.grid.len());
        write!(f, "mean FLIP {flip:.6}, {differing} of {pixels} pixels differ visibly")
    }
}

impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Difference({self})")
    }
}
