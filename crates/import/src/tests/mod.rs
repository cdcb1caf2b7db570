//! Tests of whole imports, and helpers that the importers' own tests share.

mod animated;
mod collada;
mod compressed;
mod corpus;
mod fbx;
mod files;
mod model;
mod mutation;
mod obj;
mod off;
mod ply;
mod pointer;
mod points;
mod splats;
mod stl;
mod threemf;

use std::io::Cursor;
use std::path::Path;

use anyhow::Result;
use glam::{DAffine3, DVec3, Vec3};
use image::{DynamicImage, ImageFormat, RgbImage, RgbaImage};
pub(super) use model::{GltfBuilder, glb};
use triptych_scene::rig::{AnimationTime, Clip};
use triptych_scene::{Material, MeshIndex, Model, Placement, Primitive};

use super::{Folder, Warnings};
use crate::LoadOptions;

/// Imports a model, checks the scene's invariants, and returns it with its warnings.
pub(super) fn import(bytes: &[u8]) -> Result<(Model, Vec<String>)> {
    import_in(None, bytes)
}

/// Like [`import`], with `files` written to the model's folder.
pub(super) fn import_with(bytes: &[u8], files: &[(&str, &[u8])]) -> Result<(Model, Vec<String>)> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    import_in(Some(folder.path()), bytes)
}

fn import_in(folder: Option<&Path>, bytes: &[u8]) -> Result<(Model, Vec<String>)> {
    let warnings = Warnings::default();
    let scene =
        super::read(bytes, "", &Default::default(), &Folder::new(folder, &warnings), &warnings)?;
    scene.assert_invariants();
    Ok((scene, warnings.into_lines()))
}

pub(super) fn import_variant(bytes: &[u8], variant: &str) -> Result<Model> {
    let warnings = Warnings::default();
    super::read(
        bytes,
        "",
        &super::LoadOptions { variant: Some(variant.into()), ..Default::default() },
        &Folder::new(None, &warnings),
        &warnings,
    )
}

/// Imports a model, which has to load without a warning.
#[track_caller]
pub(super) fn scene_of(bytes: &[u8]) -> Model {
    let (scene, warnings) = import(bytes).unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    scene
}

/// The corners of every instance's triangles, in world space.
pub(super) fn corners(scene: &Model) -> Vec<[DVec3; 3]> {
    let triangles = scene.instances().flat_map(|instance| {
        let to_world = move |vertex: u32| {
            instance
                .placement
                .transform
                .transform_point3(instance.primitive.positions[vertex as usize].into())
        };
        instance.primitive.triangles.iter().map(move |triangle| triangle.map(to_world))
    });
    triangles.collect()
}

/// Asserts the corners of every instance's triangles, in world space.
#[track_caller]
pub(super) fn assert_corners(scene: &Model, expected: &[[[f64; 3]; 3]]) {
    let (found, expected) = (corners(scene).into_flattened(), expected.as_flattened());
    let is_near =
        |(found, &expected): (&DVec3, &[f64; 3])| found.abs_diff_eq(expected.into(), 1e-6);
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

/// Imports a model, which has to load with one warning that contains `warning`.
#[track_caller]
pub(super) fn scene_with_warning(bytes: &[u8], warning: &str) -> Model {
    let (scene, warnings) = import(bytes).unwrap();
    assert!(warnings.len() == 1 && warnings[0].contains(warning), "{warnings:?}");
    scene
}

/// The scene at a time of its first animation, with its invariants checked.
pub(super) fn posed(mut scene: Model, seconds: f64) -> Model {
    scene.apply_pose(Some(AnimationTime { clip: Clip::One(0), seconds }));
    scene.assert_invariants();
    scene
}

/// A 2×1 PNG of one colour.
pub(super) fn png(rgba: [u8; 4]) -> Vec<u8> {
    encode_image(RgbaImage::from_pixel(2, 1, rgba.into()).into(), ImageFormat::Png)
}

#[track_caller]
pub(super) fn assert_refused(bytes: &[u8], cause: &str) {
    let error = format!("{:#}", import(bytes).unwrap_err());
    assert!(error.contains(cause), "{error}");
}

/// The triangle from the origin to +X and +Y, at each of `transforms`.
pub(super) fn placed_triangle(transforms: &[DAffine3]) -> Model {
    let (positions, normals) = (vec![Vec3::ZERO, Vec3::X, Vec3::Y], vec![Vec3::Z; 3]);
    let triangle =
        Primitive { triangles: vec![[0, 1, 2]], positions, normals, ..Primitive::default() };
    let place =
        |&transform| Placement { name: String::new(), mesh: MeshIndex(0), transform, anchor: None };
    let placements = transforms.iter().map(place).collect();
    Model { placements, ..Model::of_primitive("", triangle, Material::default()) }
}

pub(super) fn load(path: impl AsRef<Path>) -> Result<Model> {
    crate::load(path.as_ref(), &LoadOptions::default())
}

pub(super) fn encode_image(image: DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// An 8×8 JPEG whose frame header says that it is `side` texels square.
pub(super) fn jpeg_claiming(side: u16) -> Vec<u8> {
    let mut bytes = encode_image(RgbImage::new(8, 8).into(), ImageFormat::Jpeg);
    let frame = bytes.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    bytes[frame + 5..frame + 9].copy_from_slice(&side.to_be_bytes().repeat(2));
    bytes
}
