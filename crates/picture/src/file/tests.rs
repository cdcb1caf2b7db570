use std::fs;

use exr::prelude::write_rgb_file;
use strum::VariantArray;
use tempfile::{TempDir, tempdir};
use triptych_base::files::check_writable;

use super::*;
use crate::Aov;
use crate::testing::{Random, floats, ids, listing};

const EXTENSIONS: [&str; 4] = ["png", "jpg", "exr", "npy"];

/// 7×5 pixels, with the values that are easiest to lose.
fn sample(aov: Aov) -> Picture {
    if aov.is_index() {
        return ids(7, 5, aov, (-1..34).collect());
    }
    let mut random = Random(1);
    let mut values: Vec<f32> = (0..35 * aov.channels()).map(|_| random.unit()).collect();
    values[..5].copy_from_slice(&[f32::NAN, f32::INFINITY, 1e-40, 7e20, -0.0]);
    floats(7, 5, aov, values)
}

fn round_trip(name: &str, picture: &Picture) -> Picture {
    read(&encode(Format::from_extension(Path::new(name)).unwrap(), picture).unwrap()).unwrap()
}

fn read(bytes: &[u8]) -> Result<Picture> {
    let folder = tempdir().unwrap();
    let path = folder.path().join("misnamed.txt");
    fs::write(&path, bytes).unwrap();
    Ok(Picture::load(path)?)
}

fn bits(picture: &Picture) -> Option<&[u32]> {
    picture.floats().map(bytemuck::cast_slice)
}

fn npy(dictionary: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &[dictionary.len() as u8, 0][..], dictionary.as_bytes(), data].concat()
}

#[test]
fn exr_and_npy_keep_every_bit_of_every_output() {
    for &aov in Aov::VARIANTS {
        let picture = sample(aov);
        for name in ["a.exr", "a.NPY"] {
            let loaded = round_trip(name, &picture);
            assert_eq!((loaded.width(), loaded.height()), (7, 5));
            assert_eq!((bits(&loaded), loaded.ids()), (bits(&picture), picture.ids()), "{aov:?}");
            assert!(loaded.diff(&picture).unwrap().is_same(), "{aov:?} in {name}");
        }
        assert_eq!(round_trip("a.exr", &picture).aov(), aov);
    }
}

#[test]
fn indices_too_large_for_a_float_stay_exact() {
    let picture = ids(3, 1, Aov::Triangle, vec![-1, (1 << 24) + 1, i32::MAX]);
    assert_eq!(round_trip("a.exr", &picture).ids(), picture.ids());
}

#[test]
fn png_holds_the_display_image_of_every_output() {
    for &aov in Aov::VARIANTS {
        let picture = sample(aov);
        assert_eq!(round_trip("a.Png", &picture).rgba8(), picture.rgba8());
    }
}

#[test]
fn png_is_marked_srgb_and_has_alpha_only_when_needed() {
    for (alpha, color_type) in [(255, png::ColorType::Rgb), (254, png::ColorType::Rgba)] {
        let picture = crate::from_rgba8(1, 1, vec![[10, 20, 30, alpha]]);
        let bytes = encode_png(&picture).unwrap();
        let reader = png::Decoder::new(std::io::Cursor::new(&bytes)).read_info().unwrap();
        assert_eq!(reader.info().color_type, color_type);
        assert!(reader.info().srgb.is_some());
        assert_eq!(read(&bytes).unwrap().rgba8(), picture.rgba8());
    }
}

#[test]
fn jpeg_keeps_colours_and_makes_the_transparent_white() {
    for (pixel, expected) in [([200, 90, 30, 255], [200, 90, 30, 255]), ([0; 4], [255; 4])] {
        let loaded = round_trip("a.JPEG", &crate::from_rgba8(3, 2, vec![pixel; 6]));
        let pixel = loaded.rgba8()[5];
        assert!((0..4).all(|c| pixel[c].abs_diff(expected[c]) <= 2), "{pixel:?}");
    }
}

#[test]
fn npy_header_gives_the_type_and_shape_and_aligns_the_array() {
    for (aov, dtype, shape) in [(Aov::Uv, "<f4", "5,7,2"), (Aov::Cluster, "<i4", "5,7")] {
        let file = npy::encode(&sample(aov)).unwrap();
        let start = file.len() - 5 * 7 * 4 * aov.channels();
        let header = String::from_utf8_lossy(&file[10..start]).replace(' ', "").replace(",)", ")");
        let expected = format!("'descr':'{dtype}','fortran_order':False,'shape':({shape})");
        assert!(header.contains(&expected) && start.is_multiple_of(16), "{header}");
    }
}

#[test]
fn three_channels_in_npy_are_known_by_their_values() {
    for (aov, pixel) in [
        (Aov::Normal, [0.6, 0.0, 0.8]),
        (Aov::Barycentric, [0.7, 0.31, -0.01]),
        (Aov::BaseColor, [0.9, 0.5, 0.1]),
    ] {
        assert_eq!(round_trip("a.npy", &floats(2, 1, aov, [pixel, [0.0; 3]].concat())).aov(), aov);
    }
}

