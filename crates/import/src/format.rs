//! Detects a model's file format.

use anyhow::{Result, bail, ensure};

use super::{collada, fbx, file, gltf, obj, off, ply, stl, threemf, zip};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Format {
    Collada,
    Fbx,
    Gltf,
    Obj,
    Off,
    Ply,
    ThreeMf,
    TextStl,
    BinaryStl,
}

/// The signatures of files that people mistake for a supported model, each with its description.
const UNSUPPORTED_SIGNATURES: [(&[u8], &str); 11] = [
    (b"BLENDER", "a Blender project; export it as glTF"),
    (b"PXR-USDC", "USD; export it as glTF"),
    (b"#usda", "USD; export it as glTF"),
    (b"ISO-10303", "STEP; export it as glTF or STL"),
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
    /// counts only when too little content is left to tell by, so that the error can say what is
    /// wrong.
    pub fn of(bytes: &[u8], text: &[u8], extension: &str) -> Result<Self> {
        // This comes first: a binary STL's header is free text, and may start like any other
        // format.
        if stl::has_binary_length(bytes) {
            return Ok(Self::BinaryStl);
        }
        if bytes.starts_with(zip::SIGNATURE) {
            return Self::of_archive(&zip::Archive::open(bytes)?);
        }
        if let Some((_, description)) =
            UNSUPPORTED_SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature))
        {
            bail!("the file is {description}");
        }
        Ok(match &*extension.to_lowercase() {
            _ if gltf::recognises(text) => Self::Gltf,
            _ if collada::recognises(text) => Self::Collada,
            _ if fbx::recognises(text) => Self::Fbx,
            _ if ply::recognises(text) => Self::Ply,
            _ if stl::recognises_text(text) => Self::TextStl,
            _ if off::recognises(text) => Self::Off,
            _ if obj::recognises(text) => Self::Obj,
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
                "the file is not glTF, OBJ, PLY or STL: it starts with \"{}\"",
                file::preview(bytes)
            ),
        })
    }

    fn of_archive(archive: &zip::Archive) -> Result<Self> {
        ensure!(threemf::recognises(archive), "the file is a ZIP archive; unpack it");
        Ok(Self::ThreeMf)
    }
}
