//! OpenEXR: one layer of losslessly compressed 32-bit channels, under the names that every viewer
//! shows. An attribute records which AOV they hold.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use exr::meta::MetaData;
use exr::prelude::{
    AnyChannel, AnyChannels, AttributeValue, Encoding, FlatSamples, Image, Layer, LayerAttributes,
    ReadChannels, ReadLayers, Text, WritableImage,
};

use super::{checked_size, floats_to_write, from_values, reserve};
use crate::{Aov, Picture, Values};

const AOV_ATTRIBUTE: &str = "triptych:aov";

/// The largest index that is written as a float: an `f32` holds every integer up to it.
const MAX_FLOAT_ID: i32 = 1 << 24;

type FlatLayer = Layer<AnyChannels<FlatSamples>>;

fn channel_names(aov: Aov) -> &'static [&'static str] {
    match (aov, aov.channels()) {
        (Aov::Depth, _) => &["Z"],
        (_, 1) => &["Y"],
        (_, channels) => &["R", "G", "B", "A"][..channels],
    }
}

pub(super) fn encode(picture: &Picture) -> Result<Vec<u8>> {
    let names = channel_names(picture.aov);
    let planes = match picture.ids() {
        // EXR has no signed integers. In floats, -1 is -1 to every reader; indices too large for
        // them are written as the unsigned integers with the same bits.
        Some(ids) if ids.iter().all(|id| (-1..=MAX_FLOAT_ID).contains(id)) => {
            vec![FlatSamples::F32(ids.iter().map(|&id| id as f32).collect())]
        }
        Some(ids) => vec![FlatSamples::U32(ids.iter().map(|id| id.cast_unsigned()).collect())],
        None => {
            let floats = floats_to_write(picture);
            let plane = |c| floats.iter().skip(c).step_by(names.len()).copied().collect();
            (0..names.len()).map(|c| FlatSamples::F32(plane(c))).collect()
        }
    };
    let channels = names.iter().zip(planes).map(|(&name, plane)| AnyChannel::new(name, plane));
    let mut attributes = LayerAttributes::default();
    let aov = AttributeValue::Text(picture.aov.to_string().as_str().into());
    attributes.other.insert(AOV_ATTRIBUTE.into(), aov);
    let size = (picture.width as usize, picture.height as usize);
    let channels = AnyChannels::sort(channels.collect());
    let layer = Layer::new(size, attributes, Encoding::SMALL_LOSSLESS, channels);
    let mut bytes = Cursor::new(Vec::new());
    Image::from_layer(layer).write().to_buffered(&mut bytes)?;
    Ok(bytes.into_inner())
}

pub(super) fn decode(bytes: &[u8]) -> Result<Picture> {
    let mut reservation = None;
    for header in MetaData::read_from_buffered(bytes, false)?.headers {
        let size = checked_size(header.layer_size.width(), header.layer_size.height())?;
        if reservation.is_none() && !header.deep {
            let channels = header.channels.list.len();
            reservation =
                Some(reserve(size, 4 * channels + if channels < 3 { 4 * channels } else { 16 })?);
        }
    }
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().all_channels();
    // Without `pedantic`, a block that is missing or damaged would be read as zeros.
    let reader = reader.first_valid_layer().all_attributes().pedantic();
    let layer = reader.from_buffered(Cursor::new(bytes))?.layer_data;
    let size = checked_size(layer.size.width(), layer.size.height())?;
    let (aov, planes) = (recorded_planes(&layer).or_else(|| guessed_planes(&layer)))
        .context("it has several channels, but not R, G and B")?;
    let pixels = layer.size.area();
    ensure!(planes.iter().all(|plane| plane.len() == pixels), "its channels are subsampled");
    let values = match planes[0] {
        FlatSamples::U32(ids) if aov.is_index() => {
            Values::Ids(ids.iter().map(|id| id.cast_signed()).collect())
        }
        ids if aov.is_index() => Values::Ids(ids.values_as_f32().map(|id| id as i32).collect()),
        _ => {
            // Alpha, the only plane that can be missing, stays 1.
            let mut floats = vec![1.0; pixels * aov.channels()];
            for (channel, plane) in planes.iter().enumerate() {
                let slots = floats[channel..].iter_mut().step_by(aov.channels());
                slots.zip(plane.values_as_f32()).for_each(|(slot, value)| *slot = value);
            }
            Values::Floats(floats)
        }
    };
    Ok(from_values(size, aov, values))
}

fn planes<'a>(layer: &'a FlatLayer, names: &[&str]) -> Option<Vec<&'a FlatSamples>> {
    let channels = &layer.channel_data.list;
    let plane = |name: &&str| Some(&channels.iter().find(|c| c.name.eq(name))?.sample_data);
    names.iter().map(plane).collect()
}

fn recorded_planes(layer: &FlatLayer) -> Option<(Aov, Vec<&FlatSamples>)> {
    let AttributeValue::Text(name) = layer.attributes.other.get(&Text::from(AOV_ATTRIBUTE))? else {
        return None;
    };
    let aov: Aov = name.to_string().parse().ok()?;
    Some((aov, planes(layer, channel_names(aov))?))
}

/// Guesses the AOV and its channels, for an EXR file that does not record its AOV. `None` if the
/// channel names fit no AOV.
fn guessed_planes(layer: &FlatLayer) -> Option<(Aov, Vec<&FlatSamples>)> {
    match &layer.channel_data.list[..] {
        [only] if matches!(only.sample_data, FlatSamples::U32(_)) => {
            Some((Aov::Instance, vec![&only.sample_data]))
        }
        [only] => Some((Aov::Depth, vec![&only.sample_data])),
        [_, _] => Some((Aov::Uv, planes(layer, channel_names(Aov::Uv))?)),
        _ => {
            let rgba = channel_names(Aov::Color);
            Some((Aov::Color, planes(layer, rgba).or_else(|| planes(layer, &rgba[..3]))?))
        }
    }
}