#[test]
fn npy_of_transposed_doubles_is_read() {
    let data = [0.0, 3.0, 1.0, 4.0, 2.0, 5.0].map(f64::to_le_bytes);
    let header = "{'descr': '<f8', 'fortran_order': True, 'shape': (2, 3)}";
    let picture = read(&npy(header, data.as_flattened())).unwrap();
    assert_eq!(picture.floats().unwrap(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
}

#[test]
fn npy_that_is_no_picture_says_why() {
    for (dtype, shape, cause) in [
        ("<f4", "4,", "its shape is [4]"),
        ("<f4", "0, 4", "it is 4×0"),
        ("<f4", "99999999, 99999999", "a picture has from 1 to"),
        ("<f4", "99999999999, 99999999999", "header is damaged"),
        ("<f4", &"(".repeat(60), "header is damaged"),
        ("<f4", "3, 3", "it has 4 values, and its shape needs 9"),
        ("<i4", "1, 2, 2", "2 integers to a pixel"),
        ("|O", "2, 2", "its type is '|O'"),
    ] {
        let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape})}}");
        let message = format!("{:#}", read(&npy(&header, &[0; 16])).unwrap_err());
        assert!(message.contains("misnamed.txt") && message.contains(cause), "{message}");
    }
}

#[test]
fn half_float_rgb_exr_from_elsewhere_is_opaque_colour() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("other.exr");
    let half = half::f16::from_f32;
    write_rgb_file(&path, 2, 1, |x, _| (half(x as f32), half(0.5), half(8.0))).unwrap();
    let picture = Picture::load(path).unwrap();
    assert_eq!(picture.floats().unwrap(), [0.0, 0.5, 8.0, 1.0, 1.0, 0.5, 8.0, 1.0]);
}

#[test]
fn a_file_cut_short_is_an_error() {
    for extension in EXTENSIONS {
        let bytes = encode(
            Format::from_extension(&Path::new("a").with_extension(extension)).unwrap(),
            &sample(Aov::Color),
        )
        .unwrap();
        // A PNG's last 16 bytes hold no pixels.
        let needed = bytes.len() - if extension == "png" { 16 } else { 0 };
        for length in (0..needed).rev().step_by(7) {
            assert!(read(&bytes[..length]).is_err(), "{length} bytes of {extension}");
        }
    }
}

#[test]
fn a_damaged_file_is_an_error_or_a_whole_picture() {
    let mut random = Random(2);
    for extension in EXTENSIONS {
        let whole = encode(
            Format::from_extension(&Path::new("a").with_extension(extension)).unwrap(),
            &sample(Aov::Color),
        )
        .unwrap();
        for _ in 0..200 {
            let mut bytes = whole.clone();
            bytes[random.below(whole.len())] ^= 1 << random.below(8);
            if let Ok(picture) = read(&bytes) {
                assert_eq!(picture.rgba8().len(), picture.pixel_count());
            }
        }
    }
}

/// A folder with a file and a folder in it, and paths there that cannot be written, with why.
fn bad_destinations() -> (TempDir, [(PathBuf, &'static str); 6]) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("old.png"), "before").unwrap();
    fs::create_dir(folder.path().join("folder.png")).unwrap();
    let cases = [
        ("a.tiff", "must end in .png"),
        ("png", "must end in .png"),
        ("old.png/absent/a.png", "os error"),
        ("old.png/a.png", "os error"),
        ("folder.png", "it is a folder"),
        ("slash.png/", "it is a folder"),
    ];
    let cases = cases.map(|(name, cause)| (folder.path().join(name), cause));
    (folder, cases)
}

#[test]
fn checking_a_destination_names_the_cause_and_leaves_no_trace() {
    let (folder, cases) = bad_destinations();
    for (path, cause) in cases {
        let error = stores_values(&path).and_then(|_| check_writable(&path)).unwrap_err();
        let message = format!("{error:#}");
        assert!(message.contains(&*path.to_string_lossy()) && message.contains(cause), "{message}");
    }
    check_writable(&folder.path().join("old.png")).unwrap();
    check_writable(&folder.path().join("new/folders/new.EXR")).unwrap();
    assert_eq!(listing(folder.path()), ["folder.png", "old.png"]);
    assert_eq!(fs::read(folder.path().join("old.png")).unwrap(), b"before");
}

#[test]
fn one_bad_output_keeps_all_from_being_written() {
    let (folder, cases) = bad_destinations();
    let [old, new, twice] = ["old.png", "new.npy", "./new.npy"].map(|n| folder.path().join(n));
    let picture = sample(Aov::Color);
    for (bad, cause) in cases.into_iter().chain([(twice, "two outputs")]) {
        let outputs = [old.clone(), new.clone(), bad].map(|path| (path, &picture));
        assert!(format!("{:#}", save_all(&outputs).unwrap_err()).contains(cause), "{cause}");
        assert_eq!(listing(folder.path()), ["folder.png", "old.png"]);
        assert_eq!(fs::read(&old).unwrap(), b"before");
    }
}
