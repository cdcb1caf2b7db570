//! The film, which accumulates each path's result into the running means of its pixel:
//! `shaders/path/film.glsl`.

use bytemuck::Zeroable;
use glam::{UVec2, Vec3A, Vec4};
use triptych_scene::shared::View;

use crate::lanes::{TILE_HEIGHT, TILE_WIDTH};

/// The width of a wavefront's block, in shading tiles. A wider one fills more lanes, and more cache.
const BLOCK_TILES: usize = 4;
/// A picture of fewer pixels has blocks of one tile, to give every thread some.
const SMALL_PICTURE: u32 = 1 << 16;

/// The images that a sample is added to. Each is the size of the view.
pub struct Film<'a> {
    /// The mean radiance, with coverage in alpha.
    pub accumulation: &'a mut [[f32; 4]],
    pub guides: Option<&'a mut [Guides]>,
    /// How many samples the images hold already.
    pub sample_index: u32,
}

/// The means of one pixel that a denoiser needs. `shaders/path/shared.glsl` says what each holds.
#[derive(Clone, Copy, Zeroable)]
pub struct Guides {
    pub emission: Vec4,
    pub direct: Vec4,
    pub indirect: Vec4,
    pub albedo: Vec4,
    pub normal_depth: Vec4,
}

/// One sample of one pixel.
#[derive(Clone, Copy)]
pub struct PathRadiance {
    /// The radiance that has scattered not at all, once, and more often.
    pub light: [Vec3A; 3],
    pub albedo: Vec3A,
    pub normal: Vec3A,
    pub coverage: f32,
    pub depth: f32,
}

impl PathRadiance {
    /// The albedo starts white, so that demodulation leaves alone a path that never scatters.
    pub const NONE: Self = Self {
        light: [Vec3A::ZERO; 3],
        albedo: Vec3A::ONE,
        normal: Vec3A::ZERO,
        coverage: 0.0,
        depth: 0.0,
    };
}

/// The pixels that one wavefront has to itself. They lie within one row of shading tiles.
pub struct Block<'a> {
    pub corner: UVec2,
    pub size: UVec2,
    rows: Vec<Row<'a>>,
    sample_index: u32,
}

struct Row<'a> {
    accumulation: &'a mut [[f32; 4]],
    guides: Option<&'a mut [Guides]>,
}

impl<'a> Film<'a> {
    /// Cuts the rows of the view's scissor into blocks.
    pub(super) fn into_blocks(self, view: &View) -> Vec<Block<'a>> {
        let is_small = view.size.element_product() < SMALL_PICTURE;
        let (stride, width) =
            (view.size.x as usize, TILE_WIDTH * if is_small { 1 } else { BLOCK_TILES });
        let (mut guide_rows, sample_index) =
            (self.guides.map(|guides| guides.chunks_mut(stride)), self.sample_index);
        let mut blocks = Vec::new();
        for (y, row) in (0..view.scissor_end.y).zip(self.accumulation.chunks_mut(stride)) {
            let mut guides =
                guide_rows.as_mut().and_then(Iterator::next).map(|row| row.chunks_mut(width));
            if y < view.scissor_min.y {
                continue;
            }
            if y == view.scissor_min.y || (y as usize).is_multiple_of(TILE_HEIGHT) {
                blocks.extend((0..view.size.x).step_by(width).map(|x| Block {
                    corner: UVec2::new(x, y),
                    size: UVec2::new((view.size.x - x).min(width as u32), 0),
                    rows: Vec::with_capacity(TILE_HEIGHT),
                    sample_index,
                }));
            }
            let first = blocks.len() - stride.div_ceil(width);
            for (block, accumulation) in blocks[first..].iter_mut().zip(row.chunks_mut(width)) {
                block
                    .rows
                    .push(Row { accumulation, guides: guides.as_mut().and_then(Iterator::next) });
                block.size.y += 1;
            }
        }
        blocks
    }
}

impl Block<'_> {
    #[inline]
    pub fn add_sample(&mut self, pixel: UVec2, result: &PathRadiance) {
        let (UVec2 { x, y }, count) = (pixel - self.corner, (self.sample_index + 1) as f32);
        let updated = |mean: Vec4, value: Vec4| match self.sample_index {
            0 => value,
            _ => mean + (value - mean) / count,
        };
        let (row, [emission, direct, indirect]) = (&mut self.rows[y as usize], result.light);
        let mean = &mut row.accumulation[x as usize];
        let Some(guides) = row.guides.as_mut().map(|guides| &mut guides[x as usize]) else {
            let value = (emission + (direct + indirect)).extend(result.coverage);
            return *mean = updated((*mean).into(), value).into();
        };
        let with_second_moment =
            |light: Vec3A| light.extend((light.element_sum() / 3.0).min(1e18).powi(2));
        let albedo = if result.depth > 0.0 { result.albedo } else { Vec3A::ZERO };
        *guides = Guides {
            emission: updated(guides.emission, emission.extend(result.coverage)),
            direct: updated(guides.direct, with_second_moment(direct)),
            indirect: updated(guides.indirect, with_second_moment(indirect)),
            albedo: updated(guides.albedo, albedo.extend(result.depth * result.depth)),
            normal_depth: updated(guides.normal_depth, result.normal.extend(result.depth)),
        };
        *mean = (guides.emission + (guides.direct + guides.indirect).with_w(0.0)).into();
    }
}
