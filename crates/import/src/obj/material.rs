//! Converts MTL's Phong materials, and its PBR extension, to metallic-roughness.

use std::sync::Arc;

use anyhow::Result;
use glam::{Affine2, Vec2, Vec3};
use triptych_scene::{AlphaMode, ColorSpace, Map, Material, Sampler, Texture, Wrap};

use super::mtl::{Entry, Library, MapEntry};
use crate::image_list::ImageList;
use crate::textures::{self, TextureSource, Textures};
use crate::{Folder, Warnings, appearance};

/// Builds a material for each of `names`, and their textures.
pub(super) fn convert(
    names: &[String],
    library: &Library,
    has_colors: bool,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<(Vec<Material>, Vec<Arc<Texture>>)> {
    let (mut files, mut requested) = (ImageList::new(folder), Textures::default());
    let mut materials = Vec::new();
    for name in names {
        let entry = library.get(name);
        // Blender writes a placeholder name for no material, and does not always define it.
        let is_none = matches!(&**name, "" | "None" | "(null)");
        if entry.is_none() && !is_none && !library.is_incomplete {
            warnings.add(format!("material {name:?} is in no MTL file, so it is left plain"));
        }
        let material = match entry {
            Some(entry) => material(entry, has_colors, &mut files, &mut requested),
            None => appearance::default_material(has_colors),
        };
        materials.push(Material { name: name.clone(), ..material });
    }
    let textures = textures::attach(requested.make(&files, warnings)?, &mut materials);
    let mut alpha_modes = vec![None; textures.len()];
    for (material, name) in materials.iter_mut().zip(names) {
        let Some(entry) = library.get(name) else { continue };
        let map_alpha_mode = material.base_color_map.map(|Map { texture, .. }| {
            *alpha_modes[texture.0]
                .get_or_insert_with(|| textures::alpha_mode(&textures[texture.0]))
        });
        material.alpha = match map_alpha_mode {
            _ if material.base_color.w < 1.0 => AlphaMode::Blend,
            mode => mode.unwrap_or(AlphaMode::Opaque),
        };
        // Without its map, the factor of 1 would make the whole surface metal.
        if material.metallic_roughness_map.is_none() {
            (material.metallic, material.roughness) = metallic_roughness(entry);
        }
    }
    Ok((materials, textures))
}

fn material(
    entry: &Entry,
    has_colors: bool,
    files: &mut ImageList,
    requested: &mut Textures,
) -> Material {
    let mut image = |map: &Option<MapEntry>| map.as_ref().map(|map| files.add(&map.file, None));
    let (diffuse, opacity) = (image(&entry.diffuse_map), image(&entry.opacity_map));
    let (metallic, roughness) = (image(&entry.metallic_map), image(&entry.roughness_map));
    let normal_or_bump_map =
        if entry.normal_map.is_some() { &entry.normal_map } else { &entry.bump_map };
    let (normal_or_bump, emissive) = (image(normal_or_bump_map), image(&entry.emissive_map));

    let mut map = |entries: &[&Option<MapEntry>], source: Option<TextureSource>| {
        Some(with_map_options(
            entries.iter().copied().flatten().next()?,
            Map::of(requested.add(source?)),
        ))
    };
    let color =
        |image: Option<usize>| image.map(|image| TextureSource::Plain(image, ColorSpace::Srgb));
    let cutout = opacity.map(|opacity| TextureSource::Cutout { color: diffuse, opacity });
    let packed = TextureSource::MetallicRoughness { metallic, roughness };
    // Where a map replaces the colour, Maya and others write the colour as black.
    let factor = |given: Option<Vec3>, image: Option<usize>| match image {
        Some(_) => given.filter(|&color| color != Vec3::ZERO).or(Some(Vec3::ONE)),
        None => given,
    };
    let plain = appearance::default_material(has_colors);
    let mut base_color = [factor(entry.diffuse, diffuse).unwrap_or(plain.base_color.truncate())];
    appearance::rescale_colors(&mut base_color);
    // MeshLab writes `Tr 1` for opaque, and nobody means a material to be invisible.
    let from_transparency = entry.transparency.filter(|&tr| tr < 1.0).map(|tr| 1.0 - tr);
    let alpha = entry.opacity.or(from_transparency).unwrap_or(1.0).clamp(0.0, 1.0);
    Material {
        base_color: base_color[0].min(Vec3::ONE).extend(alpha),
        base_color_map: map(
            &[&entry.diffuse_map, &entry.opacity_map],
            cutout.or(diffuse.map(TextureSource::Diffuse)),
        ),
        metallic: metallic.map_or(metallic_roughness(entry).0, |_| 1.0),
        roughness: roughness.map_or(metallic_roughness(entry).1, |_| 1.0),
        metallic_roughness_map: map(&[&entry.roughness_map, &entry.metallic_map], Some(packed)),
        normal_scale: normal_or_bump_map.as_ref().map_or(1.0, |map| map.bump_scale),
        normal_map: map(&[normal_or_bump_map], normal_or_bump.map(TextureSource::NormalOrHeight)),
        emissive: factor(entry.emissive, emissive).unwrap_or_default(),
        emissive_map: map(&[&entry.emissive_map], color(emissive)),
        ..plain
    }
}

/// A material's metallic and roughness factors: MTL's `Pm` and `Pr`, or else 0 and a roughness from
/// the Phong exponent `Ns`.
fn metallic_roughness(entry: &Entry) -> (f32, f32) {
    let from_exponent = |exponent: f32| match entry.is_from_blender {
        true => 1.0 - (exponent / 1000.0).sqrt(),
        false => crate::scene_graph::phong_roughness(exponent),
    };
    let roughness = match (entry.roughness, entry.shininess) {
        (Some(roughness), _) => roughness,
        _ if entry.specular == Some(Vec3::ZERO) => 1.0,
        (_, Some(exponent)) => from_exponent(exponent.max(0.0)),
        _ => appearance::plain_material().roughness,
    };
    (entry.metallic.unwrap_or(0.0).clamp(0.0, 1.0), roughness.clamp(0.0, 1.0))
}

fn with_map_options(&MapEntry { offset, scale, clamps, .. }: &MapEntry, map: Map) -> Map {
    // MTL's offset and scale act on a v that runs up the image; glTF's runs down.
    let offset = Vec2::new(offset.x, 1.0 - offset.y - scale.y).clamp(Vec2::MIN, Vec2::MAX);
    let wrap = [if clamps { Wrap::Clamp } else { Wrap::Repeat }; 2];
    Map {
        transform: Affine2::from_scale_angle_translation(scale, 0.0, offset),
        sampler: Sampler { wrap, ..map.sampler },
        ..map
    }
}
