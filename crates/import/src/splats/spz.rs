//! Niantic's SPZ: quantised splats, one attribute after another. Versions 1 to 3 are one gzip stream. Version 4 has a
//! plain header, and a Zstandard stream for each attribute.

use std::f32::consts::FRAC_1_SQRT_2;
use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};
use flate2::bufread::GzDecoder;
use glam::{Quat, Vec3};
use triptych_base::memory;
use triptych_scene::{Model, Up};

use super::{COEFFICIENTS, Splat, Splats, color_of, from_smallest_three};
use crate::{Warnings, limits};

const MAGIC: [u8; 4] = *b"NGSP";
const ANTIALIASED_FLAG: u8 = 1;
const EXTENSIONS_FLAG: u8 = 2;
/// The factor on the constant harmonic, which lets colours outside 0 to 1 fit into a byte.
const COLOR_SCALE: f32 = 0.15;
const DAMAGED: &str = "the file is truncated or damaged";

struct Header {
    version: u32,
    count: usize,
    degree: usize,
    fractional_bits: u8,
    flags: u8,
}

pub(crate) fn recognises(bytes: &[u8]) -> bool {
    let mut magic = [0; 4];
    bytes.starts_with(&MAGIC)
        || GzDecoder::new(bytes).read_exact(&mut magic).is_ok() && magic == MAGIC
}

pub(crate) fn read(bytes: &[u8], warnings: &Warnings) -> Result<Model> {
    let is_gzip = !bytes.starts_with(&MAGIC);
    let mut gzip = GzDecoder::new(bytes);
    let header = if is_gzip { Header::read(&mut gzip) } else { Header::read(bytes) }?;
    let Header { version, count, degree, .. } = header;
    ensure!(is_gzip == (version < 4), "its compression is not that of version {version}");
    let widths = header.widths();
    let (total, limit) =
        (count as u64 * widths.iter().sum::<usize>() as u64, limits::unpacked_bytes(bytes.len()));
    ensure!(
        total <= limit,
        "its {count} splats would unpack to {total} bytes, over the limit of {limit} for its size"
    );
    let coefficients = COEFFICIENTS[degree.min(3)];
    let mut splats = Splats::new(count, coefficients)?;
    let _reservation = memory::reserve(total, "unpacking it")?;
    let mut streams = widths.map(|width| vec![0; width * count]);
    if is_gzip {
        streams.iter_mut().try_for_each(|stream| gzip.read_exact(stream)).context(DAMAGED)?;
        // Reading on makes the decoder compare the checksum.
        io::copy(&mut gzip.take(limit), &mut io::sink()).context(DAMAGED)?;
    } else {
        unpack_zstandard(bytes, &mut streams).context(DAMAGED)?;
    }
    if degree > 3 {
        warnings.add("spherical harmonics above degree 3 are left out");
    }
    if header.flags & EXTENSIONS_FLAG != 0 {
        warnings.add("its extensions are left out, and one of them may say which way is up");
    }

    splats.is_antialiased = header.flags & ANTIALIASED_FLAG != 0;
    for index in 0..count {
        let [position, opacity, color, scale, rotation, harmonics] =
            std::array::from_fn(|stream| {
                &streams[stream][index * widths[stream]..][..widths[stream]]
            });
        let levels = |bytes: &[u8]| Vec3::new(bytes[0].into(), bytes[1].into(), bytes[2].into());
        splats.push(Splat {
            position: header.position(position),
            scale: (levels(scale) / 16.0 - 10.0).exp(),
            rotation: match rotation.first_chunk() {
                Some(&bytes) => smallest_three(u32::from_le_bytes(bytes)),
                None => Quat::from_array(from_smallest_three(
                    (levels(rotation) / 127.5 - 1.0).into(),
                    3,
                )),
            },
            color: color_of((levels(color) / 255.0 - 0.5) / COLOR_SCALE),
            opacity: f32::from(opacity[0]) / 255.0,
        });
        splats
            .harmonics
            .extend(harmonics.chunks(3).take(coefficients).map(|rgb| levels(rgb) / 128.0 - 1.0));
    }
    Ok(splats.into_model(Up::Y, warnings))
}

impl Header {
    fn read(mut source: impl Read) -> Result<Self> {
        let mut words = [[0; 4]; 4];
        source.read_exact(words.as_flattened_mut()).context(DAMAGED)?;
        let [_, version, count, [degree, fractional_bits, flags, _]] = words;
        let (version, count) = (u32::from_le_bytes(version), u32::from_le_bytes(count) as usize);
        ensure!((1..=4).contains(&version), "it is version {version} of SPZ, and 1 to 4 are read");
        ensure!(degree <= 4, "its spherical harmonics have degree {degree}, and SPZ has at most 4");
        Ok(Self { version, count, degree: degree.into(), fractional_bits, flags })
    }

    /// The bytes of a splat's position, opacity, colour, scale, rotation and harmonics.
    fn widths(&self) -> [usize; 6] {
        let (position, rotation) =
            (if self.version == 1 { 6 } else { 9 }, if self.version < 3 { 3 } else { 4 });
        [position, 1, 3, 3, rotation, 3 * self.degree * (self.degree + 2)]
    }

    /// Decodes three half floats, or from version 2 on three fixed-point numbers of 24 bits.
    fn position(&self, bytes: &[u8]) -> Vec3 {
        let coordinate = |axis: usize| match self.version {
            1 => half::f16::from_le_bytes(bytes.as_chunks().0[axis]).to_f32(),
            _ => {
                let [low, middle, high] = bytes.as_chunks().0[axis];
                (i32::from_le_bytes([0, low, middle, high]) >> 8) as f32
                    * 0.5_f32.powi(self.fractional_bits.into())
            }
        };
        Vec3::from([0, 1, 2].map(coordinate))
    }
}

/// Fills each stream that is not empty. A table gives their packed and unpacked lengths, and they follow it.
fn unpack_zstandard(bytes: &[u8], streams: &mut [Vec<u8>]) -> Result<()> {
    let Some(&[.., stream_count, a, b, c, d]) = bytes.first_chunk::<20>() else {
        bail!("it ends within its header")
    };
    let from_table = bytes.get(u32::from_le_bytes([a, b, c, d]) as usize..).unwrap_or_default();
    let (table, mut rest) =
        from_table.split_at_checked(16 * usize::from(stream_count)).context("it has no table")?;
    let mut lengths = table.as_chunks().0.iter().map(|&length| u64::from_le_bytes(length) as usize);
    for (index, stream) in streams.iter_mut().enumerate().filter(|(_, stream)| !stream.is_empty()) {
        let (length, _) = lengths
            .next()
            .zip(lengths.next())
            .with_context(|| format!("stream {index} is missing"))?;
        let packed;
        (packed, rest) = rest
            .split_at_checked(length)
            .with_context(|| format!("it ends within stream {index}"))?;
        ruzstd::decoding::StreamingDecoder::new(packed)?
            .read_exact(stream)
            .with_context(|| format!("stream {index}"))?;
    }
    Ok(())
}

/// Decodes the index of the largest component in the top two bits, and below it the others' signs and magnitudes.
fn smallest_three(bits: u32) -> Quat {
    let component = |shift: u32| {
        let magnitude = FRAC_1_SQRT_2 * (bits >> shift & 511) as f32 / 511.0;
        if bits >> shift & 512 == 0 { magnitude } else { -magnitude }
    };
    Quat::from_array(from_smallest_three([20, 10, 0].map(component), bits as usize >> 30))
}
