//! Builds a model from a file that is nothing but a list of points.

use anyhow::{Result, ensure};
use glam::{DAffine3, DVec3, Vec3};
use rayon::prelude::*;
use triptych_base::memory;
use triptych_scene::{Model, Primitive, Topology, Up};

use crate::{Warnings, appearance, limits, origin, repair};

/// Eastings and northings are at least this large, and heights are smaller.
const MIN_MAP_COORDINATE: f64 = 10_000.0;

/// Points, and for each of them or for none a normal and an sRGB colour from 0 to 1.
pub struct Cloud {
    pub points: Vec<DVec3>,
    pub normals: Vec<Vec3>,
    pub colors: Vec<Vec3>,
}

impl Cloud {
    pub fn finish(self, warnings: &Warnings) -> Result<Model> {
        let Self { points, normals, mut colors } = self;
        let (count, limit) = (points.len(), limits::TRIANGLES);
        ensure!(count as u64 <= limit, "its {count} points pass the limit of {limit}");
        let bytes = (12 + 12 + 16 + crate::points::SCRATCH_PER_POINT) * count as u64;
        let _reservation = memory::reserve(bytes, format_args!("preparing {count} points"))?;
        // A program that has no colours to save writes white or black.
        if [Vec3::ZERO, Vec3::ONE].iter().any(|blank| colors.iter().all(|color| color == blank)) {
            colors.clear();
        }
        let (origin, material) =
            (origin::of(points.iter().copied()), appearance::default_material(!colors.is_empty()));
        let primitive = Primitive {
            topology: Topology::Points,
            triangles: (0..count as u32).map(|point| [point; 3]).collect(),
            positions: points.into_par_iter().map(|point| (point - origin).as_vec3()).collect(),
            normals,
            colors: colors.into_par_iter().map(appearance::to_linear).collect(),
            ..Primitive::default()
        };
        let is_map = origin.abs().cmpgt(DVec3::splat(MIN_MAP_COORDINATE))
            == glam::BVec3::new(true, true, false);
        let mut model = Model { up: if is_map { Up::Z } else { Up::Y }, ..Model::empty() };
        if let Some(primitive) = repair::finish(primitive, None, "the cloud", warnings) {
            model.place(primitive, material, &[DAffine3::from_translation(origin)]);
        }
        Ok(model)
    }
}
