//! Materials: Lambert and Phong, and the PBR shaders of 3ds Max, Maya and Blender, as ufbx maps them.

use std::collections::HashMap;

use anyhow::Result;
use glam::{Affine2, DMat3, DVec3, Vec3};
use triptych_scene::{MaterialIndex, Sampler, Wrap};
use ufbx::{Material, MaterialMap, ShaderType, Texture, WrapMode};

use super::convert::{affine, vec4};
use crate::image_list::ImageList;
use crate::scene_graph::{ImageMap, Materials, Surface, phong_roughness};
use crate::{Folder, Warnings, text};

/// The materials that meshes use. Each is read once.
pub(super) struct Library<'a> {
    pub materials: Materials,
    pub images: ImageList<'a>,
    /// Each material's index, and the name of the UV set of each of its maps.
    known: HashMap<u32, (MaterialIndex, Vec<&'a str>)>,
    scene: &'a ufbx::Scene,
    folder: &'a Folder<'a>,
    warnings: &'a Warnings,
}

impl<'a> Library<'a> {
    pub fn new(scene: &'a ufbx::Scene, folder: &'a Folder, warnings: &'a Warnings) -> Self {
        let (materials, known) = Default::default();
        Self { materials, images: ImageList::new(folder), known, scene, folder, warnings }
    }

    /// Returns a material's index, and the name of the UV set of each of its maps.
    pub fn get(&mut self, material: &'a Material) -> Result<(MaterialIndex, &[&'a str])> {
        let id = material.element.typed_id;
        if !self.known.contains_key(&id) {
            let mut uv_sets = Vec::new();
            let surface = self.surface(material, &mut uv_sets);
            self.known.insert(id, (self.materials.add(surface)?, uv_sets));
        }
        let (index, uv_sets) = &self.known[&id];
        Ok((*index, uv_sets))
    }

    fn surface(&mut self, material: &'a Material, uv_sets: &mut Vec<&'a str>) -> Surface {
        let Material { pbr, fbx, features, shader_type, .. } = material;
        let is_pbr = features.pbr.enabled || *shader_type == ShaderType::BlenderPhong;
        if texture_of(&pbr.glossiness).is_some() {
            self.warnings.add("glossiness maps are left out");
        }
        let mut map = |candidates: &[&'a MaterialMap]| {
            let texture = candidates.iter().copied().find_map(texture_of)?;
            let (map, uv_set) = self.map(texture)?;
            uv_sets.push(uv_set);
            Some(map)
        };
        let plain = Surface::plain(false);
        let color_map = map(&[&pbr.base_color, &fbx.diffuse_color]);
        let emissive_map = map(&[&pbr.emission_color]);
        let emissive = emissive_map.map(|_| Vec3::ONE).or(color(&pbr.emission_color));
        let base_color = color(&pbr.base_color).or(color(&fbx.diffuse_color));
        let is_matte = *shader_type == ShaderType::FbxLambert
            || color(&fbx.specular_color) == Some(Vec3::ZERO)
            || number(&fbx.specular_factor) == Some(0.0);
        let roughness = match number(&fbx.specular_exponent) {
            // ufbx marks as a value only the one of the two that the file has.
            _ if is_pbr => number(&pbr.roughness)
                .or(number(&pbr.glossiness).map(|glossiness| 1.0 - glossiness)),
            _ if is_matte => Some(1.0),
            exponent => exponent.map(phong_roughness),
        };
        Surface {
            name: material.element.name.to_string(),
            color: base_color
                .map_or(plain.color, |color| color * number(&pbr.base_factor).unwrap_or(1.0)),
            color_map,
            opacity: opacity(material),
            opacity_map: map(&[&pbr.opacity, &fbx.transparency_color, &fbx.transparency_factor])
                .or(color_map),
            metallic: number(&pbr.metalness).unwrap_or(plain.metallic),
            metallic_map: map(&[&pbr.metalness]),
            roughness: roughness.unwrap_or(plain.roughness),
            roughness_map: is_pbr.then(|| map(&[&pbr.roughness])).flatten(),
            emissive: emissive.unwrap_or_default() * number(&pbr.emission_factor).unwrap_or(1.0),
            emissive_map,
            bump_map: map(&[&pbr.normal_map, &fbx.normal_map, &fbx.bump]),
            occlusion_map: map(&[&pbr.ambient_occlusion]),
            transmission: number(&pbr.transmission_factor)
                .filter(|_| features.pbr.enabled)
                .unwrap_or(0.0),
            unlit: features.unlit.enabled,
        }
    }

    /// A texture's map and the name of its UV set, or `None` if it has no image.
    fn map(&mut self, texture: &'a Texture) -> Option<(ImageMap, &'a str)> {
        let name = &*texture.element.name;
        if texture.file_textures.len() > 1 {
            self.warnings
                .add(format!("texture {name:?} has several layers, and only the first is read"));
        }
        let file = (&texture.file_textures).into_iter().next().unwrap_or(texture);
        // Of several textures with one image, only one may have it embedded.
        let shared =
            self.scene.texture_files.get(file.file_index as usize).map(|file| &*file.content);
        let content =
            [Some(&*file.content), shared].into_iter().flatten().find(|bytes| !bytes.is_empty());
        let path = match content {
            Some(_) => Some(
                written_paths(file).next().unwrap_or_else(|| format!("#{}", file.element.typed_id)),
            ),
            None => path_of(file, self.folder),
        };
        let Some(path) = path else {
            self.warnings.add(format!("texture {name:?} is left out: it has no image"));
            return None;
        };
        let image = self.images.add(&path, content.map(Into::into));
        let wrap = [file.wrap_u, file.wrap_v].map(|mode| match mode {
            WrapMode::Repeat => Wrap::Repeat,
            WrapMode::Clamp => Wrap::Clamp,
        });
        // Exporters mean a scale of 2 to repeat the image twice, which is this matrix on the UVs.
        let mut matrix = affine(&file.texture_to_uv);
        // The matrix that ufbx makes for swapped UVs is singular.
        if file.element.props.find_prop("UVSwap").is_some_and(|swap| swap.value_int != 0) {
            (matrix.matrix3, matrix.translation) =
                (DMat3::from_cols(DVec3::Y, DVec3::X, DVec3::Z), DVec3::ZERO);
            self.warnings.add(format!(
                "texture {name:?} swaps its UVs, so its tiling and offset are left out"
            ));
        }
        let [u, v, offset] = [matrix.x_axis, matrix.y_axis, matrix.translation]
            .map(|column: DVec3| column.truncate().as_vec2());
        let (sampler, transform) =
            (Sampler { wrap, ..Sampler::default() }, Affine2::from_cols(u, v, offset));
        Some((ImageMap { image, sampler, transform }, &file.uv_set))
    }
}

