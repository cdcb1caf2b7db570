//! The meshes that the scene's nodes instance. Each is built once, however many nodes use it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use triptych_base::memory::{self, Reservation};
use triptych_scene::rig::Anchor;
use triptych_scene::{Mesh, MeshIndex, Model, Placement, PrimitiveIndex};

use super::Source;
use super::instancing::Instances;
use super::material::Materials;
use super::nodes::PlacedNode;
use super::primitive::PrimitivePlan;
use crate::{limits, origin};

pub(super) struct Meshes<'a> {
    /// The primitives of each mesh in use, by the mesh's index in the file.
    plans: BTreeMap<usize, Vec<PrimitivePlan<'a>>>,
    placement_count: usize,
    placement_bytes: u64,
}

impl<'a> Meshes<'a> {
    pub fn plan(
        source: &'a Source,
        nodes: &[PlacedNode],
        materials: &mut Materials,
    ) -> Result<Self> {
        let (mut meshes, mut instance_count) = (BTreeMap::new(), 0);
        let (mut placement_count, mut placement_bytes) = (0, 0);
        let has_rig = super::rig::is_needed(source.document);
        for node in nodes {
            let Some(index) = node.mesh() else { continue };
            let mesh =
                source.document.meshes.lookup(index, "mesh").with_context(|| node.label())?;
            let count = instances(source, node)?.count;
            instance_count += count as u64 * mesh.primitives.len() as u64;
            placement_count += if mesh.primitives.is_empty() { 0 } else { count };
            // Each instance's translation, rotation and scale are first read into arrays.
            let name = node.json.name.as_deref().unwrap_or_default();
            placement_bytes += count as u64 * (Placement::bytes(name, has_rig) + 44);
            if meshes.contains_key(&index) {
                continue;
            }
            if mesh.primitives.is_empty() {
                source.warnings.add(format!("mesh {index} is left out: it has no primitives"));
            }
            let mut plans = Vec::new();
            for (number, json) in mesh.primitives.iter().enumerate() {
                let location = format!("mesh {index}, primitive {number}");
                plans.extend(
                    PrimitivePlan::new(source, json, location.clone(), materials)
                        .context(location)?,
                );
            }
            meshes.insert(index, plans);
        }
        let total: u64 = meshes.values().flatten().map(|plan| plan.triangle_count() as u64).sum();
        let limit = limits::TRIANGLES;
        ensure!(total <= limit, "the meshes have {total} triangles, over the limit of {limit}");
        let limit = limits::INSTANCES;
        ensure!(
            instance_count <= limit,
            "the nodes place {instance_count} instances, over the limit of {limit}"
        );
        let total: u64 = meshes.values().flatten().map(PrimitivePlan::deforming_elements).sum();
        let limit = limits::DEFORMING_ELEMENTS;
        ensure!(
            total <= limit,
            "morphs and skins have {total} elements, over the limit of {limit}"
        );
        Ok(Self { plans: meshes, placement_count, placement_bytes })
    }

    /// Reserves the memory that [`Self::build`] needs.
    pub fn reserve(&self) -> Result<Reservation> {
        let plans = || self.plans.values().flatten();
        let mut scratch: Vec<_> = plans().map(PrimitivePlan::scratch_bytes).collect();
        scratch.sort_unstable();
        let scratch: u64 = scratch.iter().rev().take(rayon::current_num_threads()).sum();
        let bytes = plans().map(PrimitivePlan::bytes).sum::<u64>() + scratch + self.placement_bytes;
        let (triangles, placed) =
            (plans().map(PrimitivePlan::triangle_count).sum::<usize>(), self.placement_count);
        Ok(memory::reserve(
            bytes,
            format_args!("reading {triangles} triangles and {placed} placed meshes"),
        )?)
    }

    /// Reads the geometry into a model that has only its primitives, meshes and placements.
    pub fn build(&self, source: &Source, nodes: &[PlacedNode]) -> Result<Model> {
        let plans: Vec<_> = self.plans.values().flatten().collect();
        // Collect every result, so that the error is the file's first, whichever thread is faster.
        let build =
            |plan: &&PrimitivePlan| plan.build(source).with_context(|| plan.location.clone());
        let mut built = plans.par_iter().map(build).collect::<Vec<_>>().into_iter();

        let mut scene =
            Model { placements: Vec::with_capacity(self.placement_count), ..Model::empty() };
        let mut mesh_indices = BTreeMap::new();
        for (&index, plans) in &self.plans {
            let first = scene.primitives.len();
            for primitive in built.by_ref().take(plans.len()) {
                scene.primitives.extend(primitive?);
            }
            let primitives: Vec<_> = (first..scene.primitives.len()).map(PrimitiveIndex).collect();
            if !primitives.is_empty() {
                mesh_indices.insert(index, MeshIndex(scene.meshes.len()));
                let name =
                    source.document.meshes.lookup(index, "mesh")?.name.clone().unwrap_or_default();
                scene.meshes.push(Mesh { name, primitives });
            }
        }
        let has_rig = super::rig::is_needed(source.document);
        for node in nodes {
            let Some(&mesh) = node.mesh().and_then(|mesh| mesh_indices.get(&mesh)) else {
                continue;
            };
            for instance_transform in instances(source, node)?.transforms() {
                let transform = node.transform * instance_transform;
                let anchor = has_rig.then(|| {
                    Anchor {
                        node: node.index,
                        offset: instance_transform,
                        skin: None,
                        shift: Default::default(),
                    }
                    .into()
                });
                scene.placements.push(Placement {
                    name: node.name_or(None),
                    mesh,
                    transform,
                    anchor,
                });
            }
        }
        origin::recentre(&mut scene);
        Ok(scene)
    }
}

fn instances<'a>(source: &'a Source, node: &PlacedNode) -> Result<Instances<'a>> {
    Instances::open(source, node.json.extensions.instancing.as_ref())
        .with_context(|| format!("{}: EXT_mesh_gpu_instancing", node.label()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::tests::GltfBuilder;

    #[test]
    fn instances_share_their_mesh_and_an_unused_one_is_never_read() {
        let mut model = GltfBuilder::triangle();
        model.push("meshes", json!({"primitives": [{"attributes": {"POSITION": 99}}]}));
        model.roots(json!([{"mesh": 0, "name": "a"}, {"mesh": 0, "name": "b"}]));
        let scene = model.scene();
        assert_eq!((scene.meshes.len(), scene.primitives.len(), scene.triangle_count()), (1, 1, 2));
        assert_eq!(scene.placements[1].name, "b");
    }

    #[test]
    fn one_accessor_cannot_be_multiplied_past_the_triangle_limit() {
        let mut model = GltfBuilder::triangle();
        model.json["accessors"][0] =
            json!({"componentType": 5126, "type": "VEC3", "count": 900_000});
        model.json["meshes"][0]["primitives"] = json!(vec![model.primitive().clone(); 1000]);
        model.assert_refused("300000000 triangles, over the limit");
    }
}
