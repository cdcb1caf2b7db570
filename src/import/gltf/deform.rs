//! A primitive's morph targets, joints and weights.

use ::gltf::json::mesh::{self, Semantic};
use anyhow::{Context, Result, ensure};
use glam::Vec3;

use super::Source;
use super::accessor::Accessor;
use crate::scene::Primitive;
use crate::scene::rig::{Deformer, Influences, Target};

/// Accessors that are checked, but not yet read.
pub(super) struct Deformation<'a> {
    /// For each target: positions, normals and tangents.
    targets: Vec<[Option<Accessor<'a>>; 3]>,
    /// For each set: joints and weights.
    sets: Vec<[Accessor<'a>; 2]>,
}

impl<'a> Deformation<'a> {
    /// `has` says which of a target's attributes the primitive takes from the file, and `open`
    /// opens one of the primitive's own.
    pub fn plan(
        source: &'a Source,
        json: &mesh::Primitive,
        vertices: usize,
        has: [bool; 3],
        open: impl Fn(Semantic) -> Result<Option<Accessor<'a>>>,
    ) -> Result<Option<Self>> {
        let mut targets = Vec::new();
        for (number, target) in json.targets.iter().flatten().enumerate() {
            let indices = [target.positions, target.normals, target.tangents];
            let [positions, normals, tangents] = std::array::from_fn(|which| {
                let Some(index) = indices[which].filter(|_| has[which]) else { return Ok(None) };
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

    /// How many elements it reads for each vertex.
    pub fn width(&self) -> usize {
        self.targets.iter().flatten().flatten().count() + 2 * self.sets.len()
    }

    /// `used` are the file's vertices, and the primitive's origins count among those.
    pub fn read(&self, used: &[u32], primitive: &Primitive) -> Deformer {
        let origins = || primitive.origins.iter().map(|&origin| origin as usize);
        let changes = |accessor: &Accessor| {
            let all: Vec<Vec3> = accessor.floats::<3, _>(used);
            let changes = (0..).zip(origins().map(|origin| all[origin]));
            changes.filter(|(_, by)| by.is_finite() && *by != Vec3::ZERO).collect()
        };
        let target = |accessors: &[Option<Accessor>; 3]| {
            Target(accessors.each_ref().map(|it| it.as_ref().map_or_else(Vec::new, changes)))
        };
        let set = |accessors: &[Accessor; 2]| {
            let [joints, weights] = accessors.each_ref().map(|it| it.floats::<4, [f32; 4]>(used));
            origins().map(|origin| influences(joints[origin], weights[origin])).collect()
        };
        let mut deformer = Deformer::of(primitive);
        deformer.targets = self.targets.iter().map(target).collect();
        deformer.influences = self.sets.iter().map(set).collect();
        deformer
    }
}

/// Exporters leave any number at all for a joint that has no weight.
fn influences(joints: [f32; 4], weights: [f32; 4]) -> Influences {
    std::array::from_fn(|at| match weights[at].is_normal() && weights[at] > 0.0 {
        true => (joints[at] as u32, weights[at]),
        false => (0, 0.0),
    })
}
