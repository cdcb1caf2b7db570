//! Models and textures that a program builds, with the same repairs and limits as a file's.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use glam::DAffine3;
use triptych_base::memory;
use triptych_scene::{ColorSpace, Material, Model, Primitive, Texture, Topology};

use super::encoded::EncodedImage;
use super::{Warnings, file, limits, mips, points, repair, tangents, vertices};

/// Adds a mesh of one primitive to a model, once for each transform. The primitive's indices must be in range, and its
/// positions finite. The material's maps name the model's textures. The model's bounds are not computed.
pub fn add_primitive(
    model: &mut Model,
    mut primitive: Primitive,
    material: Material,
    transforms: &[DAffine3],
) -> Result<()> {
    let name = &model.name.clone();
    let (triangles, limit) = (primitive.triangles.len() as u64, limits::TRIANGLES);
    ensure!(triangles <= limit, "its triangles pass the limit of {limit}");
    let scratch = material.normal_map.map_or(0, |_| tangents::SCRATCH_PER_TRIANGLE * triangles);
    let scratch = scratch + points::SCRATCH_PER_POINT * primitive.count(Topology::Points) as u64;
    let _reservation = memory::reserve(primitive.bytes() + scratch, "preparing it")?;
    let used = vertices::compact(&mut primitive.triangles, primitive.positions.len());
    vertices::gather(&mut primitive, &used);
    let primitive = repair::finish(primitive, material.normal_map, name, &Warnings::default());
    let primitive = primitive.context("it has no triangles")?;
    let limit = limits::INSTANCES;
    ensure!(
        (model.placements.len() + transforms.len()) as u64 <= limit,
        "its instances pass the limit of {limit}"
    );
    let material = if points::is_unlit(&primitive) { points::unlit(&material) } else { material };
    model.place(primitive, material, transforms);
    Ok(())
}

/// Makes a texture and its mip chain from texels that run row by row from the top.
pub fn texture_of_rgba8(
    [width, height]: [u32; 2],
    texels: &[[u8; 4]],
    color_space: ColorSpace,
) -> Result<Texture> {
    let (count, limit) = (texels.len(), limits::TEXTURE_SIDE);
    ensure!(
        [width, height].iter().all(|side| (1..=limit).contains(side)),
        "a texture of {width}x{height}: each side must be from 1 to {limit}"
    );
    ensure!(
        count == width as usize * height as usize,
        "a texture of {width}x{height} cannot have {count} texels"
    );
    let _reservation =
        memory::reserve(8 * count as u64, format_args!("a texture of {width}x{height}"))?;
    let mut texture = Texture::blank(String::new(), [width, height], color_space);
    texture.first_level_mut().copy_from_slice(texels);
    mips::fill(&mut texture);
    Ok(texture)
}

/// Reads a texture from an image in any format that a model's may have.
pub fn load_texture(path: &Path, color_space: ColorSpace) -> Result<Texture> {
    let load = || {
        let image = EncodedImage::open(file::read(path)?.into())?;
        let _reservation =
            memory::reserve(8 * image.texel_count() + image.scratch_bytes(), "decoding it")?;
        let mut texture = Texture { color_space, ..image.decode(path.display().to_string())? };
        mips::fill(&mut texture);
        let ([width, height], limit) = (image.size(), limits::TEXTURE_SIDE);
        if width.max(height) > limit {
            log::warn!(
                "{} is {width}x{height}, and is scaled down to fit {limit} texels a side",
                path.display()
            );
            texture.reduce_to(limit);
        }
        anyhow::Ok(texture)
    };
    load().with_context(|| format!("cannot load {}", path.display()))
}
