//! MTL's Phong materials, and its physically based additions, as metallic-roughness.

use anyhow::Result;
use glam::{Affine2, Vec2, Vec3};

use super::mtl::{Entry, Library, MapEntry};
use crate::import::textures::{self, Files, TextureSource, Textures};
use crate::import::{Folder, Warnings, polygons};
use crate::scene::{AlphaMode, ColorSpace, Map, Material, Sampler, Texture, Wrap};

/// A material for each of `names`, and their textures.
pub(super) fn convert(
    names: &[String],
    library: &Library,
    has_colors: bool,
    folder: &Folder,
    warnings: &Warnings,
) -> Result<(Vec<Material>, Vec<Texture>)> {
    let (mut files, mut wanted) = (Files::new(folder), Textures::default());
    let mut materials = Vec::new();
    for name in names {
        let entry = library.get(name);
        // Blender names the lack of a material, and does not always define it.
        let is_none = matches!(&**name, "" | "None" | "(null)");
        if entry.is_none() && !is_none && !library.is_incomplete {
            warnings.add(format!("material {name:?} is in no MTL file, so it is left plain"));
        }
        let material = match entry {
            Some(entry) => material(entry, has_colors, &mut files, &mut wanted),
            None => polygons::default_material(has_colors),
        };
        materials.push(Material { name: name.clone(), ..material });
    }
    let textures = textures::attach(wanted.make(&files, warnings)?, &mut materials);
    let mut alpha_modes = vec![None; textures.len()];
    for (material, name) in materials.iter_mut().zip(names) {
        let Some(entry) = library.get(name) else { continue };
        let of_map = material.base_color_map.map(|Map { texture, .. }| {
            *alpha_modes[texture.0].get_or_insert_with(|| alpha_mode(&textures[texture.0]))
        });
        material.alpha = match of_map {
            _ if material.base_color.w < 1.0 => AlphaMode::Blend,
            mode => mode.unwrap_or(AlphaMode::Opaque),
        };
        // Without its map, the factor of 1 would make the whole surface metal.
        if material.metallic_roughness_map.is_none() {
            (material.metallic, material.roughness) = finish(entry);
        }
    }
    Ok((materials, textures))
}

fn material(entry: &Entry, has_colors: bool, files: &mut Files, wanted: &mut Textures) -> Material {
    let mut image = |map: &Option<MapEntry>| map.as_ref().map(|map| files.add(map.file.clone()));
    let (diffuse, opacity) = (image(&entry.diffuse_map), image(&entry.opacity_map));
    let (metallic, roughness) = (image(&entry.metallic_map), image(&entry.roughness_map));
    let relief_map = if entry.normal_map.is_some() { &entry.normal_map } else { &entry.bump_map };
    let (relief, emissive) = (image(relief_map), image(&entry.emissive_map));

    let mut map = |entries: &[&Option<MapEntry>], texture_source: Option<TextureSource>| {
        Some(placed(
            entries.iter().copied().flatten().next()?,
            Map::of(wanted.add(texture_source?)),
        ))
    };
    let color =
        |image: Option<usize>| image.map(|image| TextureSource::Plain(image, ColorSpace::Srgb));
    let cutout = opacity.map(|opacity| TextureSource::Cutout { color: diffuse, opacity });
    let packed = TextureSource::MetallicRoughness { metallic, roughness };
    // Where a map takes the colour's place, Maya and others write the colour as black.
    let factor = |given: Option<Vec3>, image: Option<usize>| match image {
        Some(_) => given.filter(|&color| color != Vec3::ZERO).or(Some(Vec3::ONE)),
        None => given,
    };
    let plain = polygons::default_material(has_colors);
    let mut base_color = [factor(entry.diffuse, diffuse).unwrap_or(plain.base_color.truncate())];
    polygons::rescale_colors(&mut base_color);
    // MeshLab writes `Tr 1` for opaque, and nobody models what cannot be seen.
    let from_transparency = entry.transparency.filter(|&it| it < 1.0).map(|it| 1.0 - it);
    let alpha = entry.opacity.or(from_transparency).unwrap_or(1.0).clamp(0.0, 1.0);
    Material {
        base_color: base_color[0].min(Vec3::ONE).extend(alpha),
        base_color_map: map(
            &[&entry.diffuse_map, &entry.opacity_map],
            cutout.or(diffuse.map(TextureSource::Diffuse)),
        ),
        metallic: metallic.map_or(finish(entry).0, |_| 1.0),
        roughness: roughness.map_or(finish(entry).1, |_| 1.0),
        metallic_roughness_map: map(&[&entry.roughness_map, &entry.metallic_map], Some(packed)),
        normal_scale: relief_map.as_ref().map_or(1.0, |map| map.bump_scale),
        normal_map: map(&[relief_map], relief.map(TextureSource::Relief)),
        emissive: factor(entry.emissive, emissive).unwrap_or_default(),
        emissive_map: map(&[&entry.emissive_map], color(emissive)),
        ..plain
    }
}

/// Metalness and roughness.
fn finish(entry: &Entry) -> (f32, f32) {
    let from_exponent = |exponent: f32| match entry.is_blenders {
        true => 1.0 - (exponent / 1000.0).sqrt(),
        // Walter et al. 2007 match a Phong lobe with α² = 2 / (n + 2), and roughness is √α.
        false => (2.0 / (exponent + 2.0)).powf(0.25),
    };
    let roughness = match (entry.roughness, entry.shininess) {
        (Some(roughness), _) => roughness,
        _ if entry.specular == Some(Vec3::ZERO) => 1.0,
        (_, Some(exponent)) => from_exponent(exponent.max(0.0)),
        _ => polygons::plain_material().roughness,
    };
    (entry.metallic.unwrap_or(0.0).clamp(0.0, 1.0), roughness.clamp(0.0, 1.0))
}

fn placed(&MapEntry { offset, scale, clamps, .. }: &MapEntry, map: Map) -> Map {
    // MTL's offset and scale act on a v that runs the other way.
    let offset = Vec2::new(offset.x, 1.0 - offset.y - scale.y).clamp(Vec2::MIN, Vec2::MAX);
    let wrap = [if clamps { Wrap::Clamp } else { Wrap::Repeat }; 2];
    Map {
        transform: Affine2::from_scale_angle_translation(scale, 0.0, offset),
        sampler: Sampler { wrap, ..map.sampler },
        ..map
    }
}

/// MTL does not say whether a map's alpha cuts out leaves or tints glass, so the map has to.
fn alpha_mode(texture: &Texture) -> AlphaMode {
    let texels = texture.first_level();
    let count = |range: std::ops::RangeInclusive<u8>| {
        texels.iter().filter(|[.., alpha]| range.contains(alpha)).count()
    };
    match (count(0..=15), count(16..=239)) {
        (0, 0) => AlphaMode::Opaque,
        (clear, partial) if partial * 4 < clear => AlphaMode::Mask { cutoff: 0.5 },
        _ => AlphaMode::Blend,
    }
}
