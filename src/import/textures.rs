//! The textures that a model's materials ask for, each made once, and all in parallel.
//!
//! An image that cannot be read costs its own maps and a warning. Only their total size refuses
//! the model.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use glam::Vec3;
use rayon::prelude::*;

use super::encoded::Encoded;
pub(super) use super::texture_source::TextureSource;
use super::{Folder, Warnings, limits};
use crate::memory::{self, OutOfMemory};
use crate::scene::{Map, Material, Texture, TextureIndex};

/// A model's images, by the numbers that its recipes use.
pub(super) trait Images: Sync {
    fn bytes(&self, image: usize) -> Result<Cow<'_, [u8]>>;
    /// For messages: `image 2 ("wall.png")`.
    fn label(&self, image: usize) -> String;
    fn name(&self, image: usize) -> String;
}

#[derive(Default)]
pub(super) struct Textures {
    texture_sources: Vec<TextureSource>,
    by_source: HashMap<TextureSource, TextureIndex>,
}

impl Textures {
    /// The index holds until [`attach`] renumbers it.
    pub fn add(&mut self, texture_source: TextureSource) -> TextureIndex {
        *self.by_source.entry(texture_source).or_insert_with(|| {
            self.texture_sources.push(texture_source);
            TextureIndex(self.texture_sources.len() - 1)
        })
    }

    /// Forgets the recipes that no map is left for.
    pub fn keep_those_of(&mut self, materials: &mut [Material]) {
        let maps = materials.iter_mut().flat_map(Material::maps_mut).flatten();
        let (all, mut maps) = (std::mem::take(self), maps.collect::<Vec<_>>());
        maps.sort_by_key(|map| map.texture.0);
        maps.into_iter().for_each(|map| map.texture = self.add(all.texture_sources[map.texture.0]));
    }

    /// A texture for each recipe, or `None` where it has no image that can be read.
    pub fn make(&self, images: &impl Images, warnings: &Warnings) -> Result<Vec<Option<Texture>>> {
        let leave_out = |image: usize, error: anyhow::Error| {
            warnings.add(format!("{} is left out: {error:#}", images.label(image)));
        };
        let used = Vec::from_iter(BTreeSet::from_iter(
            self.texture_sources.iter().flat_map(TextureSource::images),
        ));
        let open = |&image: &usize| images.bytes(image).and_then(Encoded::open);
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
        let size = |texture_source: &TextureSource| {
            texture_source
                .images()
                .filter_map(|image| encoded.get(&image))
                .map(Encoded::texel_count)
                .max()
        };
        let (total, limit) =
            (self.texture_sources.iter().filter_map(size).sum::<u64>(), limits::TEXELS);
        ensure!(total <= limit, "its textures have {total} texels, over the limit of {limit}");

        let (count, bytes) = (self.texture_sources.len(), self.peak_bytes(&encoded, total));
        let _room = memory::reserve(bytes, format_args!("decoding its textures ({count})"))?;

        let decode = |image: usize| {
            let texture = encoded.get(&image)?.decode(images.name(image));
            texture.map_err(|error| leave_out(image, error)).ok()
        };
        // Images differ widely in cost, so each is a task of its own.
        Ok(self
            .texture_sources
            .par_iter()
            .with_max_len(1)
            .map(|texture_source| texture_source.make(decode))
            .collect())
    }

    /// The memory for `texels` with their mips, and for the textures that may be in the making.
    fn peak_bytes(&self, encoded: &HashMap<usize, Encoded>, texels: u64) -> u64 {
        let scratch = |texture_source: &TextureSource| {
            let images = || texture_source.images().filter_map(|image| encoded.get(&image));
            let copies = if texture_source.is_made_in_place() {
                0
            } else {
                images().map(Encoded::texel_count).sum()
            };
            // Mips are made from a quarter of the texels at 8 bytes each, and a quarter of those.
            let steps = images().map(|it| it.scratch_bytes().max(it.texel_count() * 5 / 2));
            mip_chain_bytes(copies) + steps.max().unwrap_or(0)
        };
        let mut scratch: Vec<_> = self.texture_sources.iter().map(scratch).collect();
        scratch.sort_unstable();
        // A thread that waits for help with one texture may start on another.
        let at_once = scratch.iter().rev().take(2 * rayon::current_num_threads());
        mip_chain_bytes(texels) + at_once.sum::<u64>()
    }
}

fn mip_chain_bytes(texels: u64) -> u64 {
    texels * 16 / 3
}

/// Keeps the textures that were made, and takes the others' maps from the materials.
pub(super) fn attach(made: Vec<Option<Texture>>, materials: &mut [Material]) -> Vec<Texture> {
    let mut textures = Vec::new();
    let keep = |texture: Option<Texture>| {
        textures.push(texture?);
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

/// Images that a model names by their paths.
pub(super) struct Files<'a> {
    folder: &'a Folder<'a>,
    paths: Vec<String>,
    by_path: HashMap<String, usize>,
}

impl<'a> Files<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        Self { folder, paths: Vec::new(), by_path: HashMap::new() }
    }

    pub fn add(&mut self, path: String) -> usize {
        *self.by_path.entry(path).or_insert_with_key(|path| {
            self.paths.push(path.clone());
            self.paths.len() - 1
        })
    }
}

impl Images for Files<'_> {
    fn bytes(&self, image: usize) -> Result<Cow<'_, [u8]>> {
        self.folder.read(&self.paths[image]).map(Cow::from)
    }

    fn label(&self, image: usize) -> String {
        format!("texture {:?}", self.paths[image])
    }

    fn name(&self, image: usize) -> String {
        self.paths[image].clone()
    }
}
