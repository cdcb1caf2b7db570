//! Shading: from a visibility image to the picture that `shaders/shade`, `tonemap` and `aov` give.
//!
//! A task takes a band of tiles. A tile's pixels are grouped by material, and a group passes
//! through a few short loops, each of which leaves its results in arrays for the next:
//!
//! `tile` → `triangle` → `hits` → `taps` → `texture` → `surface` → `lights` → `film`

mod aov;
mod brdf;
mod film;
mod hits;
mod lanes;
mod lights;
mod mask;
mod math;
mod sky;
mod surface;
mod tables;
mod taps;
mod texture;
mod tile;
mod tonemap;
mod triangle;

use fearless_simd::{Level, Simd};
use glam::UVec2;
use rayon::prelude::*;

pub use film::Film;
pub use mask::AlphaTest;
pub use sky::Sky;
pub use tables::Surfaces;
pub use tile::tile_of;
pub use tonemap::Tone;

use super::{Instances, VisibilityBuffer};
use crate::scene::{Backdrop, Scene};
use crate::shared::{AOV_BASE_COLOR, MATERIAL_UNLIT, Material, View};
use film::{Band, Samples};
use lights::Lit;
use surface::Group;
use tile::{Runs, TILE_HEIGHT, TILE_WIDTH, Tile};

/// A scene, and what one view sees of it.
pub struct ViewContext<'a> {
    pub scene: &'a Scene,
    pub instances: &'a Instances,
    pub surfaces: &'a Surfaces,
    pub view: &'a View,
    pub visibility: &'a VisibilityBuffer,
    pub anisotropy: f32,
    /// The instruction set, which changes nothing but the speed.
    pub level: Level,
}

pub struct Lighting<'a> {
    pub sky: &'a Sky,
    /// Whether the top of the sky is +Z, not +Y.
    pub z_up: bool,
    pub backdrop: Backdrop,
}

/// What a task works in.
#[derive(Default)]
struct Scratch {
    runs: Runs,
    group: Box<Group>,
    lit: Box<Lit>,
    samples: Box<Samples>,
    /// Of one layer of veils, by place.
    alphas: Box<lanes::Column>,
}

impl ViewContext<'_> {
    /// Takes one sample of each pixel.
    pub fn shade(&self, lighting: &Lighting, film: Film) {
        let bands = film.into_bands(self.visibility.size, lighting.backdrop);
        in_parallel(bands, |scratch, index, mut band| {
            for tile in Tile::all_in(index, self.visibility.size) {
                dispatch!(self.level, simd => self.shade_tile(simd, lighting, tile, scratch, &mut band));
            }
        });
    }

    #[inline(always)]
    fn shade_tile<S: Simd>(
        &self,
        simd: S,
        lighting: &Lighting,
        tile: Tile,
        Scratch { runs, group, lit, samples, alphas }: &mut Scratch,
        band: &mut Band,
    ) {
        let (covered, oit_fragments) = (runs.find(self, tile), tile.oit_fragments(self));
        if covered == 0
            && oit_fragments.is_empty()
            && film::expose_empty(simd, lighting.backdrop, tile, band)
        {
            return;
        }
        if covered < tile.width * tile.height {
            film::clear(simd, self.view, lighting, tile, samples);
        }
        // The solid surfaces, and then the veils from back to front.
        let layers = oit_fragments.chunk_by(|a, b| a.fragment.next == b.fragment.next).rev();
        for layer in std::iter::once(None).chain(layers.map(Some)) {
            if let Some(oit_fragments) = layer {
                oit_fragments
                    .iter()
                    .for_each(|it| alphas.0[tile.place_of(it.pixel)] = it.fragment.alpha);
                runs.of_oit_layer(self, tile, oit_fragments.iter());
            }
            for runs in runs.by_material() {
                let material = self.material(runs[0].material);
                if material.flags & MATERIAL_UNLIT != 0 {
                    aov::describe(
                        simd,
                        self,
                        AOV_BASE_COLOR,
                        (tile, runs),
                        group,
                        &mut lit.radiance,
                    );
                } else {
                    group.find_surfaces(simd, self, tile, runs);
                    lights::light(simd, self, lighting, material, group, lit);
                }
                match layer.is_some() {
                    true => samples.blend_over(&group.hits, &lit.radiance, alphas),
                    false => samples.cover(&group.hits, &lit.radiance),
                }
            }
        }
        film::expose(simd, samples, tile, band);
    }

    /// The first `channels` values of each pixel for `which`, one of the `AOV_` constants.
    pub fn aov(&self, which: u32, channels: usize) -> Vec<f32> {
        let width = self.visibility.size.x as usize;
        let mut values = vec![0.0; self.visibility.pixels.len() * channels];
        let bands = values.chunks_mut(width * TILE_HEIGHT * channels).collect();
        in_parallel(bands, |Scratch { runs, group, lit, .. }, index, band: &mut [f32]| {
            let found = &mut lit.radiance;
            for tile in Tile::all_in(index, self.visibility.size) {
                runs.find(self, tile);
                for runs in runs.by_material() {
                    dispatch!(self.level, simd => aov::describe(simd, self, which, (tile, runs), group, found));
                    for (hit, &place) in group.hits.places.0[..group.hits.count].iter().enumerate()
                    {
                        let (x, y) = (place as usize % TILE_WIDTH, place as usize / TILE_WIDTH);
                        let first = (y * width + tile.corner.x as usize + x) * channels;
                        for (value, column) in band[first..][..channels].iter_mut().zip(&*found) {
                            *value = column.0[hit];
                        }
                    }
                }
            }
        });
        values
    }

    fn material(&self, index: u32) -> &Material {
        &self.surfaces.materials[index as usize]
    }
}

pub(super) fn retonemap(
    level: Level,
    size: UVec2,
    backdrop: Backdrop,
    accumulation: &mut [[f32; 4]],
    display: (&mut [[u8; 4]], Tone),
) {
    // One sample of zeros among four billion changes no bit of a mean.
    let film = Film {
        accumulation: Some(accumulation),
        sample_index: u32::MAX - 1,
        display: Some(display),
    };
    in_parallel(film.into_bands(size, backdrop), |scratch, index, mut band| {
        for tile in Tile::all_in(index, size) {
            dispatch!(level, simd => film::expose(simd, &scratch.samples, tile, &mut band));
        }
    });
}

/// Each thread takes the next band when it is free, as bands differ widely in cost.
fn in_parallel<B: Send>(bands: Vec<B>, work: impl Fn(&mut Scratch, usize, B) + Sync) {
    (bands.into_iter().enumerate().par_bridge())
        .for_each_init(Scratch::default, |scratch, (index, band)| work(scratch, index, band));
}
