//! Decides whether the pixels that differ are a fault, or what is left between two correct
//! renderings: a rasterizer snaps vertices to 1/256 pixel and a ray tracer does not, so they
//! disagree on up to 0.2 % of pixels, nearly all of them along edges.

use std::fmt;

use rayon::prelude::*;

use super::field::Field;

/// The side in pixels of the window that is searched for a patch of differing pixels: the size of a
/// rasterizer's tile, or of a workgroup.
const PATCH_SIZE: usize = 8;

/// The number of differing pixels that makes an 8×8 window a fault: half of them. A thin line that
/// moves changes a quarter.
const MIN_PATCH_PIXELS: u8 = 32;

/// The side in pixels of the tiles over which differences are averaged to detect a tint. The
/// averaging cuts noise to 1/16.
const TINT_TILE_SIZE: usize = 16;

/// The largest mean difference over a tile, in levels (8-bit steps), that is not reported as a
/// tint. Different rounding cannot exceed 1.
const MAX_TINT_LEVELS: f32 = 1.25;

/// The fraction of pixels that may differ: three times what correct renderings reach.
const MAX_DIFFERING_FRACTION: f64 = 0.006;

/// The number of pinholes (isolated differing pixels) allowed in a picture of any size, since
/// sub-pixel geometry makes a few.
const BASE_PINHOLE_ALLOWANCE: usize = 2;

/// One more pinhole (isolated differing pixel) is allowed per this many pixels of √(width ×
/// height), since edge length grows with that. It makes 12 in all at 1280×720.
const SIDE_PER_PINHOLE: usize = 96;

/// The `slack` of the pinhole test where edges have moved: a pixel must stand out from its
/// neighbours by as much again as they vary, as it can show a texel or a highlight that they lack.
const EDGE_SLACK: f32 = 1.0;

/// The largest fraction of differing pixels outside their neighbours' range that moved edges can
/// explain. Above it, `EDGE_SLACK` is not applied, lest a texture hide a hole.
const MAX_OUTLIER_FRACTION: f64 = 2.0 / 3.0;

/// The factor by which undoing a one-pixel shift must cut the number of differing pixels for the
/// shift to be reported. Between correct renderings, any shift makes far more differ.
const SHIFT_GAIN: usize = 4;

/// The size in pixels of both compared pictures, which are stored row by row.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    pub width: usize,
    pub height: usize,
}

impl Grid {
    pub fn len(self) -> usize {
        self.width * self.height
    }

    fn position(self, pixel: usize) -> [usize; 2] {
        [pixel % self.width, pixel / self.width]
    }

    /// The index of the pixel at the offset `step` from `pixel`, or `None` outside the picture.
    fn neighbour(self, pixel: usize, step: [isize; 2]) -> Option<usize> {
        let [x, y] = self.position(pixel);
        let x = x.checked_add_signed(step[0]).filter(|&x| x < self.width)?;
        let y = y.checked_add_signed(step[1]).filter(|&y| y < self.height)?;
        Some(y * self.width + x)
    }
}

/// The offsets from a pixel to its 3×3 neighbourhood, nearest first.
const NEIGHBOUR_OFFSETS: [[isize; 2]; 9] =
    [[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]];

/// Why two pictures are not the same. Positions are a column and a row.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fault {
    Size([[u32; 2]; 2]),
    NonFinite { count: usize, first: [usize; 2] },
    Shift([isize; 2]),
    Widespread { fraction: f64, first: [usize; 2] },
    Patch { pixels: u8, corner: [usize; 2] },
    Pinholes { count: usize, allowed: usize, first: [usize; 2] },
    Tint { channel: usize, levels: f32, corner: [usize; 2] },
    OverFlip { flip: f32, max: f64 },
    OverDiffering { percent: f64, max: f64 },
}

