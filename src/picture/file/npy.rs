//! NumPy's `.npy`: a Python dictionary that gives the type and shape, then the raw array.

use anyhow::{Context, Result, bail, ensure};

use super::{checked_size, floats_to_write, from_values};
use crate::picture::{Aov, Picture, Values};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) fn encode(picture: &Picture) -> Vec<u8> {
    let (dtype, words): (_, Vec<[u8; 4]>) = match picture.ids() {
        Some(ids) => ("<i4", ids.iter().map(|id| id.to_le_bytes()).collect()),
        None => ("<f4", floats_to_write(picture).iter().map(|x| x.to_le_bytes()).collect()),
    };
    let shape = match picture.aov.channels() {
        1 => format!("{}, {}", picture.height, picture.width),
        channels => format!("{}, {}, {channels}", picture.height, picture.width),
    };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The header is padded with spaces and a newline, so that the array starts on 64 bytes.
    let before = MAGIC.len() + 4;
    let length = (before + header.len() + 1).next_multiple_of(64) - before;
    let header = format!("{header:0$}\n", length - 1);
    let version = [1, 0];
    [MAGIC, &version, &(length as u16).to_le_bytes(), header.as_bytes(), words.as_flattened()]
        .concat()
}

pub(super) fn decode(bytes: &[u8]) -> Result<Picture> {
    let (header, data) = split_header(bytes).context("the NPY header is damaged")?;
    let (width, height, channels) = match header.shape[..] {
        [height, width] => (width, height, 1),
        [height, width, channels @ 1..=4] => (width, height, channels),
        _ => bail!("its shape is {:?}, not height × width × up to 4 channels", header.shape),
    };
    let size = checked_size(width, height)?;
    let _reservation = crate::memory::reserve(2 * data.len() as u64, "decoding it")?;
    let array = Array { data, width, height, channels, is_fortran: header.is_fortran };
    let values = match header.dtype {
        "<f4" => Values::Floats(array.read(f32::from_le_bytes)?),
        "<f8" => Values::Floats(array.read(|word| f64::from_le_bytes(word) as f32)?),
        "<i4" => Values::Ids(array.read(i32::from_le_bytes)?),
        "<i8" => {
            let ids = array.read(i64::from_le_bytes)?.into_iter().map(i32::try_from);
            Values::Ids(ids.collect::<Result<_, _>>().context("an index exceeds 32 bits")?)
        }
        other => bail!("its type is {other:?}, not float32, float64, int32 or int64"),
    };
    let aov = match (&values, channels) {
        (Values::Ids(_), 1) => Aov::Instance,
        (Values::Ids(_), _) => bail!("it has {channels} integers to a pixel, and indices have one"),
        (_, 1) => Aov::Depth,
        (_, 2) => Aov::Uv,
        (Values::Floats(floats), 3) => guess_three_channel_aov(floats.as_chunks().0),
        _ => Aov::Color,
    };
    Ok(from_values(size, aov, values))
}

/// Guesses the AOV of three channels: in nearly all covered pixels, normals have a length of 1 and
/// barycentrics a sum of 1.
fn guess_three_channel_aov(pixels: &[[f32; 3]]) -> Aov {
    let is_mostly_one = |term: fn(f32) -> f32| {
        let covered = pixels.iter().filter(|&&pixel| pixel != [0.0; 3]);
        let ones = covered.clone().filter(|p| (p.map(term).iter().sum::<f32>() - 1.0).abs() < 0.01);
        ones.count() * 10 > covered.count() * 9
    };
    if is_mostly_one(|x| x * x) {
        Aov::Normal
    } else if is_mostly_one(|x| x) {
        Aov::Barycentric
    } else {
        Aov::BaseColor
    }
}

struct Header<'a> {
    dtype: &'a str,
    is_fortran: bool,
    shape: Vec<usize>,
}

fn split_header(bytes: &[u8]) -> Option<(Header<'_>, &[u8])> {
    let (length, rest) = match *bytes.strip_prefix(MAGIC)? {
        [1, _, a, b, ref rest @ ..] => ([a, b, 0, 0], rest),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => ([a, b, c, d], rest),
        _ => return None,
    };
    let (text, data) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
    let text = str::from_utf8(text).ok()?;
    let after = |key: &str| Some(text.split_once(key)?.1.split_once(':')?.1.trim_start());
    let shape = after("shape")?.strip_prefix('(')?.split_once(')')?.0;
    let extents = shape.split(',').map(str::trim).filter(|extent| !extent.is_empty());
    let header = Header {
        dtype: after("descr")?.split(['\'', '"']).nth(1)?,
        is_fortran: after("fortran_order")?.starts_with("True"),
        shape: extents.map(|extent| extent.parse().ok()).collect::<Option<_>>()?,
    };
    Some((header, data))
}

struct Array<'a> {
    data: &'a [u8],
    width: usize,
    height: usize,
    channels: usize,
    /// Whether the first axis varies fastest, as in an array that was saved transposed.
    is_fortran: bool,
}

impl Array<'_> {
    fn read<const N: usize, T>(&self, parse: impl Fn([u8; N]) -> T) -> Result<Vec<T>> {
        let &Self { data, width, height, channels, is_fortran } = self;
        let (words, count) = (data.as_chunks::<N>().0, width * height * channels);
        ensure!(words.len() == count, "it has {} values, and its shape needs {count}", words.len());
        let transposed = |i: usize| {
            let (pixel, channel) = (i / channels, i % channels);
            (channel * width + pixel % width) * height + pixel / width
        };
        Ok((0..count).map(|i| parse(words[if is_fortran { transposed(i) } else { i }])).collect())
    }
}
