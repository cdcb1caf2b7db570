//! glTF animations. Each keyframe accessor is read once, however many tracks share it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use ::gltf::json::Index;
use anyhow::{Context, Result, bail, ensure};
use triptych_scene::rig::{Animation, Interpolation, Property, Track};

use super::Source;
use super::accessor::Accessor;
use super::list::lookup;
use super::pointer::{Animated, Pointers};
use super::schema::{AnimationJson, Channel};
use crate::limits;

/// An accessor's index, and the number of components that it must have.
type AccessorKey = (u32, usize);

/// A track whose input and output accessors are validated, but not yet read.
struct TrackPlan {
    target: usize,
    property: Property,
    interpolation: Interpolation,
    keys: [AccessorKey; 2],
    width: usize,
}

pub(super) fn read_all(source: &Source, pointers: &mut Pointers) -> Result<Vec<Animation>> {
    let (mut accessors, mut planned) = (BTreeMap::new(), Vec::new());
    for (index, json) in source.document.animations.iter().enumerate() {
        // A malformed animation stays, without tracks, so that the others keep their indices.
        let Some(json) = json else {
            planned.push(Default::default());
            continue;
        };
        let mut plans = Vec::new();
        for (number, channel) in json.channels.iter().enumerate() {
            match plan(source, json, channel, pointers, &mut accessors) {
                Ok(plan) => plans.extend(plan),
                Err(error) => source
                    .warnings
                    .add(format!("animation {index}, channel {number} is left out: {error:#}")),
            }
        }
        planned.push((json.name.clone().unwrap_or_default(), plans));
    }
    let total: u64 =
        accessors.iter().map(|((_, width), accessor)| (accessor.count * width) as u64).sum();
    let limit = limits::KEYFRAME_SCALARS;
    ensure!(total <= limit, "the animations hold {total} numbers, over the limit of {limit}");
    // Each float is read, and then copied into an `Arc` that tracks share.
    let _reservation = triptych_base::memory::reserve(12 * total, "reading its animations")?;

    let keyframes: HashMap<_, _> = (accessors.iter())
        .map(|(&key, accessor)| (key, KeyframeData::read(accessor, key.1)))
        .collect();
    let track = |index: usize, TrackPlan { target, property, interpolation, keys, width }| {
        let [times, values] = keys.map(|key| &keyframes[&key]);
        if !(times.is_finite && times.is_sorted && values.is_finite) {
            source.warnings.add(format!(
                "animation {index}: tracks with keys that are not finite, or out of order, are left out"
            ));
            return None;
        }
        let [times, values] = [times, values].map(|data| data.values.clone());
        Some(Track { target, property, interpolation, times, values, width })
    };
    let animation = |(index, (name, plans)): (usize, (String, Vec<TrackPlan>))| Animation {
        name,
        tracks: plans.into_iter().filter_map(|plan| track(index, plan)).collect(),
    };
    Ok(planned.into_iter().enumerate().map(animation).collect())
}

/// Validates an animation channel, and adds its sampler's accessors to `accessors`. Returns `None`
/// if its target has no part in the picture, or it has no keyframes.
fn plan<'a>(
    source: &'a Source,
    animation: &AnimationJson,
    Channel { sampler, target }: &Channel,
    pointers: &mut Pointers,
    accessors: &mut BTreeMap<AccessorKey, Accessor<'a>>,
) -> Result<Option<TrackPlan>> {
    let animated =
        match (target.node, target.extensions["KHR_animation_pointer"]["pointer"].as_str()) {
            (_, Some(pointer)) => {
                pointers.resolve(pointer).with_context(|| format!("{pointer:?}"))?
            }
            (node, None) => {
                let animated = node.and_then(|node| Animated::of_node(node, &target.path));
                Some(animated.context("its target is not a node's transform or morph weights")?)
            }
        };
    let Some(Animated { target, property, components }) = animated else { return Ok(None) };
    if !matches!(property, Property::Parameters { .. }) {
        lookup(&source.document.nodes, target, "node")?;
    }
    let sampler = lookup(&animation.samplers, *sampler, "sampler")?;
    let (interpolation, elements_per_key) = match sampler.interpolation.as_deref() {
        None | Some("LINEAR") => (Interpolation::Linear, 1),
        Some("STEP") => (Interpolation::Step, 1),
        Some("CUBICSPLINE") => (Interpolation::CubicSpline, 3),
        Some(other) => bail!("the interpolation {other:?} is unknown"),
    };
    let mut count = |key @ (index, width): AccessorKey| {
        let accessor = match accessors.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let accessor = Accessor::open(source, Index::new(index), width..=width)?;
                accessor.ensure_stored()?;
                new.insert(accessor)
            }
        };
        anyhow::Ok(accessor.count)
    };
    let keys = [(sampler.input, 1), (sampler.output, components)];
    let (times, values) = (count(keys[0]).context("input")?, count(keys[1]).context("output")?);
    if times == 0 {
        return Ok(None);
    }
    let needed = times * elements_per_key;
    ensure!(values >= needed, "its output has {values} elements, and its keys need {needed}");
    let width = if property == Property::Weights { values / needed } else { components };
    Ok(Some(TrackPlan { target, property, interpolation, keys, width }))
}

/// The contents of an animation sampler's input (times) or output (values) accessor.
struct KeyframeData {
    values: Arc<[f32]>,
    is_finite: bool,
    is_sorted: bool,
}

impl KeyframeData {
    fn read(accessor: &Accessor, width: usize) -> Self {
        let indices: Vec<_> = (0..accessor.count as u32).collect();
        let values = match width {
            1 => accessor.floats::<1, [f32; 1]>(&indices).into_flattened(),
            2 => accessor.floats::<2, [f32; 2]>(&indices).into_flattened(),
            3 => accessor.floats::<3, [f32; 3]>(&indices).into_flattened(),
            _ => accessor.floats::<4, [f32; 4]>(&indices).into_flattened(),
        };
        let is_finite = values.iter().all(|number| number.is_finite());
        Self { is_finite, is_sorted: values.is_sorted(), values: values.into() }
    }
}
