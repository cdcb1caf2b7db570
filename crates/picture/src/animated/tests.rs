use std::fs::File;
use std::io::BufReader;

use image::AnimationDecoder;
use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;

use super::*;

const BACKGROUND: [u8; 4] = [0x25, 0x27, 0x2b, 255];

/// A gradient that moves over a background, with a transparent corner.
fn frame(index: usize) -> Picture {
    let pixel = |at: usize| match (at % 64, at / 64) {
        (x, y) if x < 4 + index && y < 4 => [0; 4],
        (x, y) if (8 * index..8 * index + 16).contains(&x) => {
            [(4 * x) as u8, (8 * y) as u8, 90, 255]
        }
        _ => BACKGROUND,
    };
    crate::from_rgba8(64, 32, (0..64 * 32).map(pixel).collect())
}

fn saved(name: &str, fps: f64) -> (tempfile::TempDir, BufReader<File>) {
    let folder = tempfile::tempdir().unwrap();
    let mut image = AnimatedImage::new(folder.path().join(name), fps).unwrap();
    (0..6).for_each(|index| image.push(&frame(index)).unwrap());
    image.save().unwrap();
    let file = BufReader::new(File::open(folder.path().join(name)).unwrap());
    (folder, file)
}

fn seconds(frames: &[image::Frame]) -> f64 {
    frames.iter().map(|frame| std::time::Duration::from(frame.delay()).as_secs_f64()).sum()
}

#[test]
fn an_apng_holds_its_frames_exactly() {
    let (_folder, file) = saved("a.apng", 29.97);
    let frames =
        PngDecoder::new(file).unwrap().apng().unwrap().into_frames().collect_frames().unwrap();
    assert_eq!(frames.len(), 6);
    for (index, read) in frames.iter().enumerate() {
        assert_eq!(read.buffer().as_chunks().0, &*frame(index).rgba8());
    }
    assert!((seconds(&frames) - 6.0 / 29.97).abs() < 1e-4);
}

#[test]
fn a_gif_keeps_its_rate_its_background_and_its_transparency() {
    let (_folder, file) = saved("a.GIF", 30.0);
    let frames = GifDecoder::new(file).unwrap().into_frames().collect_frames().unwrap();
    assert_eq!(frames.len(), 6);
    assert!((seconds(&frames) - 0.2).abs() < 1e-6);
    for (index, read) in frames.iter().enumerate() {
        let mut error = 0;
        for (read, &wanted) in read.buffer().pixels().zip(&*frame(index).rgba8()) {
            assert!(read[3] == wanted[3] && (wanted != BACKGROUND || read.0 == wanted));
            error += (0..3).map(|c| u32::from(read[c].abs_diff(wanted[c]))).sum::<u32>();
        }
        assert!(error < 6 * 3 * 16 * 32, "frame {index} has an error of {error}");
    }
}

#[test]
fn frames_of_two_sizes_and_no_frames_are_refused() {
    let mut image = AnimatedImage::new("never.gif", 10.0).unwrap();
    assert_eq!(image.save().unwrap_err().to_string(), "cannot write never.gif: it has no frames");
    image.push(&frame(0)).unwrap();
    let error = image.push(&crate::from_rgba8(1, 1, vec![BACKGROUND])).unwrap_err();
    assert_eq!(error.to_string(), "cannot write never.gif: a frame is 1x1, and the first 64x32");
}