/// The path of a texture's file: the first of its paths that leads to one, or else the first.
pub(super) fn path_of(texture: &Texture, folder: &Folder) -> Option<String> {
    let exists = |path: &String| folder.locate(path).is_ok_and(|path| path.is_file());
    written_paths(texture).find(exists).or_else(|| written_paths(texture).next())
}

/// The relative and the absolute path that a texture has of its file.
fn written_paths(texture: &Texture) -> impl Iterator<Item = String> {
    let paths = [&texture.raw_relative_filename, &texture.raw_absolute_filename].into_iter();
    paths.filter(|path| !path.is_empty()).map(|path| text::string(path).into_owned())
}

fn texture_of(map: &MaterialMap) -> Option<&Texture> {
    map.texture.as_deref().filter(|_| map.texture_enabled)
}

fn number(map: &MaterialMap) -> Option<f32> {
    map.has_value.then_some(map.value_vec4.x as f32)
}

fn color(map: &MaterialMap) -> Option<Vec3> {
    map.has_value.then(|| vec4(map.value_vec4).truncate().as_vec3())
}

fn opacity(material: &Material) -> f32 {
    let Material { pbr, fbx, features, element, .. } = material;
    let classic = || {
        let stated = element.props.find_prop("Opacity").map(|opacity| opacity.value_vec4.x as f32);
        let tint = color(&fbx.transparency_color).map_or(1.0, |color| color.element_sum() / 3.0);
        let factor = fbx.transparency_factor.value_vec4.x as f32;
        stated.unwrap_or(1.0 - factor * tint)
    };
    match number(&pbr.opacity) {
        _ if texture_of(&pbr.opacity).or(texture_of(&fbx.transparency_color)).is_some() => 1.0,
        Some(opacity) => opacity,
        None if features.pbr.enabled => 1.0,
        None => classic(),
    }
}