impl Fault {
    pub fn position(&self) -> Option<[usize; 2]> {
        match *self {
            Self::Size(_) | Self::Shift(_) | Self::OverFlip { .. } | Self::OverDiffering { .. } => {
                None
            }
            Self::NonFinite { first, .. }
            | Self::Widespread { first, .. }
            | Self::Pinholes { first, .. } => Some(first),
            Self::Patch { corner, .. } | Self::Tint { corner, .. } => Some(corner),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Size([[aw, ah], [bw, bh]]) => write!(f, "the sizes are {aw}×{ah} and {bw}×{bh}"),
            Self::NonFinite { count, .. } => {
                let pixels = if count == 1 { "pixel" } else { "pixels" };
                write!(f, "only one has NaN or infinity in {count} {pixels}, first")
            }
            Self::OverFlip { flip, max } => write!(f, "the mean FLIP of {flip:.6} is over {max}"),
            Self::OverDiffering { percent, max } => {
                write!(f, "{percent:.4} % of the pixels differ, over {max} %")
            }
            Self::Shift([x, y]) => write!(f, "the second is the first shifted by ({x}, {y})"),
            Self::Widespread { fraction, .. } => {
                write!(f, "{:.2} % of the picture is changed, first", 100.0 * fraction)
            }
            Self::Patch { pixels, .. } => {
                write!(f, "{pixels} pixels are changed in the {PATCH_SIZE}×{PATCH_SIZE} block")
            }
            Self::Pinholes { count, allowed, .. } => {
                write!(f, "{count} pinholes ({allowed} allowed), first")
            }
            Self::Tint { channel, levels, .. } => {
                let direction = if levels < 0.0 { "lower" } else { "higher" };
                let block = format!("{TINT_TILE_SIZE}×{TINT_TILE_SIZE} block");
                write!(f, "channel {channel} of the second is steadily {direction} in the {block}")
            }
        }?;
        self.position().map_or(Ok(()), |[x, y]| write!(f, " at ({x}, {y})"))
    }
}

pub(super) struct Verdict {
    pub fault: Option<Fault>,
    /// Whether each pixel differs.
    pub differs: Vec<bool>,
    pub pinholes: usize,
}

impl Verdict {
    pub fn of(grid: Grid, field: &impl Field) -> Self {
        let pixels = (0..grid.len()).into_par_iter();
        let differs: Vec<bool> = pixels.map(|pixel| field.differs(pixel, pixel)).collect();
        let differing = differs.iter().filter(|&&differs| differs).count();
        let pinholes = pinholes(grid, field, &differs, differing);
        let allowed = BASE_PINHOLE_ALLOWANCE + grid.len().isqrt() / SIDE_PER_PINHOLE;

        let widespread = || {
            let fraction = differing as f64 / grid.len() as f64;
            let first = grid.position(differs.iter().position(|&differs| differs)?);
            (fraction > MAX_DIFFERING_FRACTION).then_some(Fault::Widespread { fraction, first })
        };
        let scattered = || {
            let (count, first) = (pinholes.len(), grid.position(*pinholes.first()?));
            (count > allowed).then_some(Fault::Pinholes { count, allowed, first })
        };
        // Any of them is a fault; the one that explains the most is named.
        let fault = (shift(grid, field, differing).or_else(widespread))
            .or_else(|| patch(grid, &differs))
            .or_else(scattered)
            .or_else(|| tint(grid, field, &differs));
        Self { fault, differs, pinholes: pinholes.len() }
    }

    /// Returns `other`'s verdict if only it finds a fault, and otherwise this one.
    pub fn or(self, other: impl FnOnce() -> Self) -> Self {
        let other = self.fault.is_none().then(other);
        other.filter(|other| other.fault.is_some()).unwrap_or(self)
    }

    /// Adds the `pixels` where only one picture is NaN or infinite. Rounding cannot cause that, so
    /// even one is a fault.
    pub fn with_non_finite(mut self, grid: Grid, pixels: &[usize]) -> Self {
        if let Some(&first) = pixels.first() {
            self.fault =
                Some(Fault::NonFinite { count: pixels.len(), first: grid.position(first) });
            pixels.iter().for_each(|&pixel| self.differs[pixel] = true);
        }
        self
    }
}

