//! Valid environment maps load whatever they are called; bad ones give an error that names them.

use std::io::Cursor;

use anyhow::Result;
use exr::meta::attribute::EnvironmentMap;
use exr::prelude::{
    AnyChannel, AnyChannels, Encoding, FlatSamples, Image, SpecificChannels, Vec2, WritableImage,
};
use glam::Vec3;
use triptych_scene::PrefilteredEnvironment;

use super::super::{load, studio};
use super::prefiltered_images;

fn load_bytes(bytes: &[u8]) -> Result<PrefilteredEnvironment> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("sky.data");
    std::fs::write(&path, bytes)?;
    load(&path)
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let message = format!("{:#}", load_bytes(bytes).err().expect("the file is refused"));
    assert!(message.contains("sky.data") && message.contains(cause), "{message}");
}

/// An 8×4 OpenEXR file.
fn exr(encoding: Encoding, map: EnvironmentMap, texel: fn(usize, usize) -> Vec3) -> Vec<u8> {
    let channels = SpecificChannels::rgb(|Vec2(x, y)| <(f32, f32, f32)>::from(texel(x, y)));
    let mut image = Image::from_encoded_channels((8, 4), encoding, channels);
    image.layer_data.attributes.environment_map = Some(map);
    let mut bytes = Vec::new();
    image.write().to_buffered(Cursor::new(&mut bytes)).unwrap();
    bytes
}

fn ramp(x: usize, y: usize) -> Vec3 {
    Vec3::new(x as f32, y as f32, 0.5)
}

fn hdr(signature: &str, width: u32, height: u32, texels: &[[u8; 4]]) -> Vec<u8> {
    let header = format!("#?{signature}\nFORMAT=32-bit_rle_rgbe\n\n-Y {height} +X {width}\n");
    [header.as_bytes(), texels.as_flattened()].concat()
}

#[test]
fn radiance_files_load_under_both_signatures() {
    for signature in ["RADIANCE", "RGBE"] {
        let file = hdr(signature, 2, 1, &[[128, 64, 32, 129], [128, 128, 128, 140]]);
        let texels = load_bytes(&file).unwrap().radiance.texels;
        assert_eq!(texels, [Vec3::new(1.0, 0.5, 0.25), Vec3::splat(2048.0)]);
    }
}

#[test]
fn exr_files_load_from_scan_lines_and_from_tiles() {
    for encoding in [Encoding::SMALL_LOSSLESS, Encoding::FAST_LOSSLESS] {
        let sky = load_bytes(&exr(encoding, EnvironmentMap::LatitudeLongitude, ramp)).unwrap();
        assert_eq!(sky.radiance.texels, (0..32).map(|i| ramp(i % 8, i / 8)).collect::<Vec<_>>());
    }
}

#[test]
fn a_grey_exr_loads_from_its_first_layer() {
    let file = include_bytes!("../../../../../assets/studio.exr");
    let sky = load_bytes(file).unwrap();
    assert!(sky.radiance.texels == studio(file).radiance.texels);
}

/// A 2×1 file whose channels have these names, and the values 1, 2, 3 and so on.
fn exr_of_channels(names: &[&str]) -> Vec<u8> {
    let channel = |(value, &name): (u8, &&str)| {
        AnyChannel::new(name, FlatSamples::F32(vec![value.into(); 2]))
    };
    let channels = AnyChannels::sort((1..).zip(names).map(channel).collect());
    let mut bytes = Vec::new();
    Image::from_channels((2, 1), channels).write().to_buffered(Cursor::new(&mut bytes)).unwrap();
    bytes
}

#[test]
fn the_combined_pass_is_taken_from_among_an_exr_s_layers() {
    for names in [
        ["V.Combined.R", "V.Combined.G", "V.Combined.B", "V.AO.R", "V.AO.G", "V.AO.B"],
        ["R", "G", "B", "Combined.R", "Combined.G", "Combined.B"],
        ["sky.red", "sky.green", "sky.blue", "N.X", "N.Y", "N.Z"],
    ] {
        let sky = load_bytes(&exr_of_channels(&names)).unwrap();
        assert_eq!(sky.radiance.texels[0], Vec3::new(1.0, 2.0, 3.0), "{names:?}");
    }
}

