//! The top-level acceleration structure (TLAS): a scene's BLASes, each placed any number of times.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DMat3, Mat3A, Vec3A};
use rayon::prelude::*;
use triptych_base::memory::OutOfMemory;
use triptych_scene::shared::Instance;
use triptych_scene::{
    FlatScene, InstanceChanges, MemoryFootprint, Model, Placement, PrimitiveIndex, Revision,
    Snapshot,
};

use super::blas::Blas;
use super::build::{Item, Tree, build};
use super::node::{Aabb, Child};

/// The build's items and tree, and the leaves.
const FOOTPRINT: MemoryFootprint =
    MemoryFootprint { primitive: 800, triangle: 130, vertex: 0, instance: 350 };
/// A refitted tree is built again once its nodes' area has grown by this factor.
const MAX_AREA_GROWTH: f32 = 2.0;

pub struct Tlas {
    pub(super) tree: Tree,
    /// The placed BLASes, in the order of the scene's instances.
    pub(super) placed: Vec<PlacedBlas>,
    blases: HashMap<BlasKey, Arc<Blas>>,
    area_when_built: f32,
    snapshot: Snapshot,
}

/// A BLAS's model, its pose if it deforms, and its primitives.
type BlasKey = (Revision, Option<Revision>, Vec<PrimitiveIndex>);

pub(super) struct PlacedBlas {
    pub blas: Arc<Blas>,
    /// The scene's instance of the BLAS's first primitive. Those of the others follow it.
    pub first_instance: u32,
    pub origin: Vec3A,
    /// The matrix from offsets in scene space to the BLAS's space.
    pub inverse: Mat3A,
    bounds: Aabb,
}

impl Default for Tlas {
    fn default() -> Self {
        let (placed, blases, area_when_built, snapshot) = Default::default();
        Self { tree: build(&mut [], 1, |_| Child::END), placed, blases, area_when_built, snapshot }
    }
}

impl Tlas {
    /// Brings the structure up to date with a scene, whose instance table is `instances`. It keeps
    /// every BLAS that it can, and a move only refits the top level.
    pub fn sync(&mut self, scene: &FlatScene, instances: &[Instance]) -> Result<(), OutOfMemory> {
        if self.snapshot.is_current(scene) {
            return Ok(());
        }
        let changes = self.snapshot.advance(scene);
        let reservation = scene.reserve(&changes, FOOTPRINT, "building the BVH of");
        let _reservation = reservation.inspect_err(|_| *self = Self::default())?;
        if let InstanceChanges::Moved(objects) = &changes.instances {
            for range in objects.iter().map(|&object| &scene.layouts()[object].instances) {
                let [start, end] = [range.start, range.end].map(|instance| {
                    self.placed.partition_point(|placed| placed.first_instance < instance as u32)
                });
                for placed in &mut self.placed[start..end] {
                    *placed =
                        PlacedBlas::new(placed.blas.clone(), placed.first_instance, instances);
                }
            }
            if objects.is_empty() || self.refit() <= MAX_AREA_GROWTH * self.area_when_built {
                return Ok(());
            }
        } else {
            self.place(scene, instances);
        }
        let item = |(index, placed): (u32, &PlacedBlas)| Item::new(placed.bounds, [index, 0]);
        let mut items = Vec::from_iter((0..).zip(&self.placed).map(item));
        self.tree = build(&mut items, 1, |leaf| Child::instance(leaf[0].ids()[0] as usize));
        self.area_when_built = self.refit();
        Ok(())
    }

