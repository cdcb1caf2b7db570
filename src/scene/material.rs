//! glTF's metallic-roughness material, and the textures that it reads.

use std::ops::Range;

use glam::{Affine2, Vec3, Vec4};

use super::Layers;
use crate::shared::{self, MATERIAL_BLENDED, MATERIAL_TRANSMITS, MATERIAL_UNLIT};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MaterialIndex(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureIndex(pub usize);

/// A metallic-roughness material. Each factor multiplies its map; a missing map is white. Colours
/// are linear.
#[derive(Clone, Debug)]
pub struct Material {
    pub name: String,
    pub base_color: Vec4,
    pub base_color_map: Option<Map>,
    pub metallic: f32,
    pub roughness: f32,
    /// Holds roughness in green and metalness in blue.
    pub metallic_roughness_map: Option<Map>,
    pub normal_scale: f32,
    pub normal_map: Option<Map>,
    pub occlusion_strength: f32,
    /// Holds ambient occlusion in red.
    pub occlusion_map: Option<Map>,
    pub emissive: Vec3,
    pub emissive_map: Option<Map>,
    pub alpha: AlphaMode,
    pub double_sided: bool,
    /// `KHR_materials_unlit`: the base colour is shown unshaded, with no emission and no layers.
    pub unlit: bool,
    pub layers: Layers,
}

impl Material {
    /// Whether the surface hides all that is behind it: it has no alpha and no transmission.
    pub fn is_opaque(&self) -> bool {
        self.alpha == AlphaMode::Opaque && self.layers.factors.transmission == 0.0
    }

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

    /// The map whose UVs define the tangent frame, or `None` if the material needs no tangents.
    pub fn tangent_map(&self) -> Option<Map> {
        let anisotropy_map =
            self.layers.map(shared::LAYER_MAP_ANISOTROPY).unwrap_or(Map::of(TextureIndex(0)));
        let anisotropy_map = (self.layers.factors.anisotropy > 0.0).then_some(anisotropy_map);
        self.normal_map.or(self.layers.map(shared::LAYER_MAP_COAT_NORMAL)).or(anisotropy_map)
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
    /// Alpha testing: the surface is opaque where alpha is at least `cutoff`, and absent elsewhere.
    Mask {
        cutoff: f32,
    },
    Blend,
}

impl AlphaMode {
    /// The alpha test's threshold; 0 for the modes that have no test.
    pub fn cutoff(self) -> f32 {
        if let Self::Mask { cutoff } = self { cutoff } else { 0.0 }
    }
}

/// A material's reference to a texture, like glTF's `textureInfo`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Map {
    pub texture: TextureIndex,
    pub sampler: Sampler,
    /// The UV set, 0 or 1. A primitive that lacks the set samples the texture at (0, 0).
    pub uv_set: u8,
    /// The transform from the set's UVs to the texture's, as in `KHR_texture_transform`.
    pub transform: Affine2,
}

impl Map {
    /// A map with the first UV set, no transform and the default sampler.
    pub fn of(texture: TextureIndex) -> Self {
        Self { texture, sampler: Sampler::default(), uv_set: 0, transform: Affine2::IDENTITY }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub mag_filter: Filter,
    pub min_filter: Filter,
    /// The filter between mip levels. With `None`, only level 0 is sampled.
    pub mip: Option<Filter>,
    /// The wrap modes along u and v.
    pub wrap: [Wrap; 2],
}

impl Sampler {
    /// Whether anisotropic filtering applies. It would blur a nearest-filtered texture.
    pub fn is_smooth(self) -> bool {
        self.min_filter == Filter::Linear && self.mag_filter == Filter::Linear
    }
}

impl Default for Sampler {
    fn default() -> Self {
        let linear = Filter::Linear;
        Self { mag_filter: linear, min_filter: linear, mip: Some(linear), wrap: [Wrap::Repeat; 2] }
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
    /// The mip levels, one after another, with each word's bytes in RGBA order. One texel of
    /// padding follows, so that a texel can always be loaded together with the next.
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

    /// Each mip level's range in `texels`. Level `n` is `max(1, width >> n)` by `max(1, height >>
    /// n)`, top row first; the last is 1×1.
    pub fn level_ranges(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let (width, height) = (self.width as usize, self.height as usize);
        (0..=width.max(height).ilog2()).scan(0, move |end, level| {
            let start = *end;
            *end += (width >> level).max(1) * (height >> level).max(1);
            Some(start..*end)
        })
    }

    /// Drops the largest mip levels until no side is longer than `max_side`.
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
