//! Converts materials whose maps replace their values to glTF's, whose maps multiply them.

use anyhow::Result;
use glam::{Affine2, Vec2, Vec3};
use triptych_base::memory;
use triptych_scene::{AlphaMode, ColorSpace, Map, Material, MaterialIndex, Model, Sampler};

use crate::image_list::ImageList;
use crate::textures::{self, TextureSource, Textures};
use crate::{Warnings, appearance};

/// A material's use of an image.
#[derive(Clone, Copy)]
pub struct ImageMap {
    /// The image's index in the [`ImageList`].
    pub image: usize,
    pub sampler: Sampler,
    /// The transform of the file's UVs, whose v runs up the image.
    pub transform: Affine2,
}

/// A material as a file gives it. A value holds where there is no map, or the map cannot be read.
/// Colours are linear.
#[derive(Clone)]
pub struct Surface {
    pub name: String,
    pub color: Vec3,
    pub color_map: Option<ImageMap>,
    /// The opacity, which multiplies its map. Zero counts as opaque: exporters disagree on which
    /// way transparency runs, and nobody means a material to be invisible.
    pub opacity: f32,
    /// A greyscale image, or one whose alpha is meant, such as the colour map.
    pub opacity_map: Option<ImageMap>,
    pub metallic: f32,
    pub metallic_map: Option<ImageMap>,
    pub roughness: f32,
    pub roughness_map: Option<ImageMap>,
    /// The emission, which multiplies its map.
    pub emissive: Vec3,
    pub emissive_map: Option<ImageMap>,
    /// A normal map or a height map.
    pub bump_map: Option<ImageMap>,
    pub occlusion_map: Option<ImageMap>,
    pub transmission: f32,
    pub unlit: bool,
}

#[derive(Default)]
pub struct Materials {
    /// The materials so far. Those with maps have their final values only after [`Self::finish`].
    pub list: Vec<Material>,
    surfaces: Vec<Surface>,
    textures: Textures,
    /// The materials of surfaces that name none, without and with vertex colours.
    defaults: [Option<MaterialIndex>; 2],
}

impl ImageMap {
    pub fn of(image: usize) -> Self {
        Self { image, sampler: Sampler::default(), transform: Affine2::IDENTITY }
    }
}

impl Surface {
    /// The surface of a mesh that names no material.
    pub fn plain(has_colors: bool) -> Self {
        let Material { base_color, metallic, roughness, .. } =
            appearance::default_material(has_colors);
        Self {
            name: String::new(),
            color: base_color.truncate(),
            color_map: None,
            opacity: 1.0,
            opacity_map: None,
            metallic,
            metallic_map: None,
            roughness,
            roughness_map: None,
            emissive: Vec3::ZERO,
            emissive_map: None,
            bump_map: None,
            occlusion_map: None,
            transmission: 0.0,
            unlit: false,
        }
    }
}

impl Materials {
    pub fn plain(&mut self, has_colors: bool) -> Result<MaterialIndex> {
        let slot = usize::from(has_colors);
        let known = self.defaults[slot];
        let index = known.map_or_else(|| self.add(Surface::plain(has_colors)), Ok)?;
        Ok(*self.defaults[slot].insert(index))
    }

