//! Meshes that nodes instance. Each is built from polygons over a list of points of its own.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use glam::DVec3;
use triptych_base::memory;
use triptych_scene::{Material, MaterialIndex, Mesh, MeshIndex, Model, PrimitiveIndex};

use super::deformation::Deformation;
use crate::polygons::{Corner, Polygons};
use crate::{Warnings, limits};

pub struct MeshBuilder {
    name: String,
    polygons: Polygons,
    /// The model's materials that the polygons use, in order of first use.
    materials: Vec<MaterialIndex>,
    /// Each material's place in `materials`.
    slots: HashMap<MaterialIndex, usize>,
    current: Option<MaterialIndex>,
}

/// A mesh of the model, whose positions are measured from `origin`.
#[derive(Clone, Copy)]
pub struct StoredMesh {
    pub index: MeshIndex,
    pub origin: DVec3,
}

/// The meshes so far, and their totals that have limits.
pub struct Meshes {
    /// A model with nothing but its meshes and their primitives.
    pub model: Model,
    triangles: u64,
    points: u64,
    deforming_elements: u64,
}

impl MeshBuilder {
    pub fn new(name: &str, points: Vec<DVec3>) -> Self {
        let mut polygons = Polygons::default();
        polygons.points = points;
        let (materials, slots) = Default::default();
        Self { name: name.to_owned(), polygons, materials, slots, current: None }
    }

    /// A corner at a point, with no attributes yet.
    pub fn corner(&self, point: u32) -> Result<Corner> {
        let count = self.polygons.points.len();
        ensure!(
            (point as usize) < count,
            "vertex index {point} is out of range: there are {count} vertices"
        );
        Ok(Corner::at(point))
    }

    pub fn point(&self, corner: &Corner) -> DVec3 {
        self.polygons.points[corner.point as usize]
    }

    /// Adds every point of a mesh that has no polygons.
    pub fn add_all_points(&mut self, material: MaterialIndex) -> Result<()> {
        (0..self.polygons.points.len() as u32)
            .try_for_each(|point| self.add(material, &mut [Corner::at(point)]))
    }

    /// Adds a polygon. One with fewer than three corners is a point or a line.
    pub fn add(&mut self, material: MaterialIndex, corners: &mut [Corner]) -> Result<()> {
        if self.current.replace(material) != Some(material) {
            let slot = *self.slots.entry(material).or_insert_with(|| {
                self.materials.push(material);
                self.materials.len() - 1
            });
            self.polygons.select(&self.name, MaterialIndex(slot));
        }
        self.polygons.add(corners)
    }
}

impl Meshes {
    pub fn new() -> Self {
        Self { model: Model::empty(), triangles: 0, points: 0, deforming_elements: 0 }
    }

    /// Finishes a mesh, and adds it unless it is empty. `materials` are the model's.
    pub fn add(
        &mut self,
        mesh: MeshBuilder,
        deformation: Option<&Deformation>,
        materials: &[Material],
        warnings: &Warnings,
    ) -> Result<Option<StoredMesh>> {
        let MeshBuilder { name, mut polygons, materials: used, .. } = mesh;
        self.points += polygons.points.len() as u64;
        let limit = 3 * limits::TRIANGLES;
        ensure!(self.points <= limit, "the vertices pass the limit of {limit}");
        polygons.keeps_origins = deformation.is_some();
        // Vertex colours are kept until it is known whether a colour map can be read.
        let own =
            |index: &MaterialIndex| Material { base_color_map: None, ..materials[index.0].clone() };
        let own_materials = used.iter().map(own).collect();
        let Model { mut primitives, placements, .. } = polygons.finish(own_materials, warnings)?;
        let Some(placement) = placements.first() else { return Ok(None) };

        self.triangles += primitives.iter().map(|part| part.triangles.len() as u64).sum::<u64>();
        let limit = limits::TRIANGLES;
        ensure!(self.triangles <= limit, "the triangles pass the limit of {limit}");
        if let Some(deformation) = deformation {
            deformation.attach(&mut primitives, &mut self.deforming_elements)?;
        }
        let first = self.model.primitives.len();
        for mut primitive in primitives {
            primitive.material = used[primitive.material.0];
            memory::push(&mut self.model.primitives, primitive, "primitives")?;
        }
        let primitives = (first..self.model.primitives.len()).map(PrimitiveIndex).collect();
        let index = MeshIndex(self.model.meshes.len());
        memory::push(&mut self.model.meshes, Mesh { name, primitives }, "meshes")?;
        Ok(Some(StoredMesh { index, origin: placement.transform.translation }))
    }
}
