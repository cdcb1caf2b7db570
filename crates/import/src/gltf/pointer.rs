//! `KHR_animation_pointer`: resolves a channel's JSON pointer to what a track can change.

use std::collections::HashMap;

use std::f64::consts::PI;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use triptych_scene::rig::{Binding, BindingTarget, Parameters, Property};
use triptych_scene::{Lens, MaterialIndex, Model};

use super::Source;
use super::material_json::MaterialJson;
use super::{light, material_pointer};

/// What a channel animates.
pub(super) struct Animated {
    /// The index of a node, or for [`Property::Parameters`] of a binding.
    pub target: usize,
    pub property: Property,
    /// The number of components in an element of the sampler's output.
    pub components: usize,
}

/// The bindings that channels have asked for so far.
pub(super) struct Pointers<'a> {
    source: &'a Source<'a>,
    scene: &'a Model,
    /// The model's index of each material of the file that the scene uses.
    materials: &'a HashMap<Option<usize>, MaterialIndex>,
    /// The model's indices of the instances of each light and each camera of the file.
    lights: HashMap<usize, Arc<[usize]>>,
    cameras: HashMap<usize, Arc<[usize]>>,
    pub bindings: Vec<Binding>,
    /// Each binding's index, by its object's list and index, and the path of its first parameter.
    known: HashMap<(&'static str, usize, String), usize>,
}

const UNSUPPORTED: &str = "animating it is not supported";

impl Animated {
    /// A node's property, or `None` if `path` names none.
    pub fn of_node(node: usize, path: &str) -> Option<Self> {
        let (property, components) = match path {
            "translation" => (Property::Translation, 3),
            "rotation" => (Property::Rotation, 4),
            "scale" => (Property::Scale, 3),
            "weights" => (Property::Weights, 1),
            _ => return None,
        };
        Some(Self { target: node, property, components })
    }
}

impl<'a> Pointers<'a> {
    /// The lights and cameras of `scene` must still have their nodes.
    pub fn new(
        source: &'a Source<'a>,
        scene: &'a Model,
        materials: &'a HashMap<Option<usize>, MaterialIndex>,
    ) -> Self {
        let node = |node: Option<usize>| source.document.nodes.get(node?);
        let lights = scene
            .lights
            .iter()
            .map(|light| Some(node(light.node)?.extensions.punctual.as_ref()?.light));
        let cameras = scene.cameras.iter().map(|camera| node(camera.node)?.camera);
        let (lights, cameras) = (instances(lights), instances(cameras));
        Self {
            source,
            scene,
            materials,
            lights,
            cameras,
            bindings: Vec::new(),
            known: HashMap::new(),
        }
    }

    /// Resolves a pointer. Returns `None` if what it points at has no part in the picture.
    pub fn resolve(&mut self, pointer: &str) -> Result<Option<Animated>> {
        let within = |list: &str| {
            let (index, path) = pointer.strip_prefix(list)?.split_once('/')?;
            Some((index.parse::<usize>().ok()?, path))
        };
        if let Some((index, path)) = within("/materials/") {
            self.material(index, path)
        } else if let Some((index, path)) = within("/extensions/KHR_lights_punctual/lights/") {
            self.light(index, path)
        } else if let Some((index, path)) = within("/cameras/") {
            self.camera(index, path)
        } else {
            let channel = within("/nodes/").and_then(|(node, path)| Animated::of_node(node, path));
            channel.context(UNSUPPORTED).map(Some)
        }
    }

    fn material(&mut self, index: usize, path: &str) -> Result<Option<Animated>> {
        let value = self.source.document.materials.lookup(index, "material")?;
        let json = MaterialJson { index, value, warnings: self.source.warnings };
        let Some(&material) = self.materials.get(&Some(index)) else { return Ok(None) };
        let found = material_pointer::find(json, &self.scene.materials[material.0], path);
        let material_pointer::Found { name, property, rest, members } =
            found.context(UNSUPPORTED)?;
        let target = BindingTarget::Material(material, property);
        Ok(Some(self.bind(("materials", index, name), target, &rest, members)))
    }

    fn light(&mut self, index: usize, path: &str) -> Result<Option<Animated>> {
        let json = self.source.document.extensions.punctual.lights.lookup(index, "light")?;
        let [intensity, range, cone] = light::properties(json);
        let (name, (set, rest), members) = match path {
            "color" => ("color", intensity, 0..3),
            "intensity" => ("color", intensity, 3..4),
            "range" => ("range", range, 0..1),
            "spot/innerConeAngle" => ("spot", cone, 0..1),
            "spot/outerConeAngle" => ("spot", cone, 1..2),
            _ => bail!(UNSUPPORTED),
        };
        let Some(lights) = self.lights.get(&index).cloned() else { return Ok(None) };
        let target = BindingTarget::Lights(lights, set);
        Ok(Some(self.bind(("lights", index, name.into()), target, &rest, members)))
    }

    fn camera(&mut self, index: usize, path: &str) -> Result<Option<Animated>> {
        self.source.document.cameras.lookup(index, "camera")?;
        let Some(cameras) = self.cameras.get(&index).cloned() else { return Ok(None) };
        let rest = match (path, self.scene.cameras[cameras[0]].lens) {
            ("perspective/yfov", Lens::Perspective { fov }) => fov,
            ("orthographic/ymag", Lens::Orthographic { half_height }) => half_height,
            _ => bail!(UNSUPPORTED),
        };
        let target = BindingTarget::Cameras(cameras, set_lens);
        Ok(Some(self.bind(("cameras", index, path.into()), target, &[rest as f32], 0..1)))
    }

    /// Targets some `members` of a binding's parameters, and adds the binding if it is new.
    fn bind(
        &mut self,
        key: (&'static str, usize, String),
        target: BindingTarget,
        rest: &[f32],
        members: std::ops::Range<usize>,
    ) -> Animated {
        let binding = *self.known.entry(key).or_insert_with(|| {
            let rest = std::array::from_fn(|n| {
                rest.get(n).map_or(0.0, |value| value.clamp(f32::MIN, f32::MAX))
            });
            self.bindings.push(Binding { target, rest });
            self.bindings.len() - 1
        });
        let property = Property::Parameters { first: members.start };
        Animated { target: binding, property, components: members.len() }
    }
}

/// Groups the places in a list by the index that each holds.
fn instances(indices: impl Iterator<Item = Option<usize>>) -> HashMap<usize, Arc<[usize]>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (place, index) in indices.enumerate().filter_map(|(place, index)| Some((place, index?))) {
        groups.entry(index).or_default().push(place);
    }
    groups.into_iter().map(|(index, places)| (index, places.into())).collect()
}

fn set_lens(lens: &mut Lens, [extent, ..]: Parameters) {
    /// How near a field of view may come to 0 and to π, in radians.
    const MIN_ANGLE: f64 = 1e-6;
    match lens {
        Lens::Perspective { fov } => *fov = f64::from(extent).clamp(MIN_ANGLE, PI - MIN_ANGLE),
        Lens::Orthographic { half_height } => {
            *half_height = extent.abs().max(f32::MIN_POSITIVE).into()
        }
    }
}
