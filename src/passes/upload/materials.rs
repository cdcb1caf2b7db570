//! Textures, samplers, and the table of materials that names them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result};
use glam::UVec2;

use crate::gpu::{self, Format, ImageShape, StaticBuffer, StaticImage, Uploader};
use crate::scene::{self, AlphaMode, ColorSpace, Scene, Texture};
use crate::shared::{Map, Material, SamplerIndex};

pub struct Materials {
    pub(super) table: StaticBuffer,
    /// What the table's samplers were made with.
    pub anisotropy: f32,
    textures: Vec<StaticImage>,
    _samplers: Samplers,
}

/// By description, and by the bits of the anisotropy.
type Samplers = HashMap<(scene::Sampler, u32), gpu::Sampler>;

impl Materials {
    pub(super) fn new(uploader: &mut Uploader, scene: &Scene, anisotropy: f32) -> Result<Self> {
        let textures = scene.textures.iter().map(|texture| upload_texture(uploader, texture));
        let textures = textures.collect::<Result<Vec<_>>>()?;
        let (table, _samplers) = upload_table(uploader, scene, &textures, anisotropy)?;
        Ok(Self { table, anisotropy, textures, _samplers })
    }

    pub fn set_anisotropy(
        &mut self,
        uploader: &mut Uploader,
        scene: &Scene,
        anisotropy: f32,
    ) -> Result<()> {
        if anisotropy != self.anisotropy {
            (self.table, self._samplers) =
                upload_table(uploader, scene, &self.textures, anisotropy)?;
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
        texture.levels[skipped..].iter().map(|level| level.as_flattened()).collect();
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

fn upload_table(
    uploader: &mut Uploader,
    scene: &Scene,
    textures: &[StaticImage],
    anisotropy: f32,
) -> Result<(StaticBuffer, Samplers)> {
    let mut samplers = Samplers::new();
    let mut sampler = |how: scene::Sampler, anisotropy: f32| -> Result<SamplerIndex> {
        Ok(match samplers.entry((how, anisotropy.to_bits())) {
            Entry::Occupied(made) => made.get().index(),
            Entry::Vacant(place) => {
                place.insert(gpu::Sampler::new(&uploader.device, how, anisotropy)?).index()
            }
        })
    };
    let mut table = Vec::new();
    for material in &scene.materials {
        let mask_with = material.base_color_map.map(|map| sampler(map.sampler, 1.0)).transpose()?;
        let mut map = |map: Option<scene::Map>| -> Result<Map> {
            let Some(map) = map else { return Ok(Map::default()) };
            let texture = &textures[map.texture.0];
            let ImageShape { size, levels, .. } = texture.image.shape;
            Ok(Map {
                image: texture.index(),
                with: sampler(map.sampler, anisotropy)?,
                size: size.as_vec2(),
                last_level: map.sampler.mip.map_or(0.0, |_| (levels - 1) as f32),
                uv_set: map.uv_set.into(),
            })
        };
        table.push(Material {
            base_color: material.base_color,
            emissive: material.emissive,
            alpha_cutoff: if let AlphaMode::Mask { cutoff } = material.alpha {
                cutoff
            } else {
                0.0
            },
            metallic: material.metallic,
            roughness: material.roughness,
            normal_scale: material.normal_scale,
            occlusion_strength: material.occlusion_strength,
            base_color_map: map(material.base_color_map)?,
            metallic_roughness_map: map(material.metallic_roughness_map)?,
            normal_map: map(material.normal_map)?,
            occlusion_map: map(material.occlusion_map)?,
            emissive_map: map(material.emissive_map)?,
            mask_with: mask_with.unwrap_or_default(),
            ..Default::default()
        });
    }
    Ok((uploader.table("materials", &table)?, samplers))
}