    /// Builds the BLASes that are missing, and places them all.
    fn place(&mut self, scene: &FlatScene, instances: &[Instance]) {
        let keys = Vec::from_iter(scene.models().iter().map(|model| keys_of(model)));
        let (mut known, mut missing) = (std::mem::take(&mut self.blases), HashMap::new());
        for (model, keys) in scene.models().iter().zip(&keys) {
            for key in keys {
                match known.remove(key) {
                    Some(blas) => _ = self.blases.insert(key.clone(), blas),
                    None if self.blases.contains_key(key) => {}
                    None => _ = missing.insert(key, &**model),
                }
            }
        }
        self.placed.clear();
        drop(known);
        let build = |(key, model): (&BlasKey, _)| (key.clone(), Blas::new(model, &key.2).into());
        self.blases.par_extend(missing.into_par_iter().map(build));

        let of_model = |keys: &Vec<BlasKey>| {
            Vec::from_iter(keys.iter().map(|key| (&self.blases[key], key.2.len())))
        };
        let by_model = Vec::from_iter(keys.iter().map(of_model));
        for layout in scene.layouts().iter().filter(|layout| !layout.instances.is_empty()) {
            let mut first = layout.instances.start;
            for &(blas, primitives) in &by_model[layout.model] {
                // Points, lines and splats leave a BLAS empty.
                self.placed.extend(
                    (!blas.blocks.is_empty())
                        .then(|| PlacedBlas::new(blas.clone(), first as u32, instances)),
                );
                first += primitives;
            }
        }
    }

    /// Sets every node's boxes from the instances', and returns the sum of the nodes' areas.
    fn refit(&mut self) -> f32 {
        let (nodes, mut area) = (&mut self.tree.nodes, 0.0);
        for index in (0..nodes.len()).rev() {
            for (slot, child) in nodes[index].children.map(Child).into_iter().enumerate() {
                let bounds = match child {
                    Child::END => continue,
                    _ if child.is_node() => nodes[child.index()].bounds(),
                    _ => self.placed[child.index()].bounds,
                };
                nodes[index].set_box(slot, bounds);
            }
            area += nodes[index].bounds().half_area();
        }
        area
    }
}

/// The BLASes that a model places, in the order of its instances.
///
/// Neighbouring placements with one transform share a BLAS, unless their meshes are placed elsewhere
/// too. Exporters split a building by material, and rays would have to enter all of those parts.
fn keys_of(model: &Model) -> Vec<BlasKey> {
    let mut uses = vec![0_u32; model.meshes.len()];
    model.placements.iter().for_each(|placement| uses[placement.mesh.0] += 1);
    let is_fixed =
        |placement: &Placement| placement.anchor.is_none() && uses[placement.mesh.0] == 1;
    let groups =
        model.placements.chunk_by(|a, b| is_fixed(a) && is_fixed(b) && a.transform == b.transform);
    let key = |group: &[Placement]| {
        let meshes = group.iter().map(|placement| &model.meshes[placement.mesh.0]);
        let primitives = Vec::from_iter(meshes.flat_map(|mesh| mesh.primitives.iter().copied()));
        let deforms = primitives.iter().any(|index| model.primitives[index.0].deformer.is_some());
        (model.id, deforms.then_some(model.shape), primitives)
    };
    groups.map(key).collect()
}

impl PlacedBlas {
    fn new(blas: Arc<Blas>, first_instance: u32, instances: &[Instance]) -> Self {
        let rows = instances[first_instance as usize].rows.map(|row| row.as_dvec4());
        let origin = glam::DVec3::from(rows.map(|row| row.w));
        let basis = DMat3::from_cols_array_2d(&rows.map(|row| row.truncate().into())).transpose()
            / f64::from(blas.scale);
        let [min, max] = [blas.tree.bounds.min, blas.tree.bounds.max].map(|v| v.as_dvec3());
        let centre = basis * ((min + max) / 2.0) + origin;
        // The box has room for the rounding of a ray that is taken to the BLAS's space.
        let rounding = (basis.abs() * min.abs().max(max.abs()) + origin.abs()) / f64::from(1 << 21);
        let extent = basis.abs() * ((max - min) / 2.0) + rounding;
        // An animation hides a mesh by scaling it to nothing. No ray hits it, as all become NaN.
        let inverse = basis.try_inverse().unwrap_or(DMat3::NAN);
        Self {
            blas,
            first_instance,
            origin: origin.as_vec3a(),
            inverse: inverse.as_mat3().into(),
            bounds: Aabb { min: (centre - extent).as_vec3a(), max: (centre + extent).as_vec3a() },
        }
    }
}