/// The pixels that differ and that no moved edge explains.
fn pinholes(grid: Grid, field: &impl Field, differs: &[bool], differing: usize) -> Vec<usize> {
    let neighbourhood =
        |pixel| NEIGHBOUR_OFFSETS.map(|step| grid.neighbour(pixel, step).unwrap_or(pixel));
    let mut pinholes: Vec<usize> = ((0..grid.len()).into_par_iter())
        .filter(|&pixel| differs[pixel] && field.is_pinhole(pixel, &neighbourhood(pixel), 0.0))
        .collect();
    if pinholes.len() as f64 <= MAX_OUTLIER_FRACTION * differing as f64 {
        pinholes.retain(|&pixel| field.is_pinhole(pixel, &neighbourhood(pixel), EDGE_SLACK));
    }
    pinholes
}

/// Detects a one-pixel shift. The other checks miss it: each of its pixels passes for a moved edge,
/// and a plain picture has few of them.
fn shift(grid: Grid, field: &impl Field, differing: usize) -> Option<Fault> {
    // A handful of pixels, or a picture that is mostly border, can fit a shift by chance.
    if differing < PATCH_SIZE || grid.width.min(grid.height) < PATCH_SIZE {
        return None;
    }
    let fits = |step: &[isize; 2]| {
        let differs = |&a: &usize| grid.neighbour(a, *step).is_some_and(|b| field.differs(a, b));
        (0..grid.len()).filter(differs).nth(differing / SHIFT_GAIN).is_none()
    };
    NEIGHBOUR_OFFSETS[1..].iter().copied().find(fits).map(Fault::Shift)
}

/// Finds the 8×8 window, at any offset, in which most pixels differ, and returns a fault if at
/// least half of them do.
fn patch(grid: Grid, differs: &[bool]) -> Option<Fault> {
    // `columns` counts, for each column, how many of the last `PATCH_SIZE` rows differ.
    let mut columns = vec![0_u8; grid.width];
    let (mut pixels, mut corner) = (0, [0, 0]);
    for y in 0..grid.height {
        let mut square = 0;
        for x in 0..grid.width {
            columns[x] += u8::from(differs[y * grid.width + x]);
            columns[x] -= u8::from(y >= PATCH_SIZE && differs[(y - PATCH_SIZE) * grid.width + x]);
            square += columns[x];
            square -= if x >= PATCH_SIZE { columns[x - PATCH_SIZE] } else { 0 };
            if square > pixels {
                (pixels, corner) = (square, [x, y].map(|end| (end + 1).saturating_sub(PATCH_SIZE)));
            }
        }
    }
    (pixels >= MIN_PATCH_PIXELS).then_some(Fault::Patch { pixels, corner })
}

/// Detects differences too faint to count one by one, but all in one direction, as in a dim picture
/// that has lost a fifth of its light.
fn tint(grid: Grid, field: &impl Field, differs: &[bool]) -> Option<Fault> {
    let (width, height) = (TINT_TILE_SIZE.min(grid.width), TINT_TILE_SIZE.min(grid.height));
    let across = grid.width.div_ceil(width);
    (0..across * grid.height.div_ceil(height)).into_par_iter().find_map_first(|tile| {
        // The last tiles overlap their neighbours, so that all average as many pixels.
        let left = (tile % across * width).min(grid.width - width);
        let top = (tile / across * height).min(grid.height - height);
        let pixels = (top..top + height).flat_map(|y| (0..width).map(move |x| (x + left, y)));
        let sums = (pixels.map(|(x, y)| y * grid.width + x).filter(|&pixel| !differs[pixel]))
            .map(|pixel| field.offset(pixel))
            .fold([0.0; 4], |sums, offset| std::array::from_fn(|c| sums[c] + offset[c]));
        let means = sums.map(|sum| sum / (width * height) as f32);
        let channel = means.iter().position(|mean| mean.abs() > MAX_TINT_LEVELS)?;
        Some(Fault::Tint { channel, levels: means[channel], corner: [left, top] })
    })
}
