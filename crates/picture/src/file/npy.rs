//! NumPy's `.npy`: an array of height × width, or height × width × channels.

use anyhow::{Context, Result, bail, ensure};
use npyz::{AutoSerialize, Deserialize, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};

use super::{checked_size, floats_to_write, from_values};
use crate::{Aov, Picture, Values};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest NPY header that is parsed, in bytes. NumPy writes 128 for a picture.
const MAX_HEADER: usize = 1024;

pub(super) fn encode(picture: &Picture) -> Result<Vec<u8>> {
    let channels = Some(picture.aov.channels() as u64).filter(|&channels| channels > 1);
    let shape: Vec<_> =
        [picture.height.into(), picture.width.into()].into_iter().chain(channels).collect();
    match picture.ids() {
        Some(ids) => write(&shape, ids),
        None => write(&shape, &floats_to_write(picture)),
    }
}

fn write<T: AutoSerialize>(shape: &[u64], values: &[T]) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(MAX_HEADER + size_of_val(values));
    let mut writer =
        WriteOptions::new().default_dtype().shape(shape).writer(&mut bytes).begin_nd()?;
    writer.extend(values)?;
    writer.finish()?;
    Ok(bytes)
}

pub(super) fn decode(bytes: &[u8]) -> Result<Picture> {
    ensure!(has_plain_header(bytes), "the NPY header is damaged");
    let file = NpyFile::new(bytes).context("the NPY header is damaged")?;
    let [height, width, channels] = match *file.shape() {
        [height, width] => [height, width, 1],
        [height, width, channels @ 1..=4] => [height, width, channels],
        _ => bail!("its shape is {:?}, not height × width × up to 4 channels", file.shape()),
    }
    .map(|extent| extent as usize);
    let size = checked_size(width, height)?;
    let _reservation = triptych_base::memory::reserve(3 * bytes.len() as u64, "decoding it")?;
    let (shape, dtype) = ([height, width, channels], file.dtype());
    let plain = if let npyz::DType::Plain(plain) = &dtype { Some(plain) } else { None };
    let values = match plain.map(|plain| (plain.type_char(), plain.size_field())) {
        Some((TypeChar::Float, 4)) => Values::Floats(read(file, shape)?),
        Some((TypeChar::Float, 8)) => Values::Floats(
            read::<f64>(file, shape)?.into_iter().map(|value| value as f32).collect(),
        ),
        Some((TypeChar::Int, 4)) => Values::Ids(read(file, shape)?),
        Some((TypeChar::Int, 8)) => {
            let ids = read::<i64>(file, shape)?.into_iter().map(i32::try_from);
            Values::Ids(ids.collect::<Result<_, _>>().context("an index exceeds 32 bits")?)
        }
        _ => bail!("its type is {}, not float32, float64, int32 or int64", dtype.descr()),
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

/// Whether the NPY header is short and shallow enough for `npyz`, which allocates whatever length
/// it claims, parses nested brackets in exponential time, and multiplies the extents without
/// checking for overflow.
fn has_plain_header(bytes: &[u8]) -> bool {
    let (length, start) = match bytes[MAGIC.len()..] {
        [1, _, a, b, ..] => ([a, b, 0, 0], MAGIC.len() + 4),
        [_, _, a, b, c, d, ..] => ([a, b, c, d], MAGIC.len() + 6),
        _ => return false,
    };
    let header = bytes[start..].get(..u32::from_le_bytes(length) as usize);
    header.is_some_and(|header| {
        let count = |set: &[u8]| header.iter().filter(|byte| set.contains(byte)).count();
        header.len() <= MAX_HEADER && count(b"([{") <= 8 && count(b"0123456789") <= 19
    })
}

/// Reads the values in row-major order, also those of an array that was saved transposed.
fn read<T: Deserialize + Copy>(
    file: NpyFile<&[u8]>,
    [height, width, channels]: [usize; 3],
) -> Result<Vec<T>> {
    let (order, count) = (file.order(), height * width * channels);
    let values: Vec<T> = file.data()?.map_while(Result::ok).collect();
    ensure!(values.len() == count, "it has {} values, and its shape needs {count}", values.len());
    let transposed = |index: usize| {
        let (pixel, channel) = (index / channels, index % channels);
        values[(channel * width + pixel % width) * height + pixel / width]
    };
    Ok(if order == Order::Fortran { (0..count).map(transposed).collect() } else { values })
}
