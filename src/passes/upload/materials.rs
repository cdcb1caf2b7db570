//! Textures, samplers, and the table of materials that names them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result};
use glam::UVec2;

use crate::gpu::{self, Format, ImageShape, StaticBuffer, StaticImage, Uploader};
use crate::scene::shading::{Bound, layer_table, material_table};
use crate::scene::{self, ColorSpace, Scene, Texture};
use crate::shared::SamplerIndex;

pub struct Materials {
    pub(super) tables: Tables,
    /// Every `MATERIAL_` flag that any of them has.
    pub flags: u32,
    pub has_layers: bool,
    /// What the table's samplers were made with.
    pub anisotropy: f32,
    textures: Vec<StaticImage>,
}

pub(super) struct Tables {
    pub core: StaticBuffer,
    pub layers: StaticBuffer,
    _samplers: Samplers,
}

/// By description, and by the bits of the anisotropy.
type Samplers = HashMap<(scene::Sampler, u32), gpu::Sampler>;

impl Materials {
    pub(super) fn new(uploader: &mut Uploader, scene: &Scene, anisotropy: f32) -> Result<Self> {
        let textures = scene.textures.iter().map(|texture| upload_texture(uploader, texture));
        let textures = textures.collect::<Result<Vec<_>>>()?;
        let tables = upload_tables(uploader, scene, &textures, anisotropy)?;
        let flags = scene.materials.iter().fold(0, |all, material| all | material.flags());
        Ok(Self { tables, flags, has_layers: scene.has_layers(), anisotropy, textures })
    }

    pub fn set_anisotropy(
        &mut self,
        uploader: &mut Uploader,
        scene: &Scene,
        anisotropy: f32,
    ) -> Result<()> {
        if anisotropy != self.anisotropy {
            self.tables = upload_tables(uploader, scene, &self.textures, anisotropy)?;
            self.anisotropy = anisotropy;
        }
        Ok(())
    }
}

fn upload_texture(uploader: &mut Uploader, texture: &Texture) -> Result<StaticImage> {
    let (full, most) =
        (UVec2::new(texture.width, texture.height), uploader.device.limits().image_side);
    let skipped = (0..).take_while(|&level: &u32| (full >> level).max_element() > most).count();
    if skipped > 0 {
        log::warn!(
            "the texture {:?} is reduced to the device's limit of {most} texels a side",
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

fn upload_tables(
    uploader: &mut Uploader,
    scene: &Scene,
    textures: &[StaticImage],
    anisotropy: f32,
) -> Result<Tables> {
    let mut samplers = Samplers::new();
    let mut sampler = |how: scene::Sampler, anisotropy: f32| -> Result<SamplerIndex> {
        Ok(match samplers.entry((how, anisotropy.to_bits())) {
            Entry::Occupied(made) => made.get().index(),
            Entry::Vacant(place) => {
                place.insert(gpu::Sampler::new(&uploader.device, how, anisotropy)?).index()
            }
        })
    };
    let mut bind = |map: scene::Map| {
        let texture = &textures[map.texture.0];
        let with = sampler(map.sampler, anisotropy)?;
        anyhow::Ok(Bound { image: texture.index(), with, size: texture.image.shape.size })
    };
    let (mut table, layers) = (material_table(scene, &mut bind)?, layer_table(scene, &mut bind)?);
    for (entry, material) in table.iter_mut().zip(&scene.materials) {
        if let Some(map) = material.base_color_map {
            entry.mask_with = sampler(map.sampler, 1.0)?;
        }
    }
    let (core, layers) = (uploader.table("materials", &table)?, uploader.table("layers", &layers)?);
    Ok(Tables { core, layers, _samplers: samplers })
}
