//! A primitive's morph targets, joints and weights.

use ::gltf::json::mesh::{self, Semantic};
use anyhow::{Context, Result, ensure};
use glam::Vec3;
use triptych_scene::{Deformer, Influences, MorphTarget, Primitive};

use super::Source;
use super::accessor::Accessor;

/// A primitive's morph and skin accessors, validated but not yet read.
pub(super) struct Deformation<'a> {
    /// The position, normal and tangent deltas of each morph target.
    targets: Vec<[Option<Accessor<'a>>; 3]>,
    /// The `JOINTS_n` and `WEIGHTS_n` accessors of each set.
    sets: Vec<[Accessor<'a>; 2]>,
}

impl<'a> Deformation<'a> {
    /// Validates a primitive's morph and skin accessors, or returns `None` if it has none.
    /// `has_attribute` says whether the primitive takes its positions, normals and tangents from
    /// the file, and `open` opens one of its attributes.
    pub fn plan(
        source: &'a Source,
        json: &mesh::Primitive,
        vertices: usize,
        has_attribute: [bool; 3],
        open: impl Fn(Semantic) -> Result<Option<Accessor<'a>>>,
    ) -> Result<Option<Self>> {
        let mut targets = Vec::new();
        for (number, target) in json.targets.iter().flatten().enumerate() {
            let indices = [target.positions, target.normals, target.tangents];
            let [positions, normals, tangents] = std::array::from_fn(|attribute| {
                let Some(index) = indices[attribute].filter(|_| has_attribute[attribute]) else {
                    return Ok(None);
                };
                let accessor = Accessor::open(source, index, 3..=4)?;
                let count = accessor.count;
                ensure!(
                    count >= vertices,
                    "accessor {index} has {count} elements for {vertices} vertices"
                );
                Ok(Some(accessor))
            })
            .map(|opened| opened.with_context(|| format!("morph target {number}")));
            targets.push([positions?, normals?, tangents?]);
        }
        let mut sets = Vec::new();
        for set in 0.. {
            let both = open(Semantic::Joints(set))?.zip(open(Semantic::Weights(set))?);
            let Some(both) = both else { break };
            sets.push(both.into());
        }
        Ok((!targets.is_empty() || !sets.is_empty()).then_some(Self { targets, sets }))
    }

    /// The number of morph delta, joint and weight elements that are read for each vertex.
    pub fn width(&self) -> usize {
        self.targets.iter().flatten().flatten().count() + 2 * self.sets.len()
    }

    /// Reads the morph targets and skin weights of `primitive`. `used` lists its vertices by their
    /// indices in the file, and `primitive.origins` indexes that list.
    pub fn read(&self, used: &[u32], primitive: &Primitive) -> Deformer {
        let origins = || primitive.origins.iter().map(|&origin| origin as usize);
        let deltas = |accessor: &Accessor| {
            let all: Vec<Vec3> = accessor.floats::<3, _>(used);
            let deltas = (0..).zip(origins().map(|origin| all[origin]));
            deltas.filter(|(_, delta)| delta.is_finite() && *delta != Vec3::ZERO).collect()
        };
        let target = |accessors: &[Option<Accessor>; 3]| {
            MorphTarget(
                accessors
                    .each_ref()
                    .map(|accessor| accessor.as_ref().map_or_else(Vec::new, deltas)),
            )
        };
        let set = |accessors: &[Accessor; 2]| {
            let [joints, weights] =
                accessors.each_ref().map(|accessor| accessor.floats::<4, [f32; 4]>(used));
            origins().map(|origin| influences(joints[origin], weights[origin])).collect()
        };
        let mut deformer =
            Deformer::of(&primitive.positions, &primitive.normals, &primitive.tangents);
        deformer.targets = self.targets.iter().map(target).collect();
        deformer.influences = self.sets.iter().map(set).collect();
        deformer
    }
}

/// Pairs joints with weights. A joint with no weight becomes 0: exporters leave any index there.
fn influences(joints: [f32; 4], weights: [f32; 4]) -> Influences {
    std::array::from_fn(|i| match weights[i].is_normal() && weights[i] > 0.0 {
        true => (joints[i] as u32, weights[i]),
        false => (0, 0.0),
    })
}