    pub fn add(&mut self, surface: Surface) -> Result<MaterialIndex> {
        let image = |map: Option<ImageMap>| map.map(|map| map.image);
        let mut map = |map: Option<ImageMap>, source: &dyn Fn(usize) -> TextureSource| {
            let ImageMap { image, sampler, transform } = map?;
            let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
            let transform = Some(flip * transform * flip).filter(Affine2::is_finite);
            let texture = self.textures.add(source(image));
            Some(Map { sampler, transform: transform.unwrap_or_default(), ..Map::of(texture) })
        };
        let in_space = |space| move |image| TextureSource::Plain(image, space);
        let base_color = |first| match (image(surface.color_map), image(surface.opacity_map)) {
            (_, None) => TextureSource::Plain(first, ColorSpace::Srgb),
            (color, opacity) if color == opacity => TextureSource::Diffuse(first),
            (color, Some(opacity)) => TextureSource::Cutout { color, opacity },
        };
        let (metallic, roughness) = (image(surface.metallic_map), image(surface.roughness_map));
        let opacity = if surface.opacity > 0.0 { unit(surface.opacity) } else { 1.0 };
        let mut material = Material {
            name: surface.name.clone(),
            base_color: surface.color.map(unit).extend(opacity),
            base_color_map: map(surface.color_map.or(surface.opacity_map), &base_color),
            metallic: unit(surface.metallic),
            roughness: unit(surface.roughness),
            metallic_roughness_map: map(surface.roughness_map.or(surface.metallic_map), &|_| {
                TextureSource::MetallicRoughness { metallic, roughness }
            }),
            normal_map: map(surface.bump_map, &TextureSource::NormalOrHeight),
            occlusion_map: map(surface.occlusion_map, &in_space(ColorSpace::Linear)),
            emissive: surface.emissive.map(|level| if level.is_finite() { level } else { 0.0 }),
            emissive_map: map(surface.emissive_map, &in_space(ColorSpace::Srgb)),
            unlit: surface.unlit,
            ..appearance::plain_material()
        };
        material.emissive = material.emissive.max(Vec3::ZERO);
        material.layers.factors.transmission = unit(surface.transmission);
        memory::push(&mut self.list, material, "materials")?;
        memory::push(&mut self.surfaces, surface, "materials")?;
        Ok(MaterialIndex(self.list.len() - 1))
    }

    /// Gives `scene` its materials and textures. Each map that could be read takes the place of its
    /// value, and a colour map that of vertex colours too.
    pub fn finish(
        self,
        mut scene: Model,
        images: &ImageList,
        warnings: &Warnings,
    ) -> Result<Model> {
        let mut materials = self.list;
        let textures = textures::attach(self.textures.make(images, warnings)?, &mut materials);
        let mut alpha_modes = vec![None; textures.len()];
        for (material, surface) in materials.iter_mut().zip(self.surfaces) {
            let Material { base_color, base_color_map, .. } = *material;
            if surface.color_map.is_some() && base_color_map.is_some() {
                material.base_color = Vec3::ONE.extend(base_color.w);
            } else if surface.color_map.is_some() && surface.color == Vec3::ZERO {
                // Where a map replaces the colour, Maya writes the colour as black.
                material.base_color = Surface::plain(false).color.extend(base_color.w);
            }
            if material.metallic_roughness_map.is_some() {
                material.metallic = surface.metallic_map.map_or(material.metallic, |_| 1.0);
                material.roughness = surface.roughness_map.map_or(material.roughness, |_| 1.0);
            }
            material.alpha = match surface.opacity_map.and(base_color_map) {
                _ if base_color.w < 1.0 => AlphaMode::Blend,
                Some(Map { texture, .. }) => *alpha_modes[texture.0]
                    .get_or_insert_with(|| textures::alpha_mode(&textures[texture.0])),
                None => AlphaMode::Opaque,
            };
        }
        for primitive in &mut scene.primitives {
            if materials[primitive.material.0].base_color_map.is_some()
                && !primitive.uvs[0].is_empty()
            {
                primitive.colors = Vec::new();
            }
        }
        Ok(Model { materials, textures, ..scene })
    }
}

/// The one UV set that a material's maps get, given the set that each asks for.
pub fn common_uv_set<T: PartialEq>(
    mut sets: impl Iterator<Item = T>,
    warnings: &Warnings,
) -> Option<T> {
    let first = sets.next()?;
    if sets.any(|set| set != first) {
        warnings.add("where a material's maps name different UV sets, all use that of the first");
    }
    Some(first)
}

/// The roughness whose highlight matches that of a Phong exponent n: √α, with α² = 2 / (n + 2) (Walter et al. 2007).
pub fn phong_roughness(exponent: f32) -> f32 {
    (2.0 / (exponent.max(0.0) + 2.0)).powf(0.25)
}

/// Clamps a value to between 0 and 1. NaN becomes 0.
fn unit(value: f32) -> f32 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}
