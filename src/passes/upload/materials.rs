//! Textures, samplers, and the table of materials that names them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result, ensure};
use glam::UVec2;
use triptych_scene::shading::{TextureBinding, layer_table, material_table};
use triptych_scene::{
    ColorSpace, Scene, Texture, {self as scene},
};

use crate::gpu::{
    Format, ImageShape, StaticBuffer, StaticImage, Uploader, {self},
};

pub struct Materials {
    pub(super) core: StaticBuffer,
    pub(super) layers: StaticBuffer,
    /// Every `MATERIAL_` flag that any material has.
    pub flags: u32,
    pub has_layers: bool,
    /// The most taps that anisotropic filtering takes of a map.
    pub anisotropy: f32,
    _textures: Vec<StaticImage>,
    _samplers: HashMap<scene::Sampler, gpu::Sampler>,
}

impl Materials {
    pub(super) fn new(uploader: &mut Uploader, scene: &Scene) -> Result<Self> {
        let (count, limit) = (scene.textures.len(), gpu::MAX_SCENE_TEXTURES as usize);
        ensure!(
            count <= limit,
            "it has {count} textures, over Vulkan's limit of {limit}; --pipeline cpu has none"
        );
        let textures = scene.textures.iter().map(|texture| upload_texture(uploader, texture));
        let (textures, mut samplers) = (textures.collect::<Result<Vec<_>>>()?, HashMap::new());
        let mut bind = |map: scene::Map| {
            let sampler = match samplers.entry(map.sampler) {
                Entry::Occupied(made) => made.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(gpu::Sampler::new(&uploader.device, map.sampler)?)
                }
            };
            let texture = &textures[map.texture.0];
            anyhow::Ok(TextureBinding {
                image: texture.index(),
                with: sampler.index(),
                size: texture.image.shape.size,
            })
        };
        let (core, layers) = (material_table(scene, &mut bind)?, layer_table(scene, &mut bind)?);
        Ok(Self {
            core: uploader.table("materials", &core)?,
            layers: uploader.table("layers", &layers)?,
            flags: scene.materials.iter().fold(0, |all, material| all | material.flags()),
            has_layers: scene.has_layers(),
            anisotropy: 1.0,
            _textures: textures,
            _samplers: samplers,
        })
    }
}

fn upload_texture(uploader: &mut Uploader, texture: &Texture) -> Result<StaticImage> {
    let (full, max_side) =
        (UVec2::new(texture.width, texture.height), uploader.device.limits().max_image_dimension);
    let skipped = (0..).take_while(|&level: &u32| (full >> level).max_element() > max_side).count();
    if skipped > 0 {
        log::warn!(
            "the texture {:?} is reduced to the device's limit of {max_side} texels a side",
            texture.name
        );
    }
    let levels: Vec<&[u8]> =
        texture.levels().skip(skipped).map(|level| level.as_flattened()).collect();
    let format = match texture.color_space {
        ColorSpace::Srgb => Format::Rgba8Srgb,
        ColorSpace::Linear => Format::Rgba8,
    };
    let shape = ImageShape {
        size: (full >> skipped as u32).max(UVec2::ONE),
        format,
        levels: levels.len() as u32,
    };
    uploader
        .image(&texture.name, shape, &levels)
        .with_context(|| format!("texture {:?}", texture.name))
}
