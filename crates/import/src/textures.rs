//! The textures that a model's materials ask for, each made once, and all in parallel.
//!
//! An unreadable image loses only the maps that use it, with a warning. Only the images' total size
//! can make the import fail.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::{Result, ensure};
use glam::Vec3;
use rayon::prelude::*;
use triptych_base::memory::{self, OutOfMemory};
use triptych_scene::{AlphaMode, Map, Material, Texture, TextureIndex};

use super::encoded::EncodedImage;
pub(super) use super::texture_source::TextureSource;
use super::{Warnings, limits};

/// A model's images, by the indices that its [`TextureSource`]s use.
pub(super) trait Images: Sync {
    fn bytes(&self, image: usize) -> Result<Cow<'_, [u8]>>;
    /// How messages refer to the image: `image 2 ("wall.png")`.
    fn label(&self, image: usize) -> String;
    fn name(&self, image: usize) -> String;
}

#[derive(Default)]
pub(super) struct Textures {
    sources: Vec<TextureSource>,
    by_source: HashMap<TextureSource, TextureIndex>,
}

impl Textures {
    /// Requests a texture, deduplicated by source. The index holds until [`attach`] renumbers it.
    pub fn add(&mut self, source: TextureSource) -> TextureIndex {
        *self.by_source.entry(source).or_insert_with(|| {
            self.sources.push(source);
            TextureIndex(self.sources.len() - 1)
        })
    }

    /// Drops the sources that no map of `materials` uses, and renumbers the rest.
    pub fn retain_used(&mut self, materials: &mut [Material]) {
        let maps = materials.iter_mut().flat_map(Material::maps_mut).flatten();
        let (all, mut maps) = (std::mem::take(self), maps.collect::<Vec<_>>());
        maps.sort_by_key(|map| map.texture.0);
        maps.into_iter().for_each(|map| map.texture = self.add(all.sources[map.texture.0]));
    }

    /// Builds a texture for each source, or `None` where it has no image that can be read.
    pub fn make(&self, images: &impl Images, warnings: &Warnings) -> Result<Vec<Option<Texture>>> {
        let leave_out = |image: usize, error: anyhow::Error| {
            warnings.add(format!("{} is left out: {error:#}", images.label(image)));
        };
        let used = Vec::from_iter(BTreeSet::from_iter(
            self.sources.iter().flat_map(TextureSource::images),
        ));
        let open = |&image: &usize| images.bytes(image).and_then(EncodedImage::open);
        let mut encoded = HashMap::new();
        for (opened, &image) in used.par_iter().map(open).collect::<Vec<_>>().into_iter().zip(&used)
        {
            match opened {
                Ok(opened) => {
                    let ([width, height], limit) = (opened.size(), limits::TEXTURE_SIDE);
                    if width.max(height) > limit {
                        warnings.add(format!(
                            "{} is {width}x{height}, and is scaled down to fit {limit} texels a side",
                            images.label(image)
                        ));
                    }
                    encoded.insert(image, opened);
                }
                Err(error) if error.is::<OutOfMemory>() => {
                    return Err(error.context(images.label(image)));
                }
                Err(error) => leave_out(image, error),
            }
        }
        let size = |source: &TextureSource| {
            source
                .images()
                .filter_map(|image| encoded.get(&image))
                .map(EncodedImage::texel_count)
                .max()
        };
        let (total, limit) = (self.sources.iter().filter_map(size).sum::<u64>(), limits::TEXELS);
        ensure!(total <= limit, "its textures have {total} texels, over the limit of {limit}");

        let (count, bytes) = (self.sources.len(), self.peak_bytes(&encoded, total));
        let _reservation = memory::reserve(bytes, format_args!("decoding its textures ({count})"))?;

        let decode = |image: usize| {
            let texture = encoded.get(&image)?.decode(images.name(image));
            texture.map_err(|error| leave_out(image, error)).ok()
        };
        // Images differ widely in cost, so each is a task of its own.
        Ok(self.sources.par_iter().with_max_len(1).map(|source| source.make(decode)).collect())
    }

    /// The peak memory of building the textures, in bytes: `texels` in all with their mips, and
    /// scratch for those that are being built at one time.
    fn peak_bytes(&self, encoded: &HashMap<usize, EncodedImage>, texels: u64) -> u64 {
        let scratch = |source: &TextureSource| {
            let images = || source.images().filter_map(|image| encoded.get(&image));
            let copies = if source.is_built_in_place() {
                0
            } else {
                images().map(EncodedImage::texel_count).sum()
            };
            // Mips are made from a quarter of the texels at 8 bytes each, and a quarter of those.
            let stage_bytes =
                images().map(|image| image.scratch_bytes().max(image.texel_count() * 5 / 2));
            mip_chain_bytes(copies) + stage_bytes.max().unwrap_or(0)
        };
        let mut scratch: Vec<_> = self.sources.iter().map(scratch).collect();
        scratch.sort_unstable();
        // With work stealing, a thread that waits within one texture may start on another.
        let concurrent = scratch.iter().rev().take(2 * rayon::current_num_threads());
        mip_chain_bytes(texels) + concurrent.sum::<u64>()
    }
}

fn mip_chain_bytes(texels: u64) -> u64 {
    texels * 16 / 3
}

/// Returns the textures of `made` that were built, and renumbers the materials' maps to match. A
/// map whose texture is `None`, because its image was unreadable, is removed.
pub(super) fn attach(made: Vec<Option<Texture>>, materials: &mut [Material]) -> Vec<Arc<Texture>> {
    let mut textures = Vec::new();
    let keep = |texture: Option<Texture>| {
        textures.push(Arc::new(texture?));
        Some(TextureIndex(textures.len() - 1))
    };
    let indices: Vec<_> = made.into_iter().map(keep).collect();
    for material in materials {
        // An emissive map is mostly black, so without it the factor would light the whole surface.
        if material.emissive_map.is_some_and(|map| indices[map.texture.0].is_none()) {
            material.emissive = Vec3::ZERO;
        }
        for slot in material.maps_mut() {
            *slot = slot.and_then(|map| Some(Map { texture: indices[map.texture.0]?, ..map }));
        }
    }
    textures
}

/// Infers the alpha mode from a texture's alpha, for a format that does not say whether to mask or
/// blend: a texture that is nearly all clear or solid is a mask.
pub(super) fn alpha_mode(texture: &Texture) -> AlphaMode {
    let (mut clear, mut partial) = (0_usize, 0_usize);
    for &[.., alpha] in texture.first_level() {
        clear += usize::from(alpha < 16);
        partial += usize::from((16..240).contains(&alpha));
    }
    match (clear, partial) {
        (0, 0) => AlphaMode::Opaque,
        _ if partial * 4 < clear => AlphaMode::Mask { cutoff: 0.5 },
        _ => AlphaMode::Blend,
    }
}
