//! The FLIP error of each pixel, by NVIDIA's implementation.
//!
//! It runs on one thread and takes 100 bytes a pixel, so it is given tiles: they run in parallel,
//! and those in which the pictures are equal are skipped.

use std::ops::Range;

use nv_flip::{DEFAULT_PIXELS_PER_DEGREE, FlipImageRgb8};
use rayon::prelude::*;

use super::verdict::Grid;
use crate::display;

const TILE_SIZE: usize = 128;

/// The radius in pixels of FLIP's widest filter at the default 67 pixels per degree. With this
/// margin around it, a tile gets exactly the errors that it has in the whole picture.
const MARGIN: usize = 10;

/// FLIP ignores alpha, so pictures are composited over this grey, on which black and white both
/// show.
const BACKDROP: u8 = 128;

pub(super) fn errors(grid: Grid, display_images: [&[[u8; 4]]; 2]) -> Vec<f32> {
    let with_margin = |start: usize, end: usize| {
        start.saturating_sub(MARGIN)..(start + TILE_SIZE + MARGIN).min(end)
    };
    let mut errors = vec![0.0; grid.len()];
    errors.par_chunks_mut(TILE_SIZE * grid.width).enumerate().for_each(|(band, errors)| {
        let top = band * TILE_SIZE;
        let rows = with_margin(top, grid.height);
        for left in (0..grid.width).step_by(TILE_SIZE) {
            let columns = with_margin(left, grid.width);
            let Some(tile) = region_errors(grid, display_images, &columns, &rows) else { continue };
            let width = TILE_SIZE.min(grid.width - left);
            let tile_rows = tile.chunks(columns.len()).skip(top - rows.start);
            for (to, from) in errors.chunks_mut(grid.width).zip(tile_rows) {
                to[left..][..width].copy_from_slice(&from[left - columns.start..][..width]);
            }
        }
    });
    errors
}

/// The FLIP errors of a region, or `None` if the pictures are equal in it.
fn region_errors(
    grid: Grid,
    display_images: [&[[u8; 4]]; 2],
    columns: &Range<usize>,
    rows: &Range<usize>,
) -> Option<Vec<f32>> {
    let [a, b] = display_images.map(|image| {
        let pixels = rows.clone().flat_map(|y| &image[y * grid.width..][columns.clone()]);
        pixels.map(|&pixel| display::over(pixel, BACKDROP)).collect::<Vec<_>>()
    });
    let image = |rgb: &[[u8; 3]]| {
        FlipImageRgb8::with_data(columns.len() as u32, rows.len() as u32, rgb.as_flattened())
    };
    (a != b).then(|| nv_flip::flip(image(&a), image(&b), DEFAULT_PIXELS_PER_DEGREE).to_vec())
}

/// The 256 colours of the magma scale, in which FLIP errors are customarily shown.
pub(super) fn color_scale() -> Vec<[u8; 4]> {
    nv_flip::magma_lut().to_vec().as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Random;

    #[test]
    fn tiles_give_the_errors_of_the_whole_picture() {
        let mut random = Random(3);
        for (width, height) in [(1, 1), (2, 300), (129, 3), (300, 140)] {
            let grid = Grid { width, height };
            let mut pixel = |_| [0; 4].map(|_| random.below(256) as u8);
            let a: Vec<_> = (0..grid.len()).map(&mut pixel).collect();
            let mut b = a.clone();
            (0..grid.len()).filter(|i| i % width < TILE_SIZE).for_each(|i| b[i] = pixel(i));
            let whole = region_errors(grid, [&a, &b], &(0..width), &(0..height)).unwrap();
            assert!(whole.iter().all(|error| (0.0..=1.0).contains(error)));
            assert!(errors(grid, [&a, &b]) == whole, "{width}×{height}");
        }
    }
}