#[test]
fn a_luminance_and_chroma_exr_is_refused_and_not_read_as_grey() {
    assert_refused(&exr_of_channels(&["Y", "RY", "BY"]), "luminance and chroma");
}

#[test]
fn a_plain_image_is_decoded_from_srgb() {
    use image::ImageFormat::{Bmp, Png, Tiff, WebP};
    for format in [Png, WebP, Tiff, Bmp] {
        let mut bytes = Cursor::new(Vec::new());
        image::RgbImage::from_pixel(2, 1, [255, 188, 0].into())
            .write_to(&mut bytes, format)
            .unwrap();
        let texel = load_bytes(bytes.get_ref()).unwrap().radiance.texels[0];
        assert!(texel.abs_diff_eq(Vec3::new(1.0, 0.5029, 0.0), 1e-4), "{texel}");
    }
}

#[test]
fn wild_values_become_harmless() {
    let wild = |x, _| match x {
        0 => Vec3::new(f32::NAN, f32::NEG_INFINITY, -3.0),
        1 => Vec3::new(f32::INFINITY, f32::MAX, 1.0),
        _ => Vec3::ONE,
    };
    let file = exr(Encoding::UNCOMPRESSED, EnvironmentMap::LatitudeLongitude, wild);
    let sky = load_bytes(&file).unwrap();
    assert_eq!(sky.radiance.texels[..3], [Vec3::ZERO, Vec3::new(1e10, 1e10, 1.0), Vec3::ONE]);
    for image in prefiltered_images(&sky) {
        assert!(image.texels.iter().all(|t| t.is_finite() && t.min_element() >= 0.0));
    }
}

#[test]
fn absurd_sizes_are_refused() {
    assert_refused(&hdr("RADIANCE", 2_000_000, 1_000_000, &[]), "2000000x1000000");
    assert_refused(&hdr("RADIANCE", 0, 0, &[]), "0x0");

    let mut file = exr(Encoding::UNCOMPRESSED, EnvironmentMap::LatitudeLongitude, ramp);
    let name = b"dataWindow\0box2i\0";
    let start = file.windows(name.len()).position(|window| window == name).unwrap() + name.len();
    // The attribute's length, xMin and yMin come before xMax.
    file[start + 12..start + 16].copy_from_slice(&99_999_999_i32.to_le_bytes());
    assert_refused(&file, "100000000x4");
}

#[test]
fn other_files_are_refused_with_the_cause() {
    assert_refused(b"text", "it is not a Radiance");
    assert_refused(b"", "the file is empty");
    assert_refused(b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer");
    assert_refused(b"\x89PNG\r\n\x1a\n", "bad image");
    assert_refused(&exr(Encoding::UNCOMPRESSED, EnvironmentMap::Cube, ramp), "cube map");
    let missing = load("no/such/sky.hdr".as_ref()).err().unwrap();
    assert!(format!("{missing:#}").contains("no/such/sky.hdr"));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let exr = exr(Encoding::SMALL_LOSSLESS, EnvironmentMap::LatitudeLongitude, ramp);
    for (file, format) in [(exr, "OpenEXR"), (hdr("RADIANCE", 2, 1, &[[128; 4]; 2]), "Radiance")] {
        (1..file.len()).for_each(|length| assert_refused(&file[..length], format));
    }
}

#[test]
fn a_damaged_exr_is_refused_or_read_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sky.exr");
    for encoding in [Encoding::SMALL_LOSSLESS, Encoding::FAST_LOSSLESS] {
        let file = exr(encoding, EnvironmentMap::LatitudeLongitude, ramp);
        for index in 0..file.len() {
            let mut damaged = file.clone();
            damaged[index] ^= 0x55;
            std::fs::write(&path, damaged).unwrap();
            if let Ok(image) = super::super::decode::read(&path) {
                assert_eq!(image.texels.len(), (image.width * image.height) as usize);
            }
        }
    }
}
