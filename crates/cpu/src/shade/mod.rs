//! Shading: from a visibility buffer to the picture that `shaders/shade`, `tonemap` and `aov` give.
//!
//! A task takes a band of tiles. A tile's pixels are grouped by material, and a group passes
//! through a few short loops, each of which leaves its results in arrays for the next:
//!
//! `tile` → `triangle` → `hits` → `taps` → `texture` → `surface` → `lights` → `film`

mod aov;
mod context;
mod environment;
pub(crate) mod film;
pub(crate) mod hits;
pub(crate) mod lights;
mod mask;
mod sky;
pub(crate) mod surface;
mod tables;
mod taps;
mod texel;
mod texture;
pub(crate) mod tile;
mod tonemap;
pub(crate) mod triangle;

use crate::lanes::{Column, TILE_HEIGHT, TILE_WIDTH};
pub use context::{SceneContext, ViewContext};
pub use environment::{Environment, Ground};
use fearless_simd::{Level, Simd};
pub use film::Film;
use film::{Band, Samples};
use glam::UVec2;
use lights::LightingBuffers;
pub use mask::AlphaTest;
use rayon::prelude::*;
pub use sky::{Sky, SkyImages, SkySampler};
use surface::MaterialGroup;
pub use tables::ShadingTables;
pub use tile::tile_of;
use tile::{Runs, Tile};
pub use tonemap::TonemapSettings;
use triptych_scene::Backdrop;
use triptych_scene::shared::{AOV_BASE_COLOR, MATERIAL_TRANSMITS, MATERIAL_UNLIT};

/// One task's scratch memory.
#[derive(Default)]
struct Scratch {
    runs: Runs,
    group: Box<MaterialGroup>,
    lit: Box<LightingBuffers>,
    samples: Box<Samples>,
    /// The alphas of one OIT layer, by pixel index in the tile.
    alphas: Box<Column>,
    /// How much of the backdrop shows through the OIT layers so far.
    throughput: Box<[Column; 3]>,
}

impl ViewContext<'_> {
    /// Shades the visibility buffer and adds the result to the film as one sample.
    pub fn shade(&self, environment: &Environment, film: Film) {
        let bands = film.into_bands(self.vis_buffer.size, environment.backdrop);
        in_parallel(bands, |scratch, band_index, mut band| {
            for tile in Tile::in_band(band_index, self.vis_buffer.size) {
                dispatch!(self.level, simd => self.shade_tile(simd, environment, tile, scratch, &mut band));
            }
        });
    }

    #[inline(always)]
    fn shade_tile<S: Simd>(
        &self,
        simd: S,
        environment: &Environment,
        tile: Tile,
        Scratch { runs, group, lit, samples, alphas, throughput }: &mut Scratch,
        band: &mut Band,
    ) {
        let (covered, oit_fragments) = (runs.build(self, tile), tile.oit_fragments(self));
        if covered == 0
            && oit_fragments.is_empty()
            && environment.is_plain()
            && film::try_add_backdrop(simd, environment.backdrop, tile, band)
        {
            return;
        }
        if covered < tile.width * tile.height {
            film::clear(simd, self.view, environment, tile, samples);
        }
        // Shade the opaque surfaces, and then the OIT layers from back to front.
        let layers = oit_fragments.chunk_by(|a, b| a.fragment.next == b.fragment.next).rev();
        for (depth, layer) in std::iter::once(None).chain(layers.map(Some)).enumerate() {
            if depth == 1 {
                samples.begin_blending(throughput);
            }
            if let Some(oit_fragments) = layer {
                oit_fragments
                    .iter()
                    .for_each(|entry| alphas.0[tile.index_of(entry.pixel)] = entry.fragment.alpha);
                runs.build_from_oit_layer(self, tile, oit_fragments.iter());
            }
            for runs in runs.by_material() {
                let material = self.material(runs[0].material);
                if material.flags & MATERIAL_UNLIT != 0 {
                    aov::evaluate(
                        simd,
                        self,
                        AOV_BASE_COLOR,
                        (tile, runs),
                        group,
                        &mut lit.radiance,
                    );
                } else {
                    group.find_surfaces(simd, self, tile, runs);
                    lights::shade_group(simd, self, environment, runs[0].material, group, lit);
                }
                let transmits =
                    material.flags & (MATERIAL_TRANSMITS | MATERIAL_UNLIT) == MATERIAL_TRANSMITS;
                let shaded = (&lit.radiance, transmits.then_some(&lit.transmittance));
                match layer.is_some() {
                    true => samples.blend_over(&group.hits, shaded, alphas, throughput),
                    false => samples.write_opaque(&group.hits, &lit.radiance),
                }
            }
        }
        if !oit_fragments.is_empty() && environment.backdrop == Backdrop::Transparent {
            film::add_tint(simd, (self.view, &environment.sky), tile, throughput, samples);
        }
        film::add_samples(simd, samples, tile, band);
    }

    /// The first `channels` values of an AOV at each pixel. `aov_code` is an `AOV_` constant.
    pub fn aov(&self, aov_code: u32, channels: usize) -> Vec<f32> {
        let width = self.vis_buffer.size.x as usize;
        let mut values = vec![0.0; self.vis_buffer.pixels.len() * channels];
        let bands = values.chunks_mut(width * TILE_HEIGHT * channels).collect();
        in_parallel(bands, |Scratch { runs, group, lit, .. }, band_index, band: &mut [f32]| {
            let output = &mut lit.radiance;
            for tile in Tile::in_band(band_index, self.vis_buffer.size) {
                runs.build(self, tile);
                for runs in runs.by_material() {
                    dispatch!(self.level, simd => aov::evaluate(simd, self, aov_code, (tile, runs), group, output));
                    for (hit, &pixel_index) in
                        group.hits.pixel_indices.0[..group.hits.count].iter().enumerate()
                    {
                        let (x, y) =
                            (pixel_index as usize % TILE_WIDTH, pixel_index as usize / TILE_WIDTH);
                        let first = (y * width + tile.corner.x as usize + x) * channels;
                        for (value, column) in band[first..][..channels].iter_mut().zip(&*output) {
                            *value = column.0[hit];
                        }
                    }
                }
            }
        });
        values
    }
}

pub(super) fn retonemap(
    level: Level,
    size: UVec2,
    backdrop: Backdrop,
    accumulation: &mut [[f32; 4]],
    display: (&mut [[u8; 4]], TonemapSettings),
) {
    // One sample of zeros among four billion changes no bit of the accumulated mean.
    let film = Film {
        accumulation: Some(accumulation),
        sample_index: u32::MAX - 1,
        display: Some(display),
    };
    in_parallel(film.into_bands(size, backdrop), |scratch, band_index, mut band| {
        for tile in Tile::in_band(band_index, size) {
            dispatch!(level, simd => film::add_samples(simd, &scratch.samples, tile, &mut band));
        }
    });
}

/// Runs `work` on each band. A thread takes the next when it is free, as bands differ widely in
/// cost.
fn in_parallel<B: Send>(bands: Vec<B>, work: impl Fn(&mut Scratch, usize, B) + Sync) {
    (bands.into_iter().enumerate().par_bridge())
        .for_each_init(Scratch::default, |scratch, (band_index, band)| {
            work(scratch, band_index, band)
        });
}
