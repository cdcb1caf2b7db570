//! Animation stacks, which ufbx bakes into linear keys of translation, rotation, scale and weight.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use triptych_base::memory;
use triptych_scene::rig::{Animation, Interpolation, Property, Track};
use ufbx::{BakeOpts, BakedAnim, BakedVec3};

use super::convert::{node_index, quat, vec3};
use super::{deform, run};
use crate::{Warnings, limits};

/// The property of a blend channel that holds its weight, from 0 to 100.
const WEIGHT: &str = "DeformPercent";

struct Tracks<'a> {
    list: Vec<Track>,
    /// The number of scalars in the keys of all animations so far.
    scalars: u64,
    warnings: &'a Warnings,
}

/// Reads each stack that moves or deforms anything, from a file of `length` bytes.
pub(super) fn read_all(
    scene: &ufbx::Scene,
    length: usize,
    warnings: &Warnings,
) -> Result<Vec<Animation>> {
    let (mut animations, mut tracks) =
        (Vec::new(), Tracks { list: Vec::new(), scalars: 0, warnings });
    for stack in &scene.anim_stacks {
        let name = stack.element.name.to_string();
        let baked =
            run::within_memory(length, "baking it", |[temp_allocator, result_allocator]| {
                let options = BakeOpts {
                    temp_allocator,
                    result_allocator,
                    trim_start_time: true,
                    ..Default::default()
                };
                ufbx::bake_anim(scene, &stack.anim, options).map_err(Box::new)
            });
        let baked = baked.with_context(|| format!("animation {name:?}"))?;
        tracks.add_transforms(&baked)?;
        tracks.add_weights(scene, &baked)?;
        if !tracks.list.is_empty() {
            animations.push(Animation { name, tracks: std::mem::take(&mut tracks.list) });
        }
    }
    Ok(animations)
}

impl Tracks<'_> {
    fn add_transforms(&mut self, baked: &BakedAnim) -> Result<()> {
        for node in &baked.nodes {
            let index = node_index(node.typed_id);
            for (property, keys) in [
                (Property::Translation, &node.translation_keys),
                (Property::Scale, &node.scale_keys),
            ] {
                let values = keys.iter().flat_map(|key| vec3(key.value).as_vec3().to_array());
                self.add(index, property, 3, keys.iter().map(|key| key.time), values)?;
            }
            let keys = &node.rotation_keys;
            let values = keys.iter().flat_map(|key| quat(key.value).as_vec4().to_array());
            self.add(index, Property::Rotation, 4, keys.iter().map(|key| key.time), values)?;
        }
        Ok(())
    }

    /// Adds a track for each node with an animated blend channel. It has every channel's key times.
    fn add_weights(&mut self, scene: &ufbx::Scene, baked: &BakedAnim) -> Result<()> {
        let mut curves = HashMap::<u32, &[BakedVec3]>::new();
        for element in &baked.elements {
            for property in element.props.iter().filter(|property| !property.keys.is_empty()) {
                if property.name == WEIGHT {
                    curves.insert(element.element_id, &property.keys);
                } else if !property.constant_value {
                    self.warnings
                        .add("animations of anything but nodes and morph weights are left out");
                }
            }
        }
        for mesh in scene.meshes.iter().filter(|_| !curves.is_empty()) {
            let channels = Vec::from_iter(
                deform::channels(mesh)
                    .map(|channel| (channel, curves.get(&channel.element.element_id))),
            );
            let keys = channels.iter().filter_map(|(_, keys)| *keys).copied().flatten();
            let mut times = Vec::from_iter(keys.map(|key| key.time));
            times.sort_by(f64::total_cmp);
            times.dedup();
            let at = |&time: &f64| {
                channels.iter().map(move |&(channel, keys)| {
                    let weight = keys.map_or(channel.weight, |keys| {
                        ufbx::evaluate_baked_vec3(keys, time).x / 100.0
                    });
                    deform::morph_weight(channel, weight)
                })
            };
            for node in &mesh.element.instances {
                let (index, values) =
                    (node_index(node.element.typed_id), times.iter().flat_map(at));
                self.add(index, Property::Weights, channels.len(), times.iter().copied(), values)?;
            }
        }
        Ok(())
    }

    /// Adds a track, unless it has no keys or has one that is not finite.
    fn add(
        &mut self,
        node: usize,
        property: Property,
        width: usize,
        times: impl ExactSizeIterator<Item = f64>,
        values: impl Iterator<Item = f32>,
    ) -> Result<()> {
        let (scalars, limit) = (times.len() as u64 * (width as u64 + 1), limits::KEYFRAME_SCALARS);
        self.scalars += scalars;
        ensure!(self.scalars <= limit, "the animations pass the limit of {limit} numbers");
        let _reservation = memory::reserve(12 * scalars, "reading its animations")?;
        let (times, values) = (times.map(|time| time as f32).collect(), values.collect());
        let track = Track {
            target: node,
            property,
            interpolation: Interpolation::Linear,
            times,
            values,
            width,
        };
        if !(track.times.is_sorted()
            && track.times.iter().chain(&*track.values).all(|number| number.is_finite()))
        {
            self.warnings
                .add("tracks with keys that are not finite, or out of order, are left out");
        } else if !track.times.is_empty() {
            self.list.push(track);
        }
        Ok(())
    }
}
