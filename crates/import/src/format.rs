//! Detects a model's file format.

use anyhow::{Result, bail, ensure};

use super::{collada, fbx, file, gltf, obj, off, ply, splats, stl, threemf, xyz, zip};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Collada,
    Fbx,
    Gltf,
    Obj,
    Off,
    Ply,
    Splat,
    Spz,
    ThreeMf,
    TextStl,
    BinaryStl,
    Xyz,
}

const BLENDER: &str = "a Blender project, which is not read; export it as glTF";
const USD: &str = "USD, which is not read; export it as glTF or FBX";

/// The signatures of files that people mistake for a supported model, each with its description.
const UNSUPPORTED_SIGNATURES: [(&[u8], &str); 14] = [
    (b"LASF", "LAS or LAZ, which is not read; export it as PLY or XYZ"),
    (b"ASTM-E57", "E57, which is not read; export it as PLY or XYZ"),
    (b"# .PCD", "PCD, which is not read; export it as PLY or XYZ"),
    (b"BLENDER", BLENDER),
    (b"PXR-USDC", USD),
    (b"#usda", USD),
    (b"ISO-10303", "STEP, which is not read; export it as 3MF, STL or glTF"),
    (b"\x1f\x8b\x08", "compressed with gzip; unpack it"),
    (b"#?RADIANCE", "an environment map, which `Settings::sky` takes"),
    (b"v/1\x01", "an environment map, which `Settings::sky` takes"),
    (b"\x89PNG", "a PNG image"),
    (b"\xff\xd8\xff", "a JPEG image"),
    (b"<!DOCTYPE html", "a web page, as a failed download leaves"),
    (b"<!doctype html", "a web page, as a failed download leaves"),
];

impl Format {
    /// Detects the format by content. `text` is `bytes` without a byte-order mark. The extension
    /// counts for the formats that have no signature, and when too little content is left to tell by,
    /// so that the error can say what is wrong.
    pub fn of(bytes: &[u8], text: &[u8], extension: &str) -> Result<Self> {
        // This comes first: a binary STL's header is free text, and may start like any other
        // format.
        if stl::has_binary_length(bytes) {
            return Ok(Self::BinaryStl);
        }
        if bytes.starts_with(zip::SIGNATURE) {
            return Self::of_archive(&zip::Archive::open(bytes)?);
        }
        if splats::spz::recognises(bytes) {
            return Ok(Self::Spz);
        }
        if let Some(description) = unsupported(text, extension) {
            bail!("the file is {description}");
        }
        Ok(match &*extension.to_lowercase() {
            "splat" if !ply::recognises(text) => Self::Splat,
            _ if gltf::recognises(text) => Self::Gltf,
            _ if collada::recognises(text) => Self::Collada,
            _ if fbx::recognises(text) => Self::Fbx,
            _ if ply::recognises(text) => Self::Ply,
            _ if stl::recognises_text(text) => Self::TextStl,
            _ if off::recognises(text) => Self::Off,
            _ if obj::recognises(text) => Self::Obj,
            other if xyz::EXTENSIONS.contains(&other) && !text.trim_ascii().is_empty() => Self::Xyz,
            _ if stl::recognises_binary(bytes) => Self::BinaryStl,
            _ if text.trim_ascii().is_empty() => bail!("the file is empty but for white space"),
            "mtl" => bail!("the file is a material library; open the OBJ file that names it"),
            "dae" if text.trim_ascii_start().starts_with(b"<") => Self::Collada,
            "off" => Self::Off,
            "stl" => Self::BinaryStl,
            "obj" if text.trim_ascii_start().starts_with(b"#") => Self::Obj,
            _ if b"glTF".starts_with(bytes) || b"ply".starts_with(bytes) => {
                bail!("the file is truncated: it ends at byte {}", bytes.len())
            }
            _ => bail!(
                "the file is not glTF, FBX, COLLADA, OBJ, PLY, STL, 3MF, OFF, XYZ or splats: it starts with \"{}\"",
                file::preview(bytes)
            ),
        })
    }

    fn of_archive(archive: &zip::Archive) -> Result<Self> {
        if threemf::recognises(archive) {
            return Ok(Self::ThreeMf);
        }
        let is_usd = |name: &str| [".usd", ".usda", ".usdc"].iter().any(|end| name.ends_with(end));
        ensure!(!archive.names().any(is_usd), "the file is a USDZ package of {USD}");
        bail!("the file is a ZIP archive; unpack it")
    }
}

/// Describes a file that is known, and is not a model that can be read.
fn unsupported(text: &[u8], extension: &str) -> Option<&'static str> {
    match text {
        // Blender compresses its projects with gzip or with Zstandard.
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..]
            if extension.to_lowercase().starts_with("blend") =>
        {
            Some(BLENDER)
        }
        // The main chunk and its length are followed by the version's chunk or the editor's.
        [b'M', b'M', _, _, _, _, 2, 0, 10, 0, 0, 0, ..]
        | [b'M', b'M', _, _, _, _, b'=', b'=', ..] => {
            Some("3DS, which is not read; export it as glTF, FBX or OBJ")
        }
        _ => {
            let mut signatures = UNSUPPORTED_SIGNATURES.into_iter();
            let found =
                signatures.find(|(signature, _)| text.trim_ascii_start().starts_with(signature));
            found.map(|(_, description)| description)
        }
    }
}
