//! Backplates: photos that pictures are composited over.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use image::imageops::{FilterType, crop_imm, resize};
use image::{DynamicImage, ImageDecoder, ImageReader, RgbaImage};
use rayon::prelude::*;
use triptych_base::error::{self, Classify, ErrorKind};
use triptych_base::{memory, srgb};

use crate::display::to_unorm8;
use crate::file::pixels::{checked_size, reserve};
use crate::{Picture, Values};

/// An 8-bit sRGB photo behind a scene. It is scaled to cover the picture, and cropped about its centre.
///
/// Clones share the pixels, and a backplate is equal only to its clones.
#[derive(Clone)]
pub struct Backplate(Arc<Photo>);

struct Photo {
    image: Arc<RgbaImage>,
    /// The photo at the size of the last picture, since all frames of a sequence need the same.
    fitted: Mutex<Arc<RgbaImage>>,
}

impl Backplate {
    /// Reads a PNG, JPEG, WebP, TIFF, GIF or BMP file, and turns it upright as its Exif data says.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or is damaged.
    pub fn load(path: impl AsRef<Path>) -> error::Result<Self> {
        let path = path.as_ref();
        Self::decode(path)
            .with_context(|| format!("cannot load {}", path.display()))
            .or_kind(ErrorKind::InvalidData)
    }

    /// This is not generic, so that each caller's crate does not compile every decoder again.
    fn decode(path: &Path) -> anyhow::Result<Self> {
        let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
        let (width, height) = decoder.dimensions();
        let per_pixel = 2 * usize::from(decoder.color_type().bytes_per_pixel()) + 4;
        let _reservation = reserve(checked_size(width as usize, height as usize)?, per_pixel)?;
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(Self::of(image.into_rgba8()))
    }

    /// Makes a backplate from pixels with straight alpha, which run row by row from the top.
    ///
    /// # Errors
    ///
    /// If there are no pixels, or their number does not suit the size.
    pub fn from_rgba8([width, height]: [u32; 2], pixels: &[[u8; 4]]) -> error::Result<Self> {
        let make = || {
            checked_size(width as usize, height as usize)?;
            let count = pixels.len();
            ensure!(
                count == width as usize * height as usize,
                "{width}x{height} is not {count} pixels"
            );
            RgbaImage::from_raw(width, height, pixels.as_flattened().to_vec())
                .context("it is too large")
        };
        make().map(Self::of).context("the backplate").or_kind(ErrorKind::InvalidInput)
    }

    fn of(image: RgbaImage) -> Self {
        let image = Arc::new(image);
        Self(Arc::new(Photo { fitted: Mutex::new(image.clone()), image }))
    }

    fn fitted(&self, width: u32, height: u32) -> Result<Arc<RgbaImage>> {
        let mut fitted = self.0.fitted.lock().unwrap_or_else(PoisonError::into_inner);
        if fitted.dimensions() != (width, height) {
            let photo = &*self.0.image;
            let scale = f64::min(
                f64::from(photo.width()) / f64::from(width),
                f64::from(photo.height()) / f64::from(height),
            );
            let [columns, rows] =
                [width, height].map(|side| ((f64::from(side) * scale).round() as u32).max(1));
            // The filter's first pass keeps floats.
            let bytes = u64::from(height) * (16 * u64::from(columns) + 4 * u64::from(width));
            let _reservation = memory::reserve(bytes, "scaling the backplate")?;
            let window = crop_imm(
                photo,
                (photo.width() - columns) / 2,
                (photo.height() - rows) / 2,
                columns,
                rows,
            );
            *fitted = resize(&*window, width, height, FilterType::CatmullRom).into();
        }
        Ok(fitted.clone())
    }
}

/// Puts a backplate behind a colour picture that has a transparent background: Porter and Duff's "over", in linear
/// light. The alpha of the HDR values remains the scene's coverage.
pub fn composite(picture: &mut Picture, backplate: &Backplate) -> Result<()> {
    let fitted = backplate.fitted(picture.width, picture.height)?;
    let photo: &[[u8; 4]] = fitted.as_chunks().0;
    let table: [f32; 256] = std::array::from_fn(|level| srgb::decode_level(level as u8));
    let premultiplied = |[r, g, b, a]: [u8; 4]| {
        let alpha = f32::from(a) / 255.0;
        ([r, g, b].map(|level| table[usize::from(level)] * alpha), alpha)
    };
    if let Values::Floats(floats) = &mut picture.values {
        floats.as_chunks_mut::<4>().0.par_iter_mut().zip(photo).for_each(|(pixel, &behind)| {
            let (behind, uncovered) = (premultiplied(behind).0, 1.0 - pixel[3]);
            pixel.iter_mut().zip(behind).for_each(|(value, behind)| *value += behind * uncovered);
        });
    }
    let display = picture.display.as_deref_mut().unwrap_or_default();
    display.par_iter_mut().zip(photo).for_each(|(pixel, &behind)| match pixel[3] {
        0 => *pixel = behind,
        u8::MAX => {}
        _ => {
            let [(front, coverage), (back, back_alpha)] = [*pixel, behind].map(premultiplied);
            let alpha = coverage + back_alpha * (1.0 - coverage);
            let level =
                |c: usize| to_unorm8(srgb::encode((front[c] + back[c] * (1.0 - coverage)) / alpha));
            *pixel = [level(0), level(1), level(2), to_unorm8(alpha)];
        }
    });
    Ok(())
}

impl PartialEq for Backplate {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Backplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Backplate({}x{})", self.0.image.width(), self.0.image.height())
    }
}
