//! glTF's metallic-roughness material, and the textures that it reads.

use std::ops::Range;

use glam::{Affine2, Vec3, Vec4};

use super::Layers;
use crate::shared::{self, MATERIAL_BLENDED, MATERIAL_TRANSMITS, MATERIAL_UNLIT};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MaterialIndex(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureIndex(pub usize);

/// Each factor multiplies its map; a missing map is white. Colours are linear.
#[derive(Clone, Debug)]
pub struct Material {
    pub name: String,
    pub base_color: Vec4,
    pub base_color_map: Option<Map>,
    pub metallic: f32,
    pub roughness: f32,
    /// Roughness in green, metalness in blue.
    pub metallic_roughness_map: Option<Map>,
    pub normal_scale: f32,
    pub normal_map: Option<Map>,
    pub occlusion_strength: f32,
    /// Occlusion in red.
    pub occlusion_map: Option<Map>,
    pub emissive: Vec3,
    pub emissive_map: Option<Map>,
    pub alpha: AlphaMode,
    pub double_sided: bool,
    /// It shows its base colour, whatever the light. It then has no emission and no layers.
    pub unlit: bool,
    pub layers: Layers,
}

impl Material {
    pub fn maps_mut(&mut self) -> impl Iterator<Item = &mut Option<Map>> {
        [
            &mut self.base_color_map,
            &mut self.metallic_roughness_map,
            &mut self.normal_map,
            &mut self.occlusion_map,
            &mut self.emissive_map,
        ]
        .into_iter()
        .chain(&mut self.layers.maps)
    }

    /// The map whose coordinates the tangents follow, if the material needs any.
    pub fn tangent_map(&self) -> Option<Map> {
        let grain =
            self.layers.map(shared::LAYER_MAP_ANISOTROPY).unwrap_or(Map::of(TextureIndex(0)));
        let grain = (self.layers.factors.anisotropy > 0.0).then_some(grain);
        self.normal_map.or(self.layers.map(shared::LAYER_MAP_COAT_NORMAL)).or(grain)
    }

    /// The `MATERIAL_` constants that apply.
    pub fn flags(&self) -> u32 {
        let flag = |flag, applies| if applies { flag } else { 0 };
        flag(MATERIAL_BLENDED, self.alpha == AlphaMode::Blend)
            | flag(MATERIAL_TRANSMITS, self.layers.factors.transmission > 0.0)
            | flag(MATERIAL_UNLIT, self.unlit)
    }
}

impl Default for Material {
    /// What glTF gives a primitive that names no material.
    fn default() -> Self {
        Self {
            name: String::new(),
            base_color: Vec4::ONE,
            base_color_map: None,
            metallic: 1.0,
            roughness: 1.0,
            metallic_roughness_map: None,
            normal_scale: 1.0,
            normal_map: None,
            occlusion_strength: 1.0,
            occlusion_map: None,
            emissive: Vec3::ZERO,
            emissive_map: None,
            alpha: AlphaMode::Opaque,
            double_sided: false,
            unlit: false,
            layers: Layers::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AlphaMode {
    Opaque,
    /// The surface is there where alpha is at least `cutoff`.
    Mask {
        cutoff: f32,
    },
    Blend,
}

impl AlphaMode {
    /// The least alpha at which the surface is there.
    pub fn cutoff(self) -> f32 {
        if let Self::Mask { cutoff } = self { cutoff } else { 0.0 }
    }
}

/// A texture as one material reads it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Map {
    pub texture: TextureIndex,
    pub sampler: Sampler,
    /// 0 or 1. A primitive that lacks the set reads the texture at (0, 0).
    pub uv_set: u8,
    /// From the set's coordinates to the texture's.
    pub transform: Affine2,
}

impl Map {
    /// Read with the first UV set, as it is, and the default sampler.
    pub fn of(texture: TextureIndex) -> Self {
        Self { texture, sampler: Sampler::default(), uv_set: 0, transform: Affine2::IDENTITY }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub magnify: Filter,
    pub minify: Filter,
    /// Between mip levels. With `None`, only the first level is read.
    pub mip: Option<Filter>,
    /// Along u and v.
    pub wrap: [Wrap; 2],
}

impl Sampler {
    /// Whether anisotropy applies. It would blur what the author wanted blocky.
    pub fn is_smooth(self) -> bool {
        self.minify == Filter::Linear && self.magnify == Filter::Linear
    }
}

impl Default for Sampler {
    fn default() -> Self {
        let linear = Filter::Linear;
        Self { magnify: linear, minify: linear, mip: Some(linear), wrap: [Wrap::Repeat; 2] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wrap {
    Repeat,
    Mirror,
    Clamp,
}

/// How a texture's red, green and blue are encoded. Alpha is always linear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColorSpace {
    Srgb,
    Linear,
}

/// An RGBA8 image with its whole mip chain.
#[derive(Clone)]
pub struct Texture {
    pub name: String,
    pub width: u32,
    pub height: u32,
    pub color_space: ColorSpace,
    /// The bytes of each word are red, green, blue and alpha. One level follows another, and a
    /// spare texel ends them, so that a texel can always be loaded together with the next.
    pub texels: Vec<u32>,
}

impl Texture {
    /// A texture of zeros, which takes no memory until it is written.
    pub fn blank(name: String, [width, height]: [u32; 2], color_space: ColorSpace) -> Self {
        let mut texture = Self { name, width, height, color_space, texels: Vec::new() };
        texture.texels =
            vec![0; texture.level_ranges().map(|level| level.len()).sum::<usize>() + 1];
        texture
    }

    /// Level `n` is `max(1, width >> n)` by `max(1, height >> n)`, top row first; the last is 1×1.
    pub fn level_ranges(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (width, height) = (self.width as usize, self.height as usize);
        (0..=width.max(height).ilog2()).scan(0, move |end, level| {
            let start = *end;
            *end += (width >> level).max(1) * (height >> level).max(1);
            Some(start..*end)
        })
    }

    /// Drops mip levels from the top until no side is longer than `max_side`.
    pub fn reduce_to(&mut self, max_side: u32) {
        while self.width.max(self.height) > max_side {
            self.texels.drain(..self.width as usize * self.height as usize);
            (self.width, self.height) = ((self.width / 2).max(1), (self.height / 2).max(1));
            self.texels.shrink_to_fit();
        }
    }

    pub fn first_level(&self) -> &[[u8; 4]] {
        bytemuck::cast_slice(&self.texels[..self.width as usize * self.height as usize])
    }

    pub fn first_level_mut(&mut self) -> &mut [[u8; 4]] {
        bytemuck::cast_slice_mut(&mut self.texels[..self.width as usize * self.height as usize])
    }

    pub fn levels(&self) -> impl Iterator<Item = &[[u8; 4]]> {
        self.level_ranges().map(|level| bytemuck::cast_slice(&self.texels[level]))
    }
}

impl std::fmt::Debug for Texture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "Texture({:?}, {}x{}, {:?})",
            self.name, self.width, self.height, self.color_space
        )
    }
}
