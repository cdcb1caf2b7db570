//! Textures, samplers, and the table of materials that names them.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};
use glam::UVec2;
use triptych_scene::shading::{TextureBinding, layer_table, material_table};
use triptych_scene::{self as scene, ColorSpace, FlatScene, Revision, Texture};

use crate::gpu::{self, Format, ImageShape, StaticBuffer, StaticImage, Uploader};

pub struct Materials {
    pub(super) core: StaticBuffer,
    pub(super) layers: StaticBuffer,
    /// Every `MATERIAL_` flag that any material has.
    pub flags: u32,
    pub has_layers: bool,
    textures: HashMap<Revision, StaticImage>,
    samplers: HashMap<scene::Sampler, gpu::Sampler>,
}

impl Materials {
    /// Uploads the material and layer tables, and the textures that `previous` does not have.
    pub(super) fn new(
        uploader: &mut Uploader,
        scene: &FlatScene,
        previous: Option<Self>,
    ) -> Result<Self> {
        let (count, limit) = (scene.textures.len(), gpu::MAX_SCENE_TEXTURES as usize);
        ensure!(
            count <= limit,
            "it has {count} textures, over Vulkan's limit of {limit}; `Pipeline::Cpu` has none"
        );
        let (mut textures, mut samplers) =
            previous.map(|previous| (previous.textures, previous.samplers)).unwrap_or_default();
        let in_use: HashSet<_> = scene.textures.iter().map(|texture| texture.revision).collect();
        textures.retain(|revision, _| in_use.contains(revision));
        for texture in &scene.textures {
            if let Entry::Vacant(place) = textures.entry(texture.revision) {
                place.insert(upload_texture(uploader, texture)?);
            }
        }
        let mut bind = |map: scene::Map| {
            let sampler = match samplers.entry(map.sampler) {
                Entry::Occupied(made) => made.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(gpu::Sampler::new(&uploader.device, map.sampler)?)
                }
            };
            let texture = &textures[&scene.textures[map.texture.0].revision];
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
            flags: scene.material_flags(),
            has_layers: scene.has_layers(),
            textures,
            samplers,
        })
    }
}

pub fn upload_texture(uploader: &mut Uploader, texture: &Texture) -> Result<StaticImage> {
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
