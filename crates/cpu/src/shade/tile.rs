//! A tile of the visibility buffer, as runs of pixels that see one triangle, grouped by material.
//!
//! A group is shaded as a whole, so every decision that depends on the material is made once for
//! it, and no lane is spent on another material's pixels or on the background.

use glam::UVec2;
use triptych_scene::shared::{NONE, OitFragment};

use super::ViewContext;
use crate::lanes::{TILE_HEIGHT, TILE_WIDTH, TILE_WIDTH_BITS};

/// A shading tile. Only those at the picture's right and bottom edges are smaller than full size.
#[derive(Clone, Copy)]
pub struct Tile {
    pub corner: UVec2,
    pub width: usize,
    pub height: usize,
}

/// The row and the column of a pixel's tile.
pub fn tile_of(pixel: UVec2) -> [u32; 2] {
    [pixel.y / TILE_HEIGHT as u32, pixel.x >> TILE_WIDTH_BITS]
}

impl Tile {
    /// The tile's slice of the sorted OIT fragments.
    pub fn oit_fragments<'a>(self, context: &ViewContext<'a>) -> &'a [OitFragment] {
        let (all, tile_key) = (&context.vis_buffer.oit_fragments[..], tile_of(self.corner));
        let from = &all[all.partition_point(|entry| tile_of(entry.pixel) < tile_key)..];
        &from[..from.partition_point(|entry| tile_of(entry.pixel) == tile_key)]
    }

    pub fn index_of(self, pixel: UVec2) -> usize {
        (pixel - self.corner).dot(UVec2::new(1, TILE_WIDTH as u32)) as usize
    }

    /// The tiles of one band of `TILE_HEIGHT` rows, from left to right.
    pub fn in_band(band: usize, image_size: UVec2) -> impl Iterator<Item = Self> {
        let top = band * TILE_HEIGHT;
        (0..image_size.x as usize).step_by(TILE_WIDTH).map(move |left| Self {
            corner: UVec2::new(left as u32, top as u32),
            width: TILE_WIDTH.min(image_size.x as usize - left),
            height: TILE_HEIGHT.min(image_size.y as usize - top),
        })
    }
}

/// A span of adjacent pixels in a row that see the same triangle.
#[derive(Clone, Copy)]
pub struct Run {
    /// The instance and triangle IDs.
    pub ids: [u32; 2],
    pub material: u32,
    /// The first pixel's index: the row within the tile times `TILE_WIDTH`, plus the column.
    pub pixel_index: u16,
    pub length: u16,
}

#[derive(Default)]
pub struct Runs(Vec<Run>);

impl Runs {
    /// Builds the tile's runs, and returns how many of its pixels see a surface.
    pub fn build(&mut self, context: &ViewContext, tile: Tile) -> usize {
        self.0.clear();
        let (stride, mut covered) = (context.vis_buffer.size.x as usize, 0);
        let first = tile.corner.y as usize * stride + tile.corner.x as usize;
        for y in 0..tile.height {
            let row = &context.vis_buffer.pixels[first + y * stride..][..tile.width];
            // `ends` has a bit for each pixel that ends a run, set without a branch to mispredict.
            let mut ends = 1_u64 << (tile.width - 1);
            for (x, (ids, next)) in row.iter().zip(&row[1..]).enumerate() {
                ends |= u64::from(ids != next) << x;
            }
            let mut start = 0;
            while ends != 0 {
                let (ids, end) = (row[start], ends.trailing_zeros() as usize + 1);
                if ids[0] != NONE {
                    let material = context.instances.table[ids[0] as usize].material;
                    let (pixel_index, length) =
                        ((y * TILE_WIDTH + start) as u16, (end - start) as u16);
                    self.0.push(Run { ids, material, pixel_index, length });
                    covered += end - start;
                }
                (start, ends) = (end, ends & (ends - 1));
            }
        }
        self.0.sort_by_key(|run| run.material);
        covered
    }

    /// Builds the runs of one OIT layer, whose fragments are in pixel order, at most one per pixel.
    pub fn build_from_oit_layer<'a>(
        &mut self,
        context: &ViewContext,
        tile: Tile,
        oit_fragments: impl Iterator<Item = &'a OitFragment>,
    ) {
        self.0.clear();
        for OitFragment { pixel, fragment, .. } in oit_fragments {
            let (ids, pixel_index) =
                ([fragment.instance, fragment.triangle], tile.index_of(*pixel) as u16);
            match self.0.last_mut() {
                Some(run)
                    if (run.ids, run.pixel_index + run.length) == (ids, pixel_index)
                        && pixel.x > tile.corner.x =>
                {
                    run.length += 1
                }
                _ => self.0.push(Run {
                    ids,
                    material: context.instances.table[ids[0] as usize].material,
                    pixel_index,
                    length: 1,
                }),
            }
        }
        self.0.sort_by_key(|run| run.material);
    }

    /// The runs grouped by material. Each group is in pixel order.
    pub fn by_material(&self) -> impl Iterator<Item = &[Run]> {
        self.0.chunk_by(|a, b| a.material == b.material)
    }
}
