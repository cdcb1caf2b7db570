//! The built-in environment map. Every run starts with it, so the `make_assets` example stores it
//! prefiltered.
//!
//! The file has one grey layer for each image: the radiance, the glossy levels in order, and the
//! diffuse.

use std::io::Cursor;

use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel};
use glam::Vec3;
use triptych_scene::PrefilteredEnvironment;

use super::decode::{blank, set_texel};

/// Reads `assets/studio.exr`, a neutral photographic studio: key, fill and rim softboxes over a
/// darker floor.
pub fn studio(file: &[u8]) -> PrefilteredEnvironment {
    let file = exr::prelude::read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .required("Y")
        .collect_pixels(
            |size, _| blank(size),
            |image, position, (y,)| set_texel(image, position, Vec3::splat(y)),
        )
        .all_layers()
        .all_attributes()
        .non_parallel()
        .from_buffered(Cursor::new(file))
        .expect("the embedded sky is valid");
    let mut images = file.layer_data.into_iter().map(|layer| layer.channel_data.pixels);
    let radiance = images.next().expect("the first layer is the sky");
    let diffuse = images.next_back().expect("the last layer is the diffuse light");
    PrefilteredEnvironment { radiance, glossy: images.collect(), diffuse }
}
