//! The invariants of this crate's types, as assertions.

use std::f64::consts::PI;

use glam::Vec3;

use crate::{Lens, Material, Model, Primitive, Texture, Topology};

impl Model {
    /// Panics if an invariant is broken. The importers' tests and the fuzzer call this.
    pub fn assert_invariants(&self) {
        self.primitives.iter().for_each(|primitive| check_primitive(self, primitive));
        self.materials.iter().for_each(|material| check_material(self, material));
        self.textures.iter().for_each(|texture| check_texture(texture));
        assert!(self.meshes.iter().all(|mesh| !mesh.primitives.is_empty()));
        assert!(self.bounds.centre().is_finite() && self.bounds.radius().is_finite());
        for instance in self.instances() {
            let transform = instance.placement.transform;
            assert!(transform.is_finite() && transform.inverse().is_finite());
            // An instance that a pose hides is parked at a corner of the bounds.
            let is_hidden =
                instance.placement.anchor.is_some() && transform.translation == self.bounds.min;
            for position in instance.primitive.bounded_positions().filter(|_| !is_hidden) {
                let point = transform.transform_point3(position);
                assert_eq!(point.clamp(self.bounds.min, self.bounds.max), point);
            }
        }
        for light in &self.lights {
            assert!(light.direction.is_normalized() && light.position.is_finite());
            assert!(light.intensity.is_finite() && light.range.is_none_or(|range| range > 0.0));
        }
        for camera in &self.cameras {
            assert!(
                camera.eye.is_finite()
                    && camera.forward.is_normalized()
                    && camera.up.is_normalized()
            );
            assert!(camera.forward.dot(camera.up).abs() < 1e-9);
            assert!(match camera.lens {
                Lens::Perspective { fov } => 0.0 < fov && fov < PI,
                Lens::Orthographic { half_height } => half_height > 0.0,
            });
        }
    }
}

fn check_primitive(model: &Model, primitive: &Primitive) {
    let Primitive { material, triangles, positions, normals, tangents, uvs, colors, .. } =
        primitive;
    assert!(!triangles.is_empty());
    assert_eq!(primitive.gaussians.is_some(), primitive.topology == Topology::Splats);
    if let Some(gaussians) = &primitive.gaussians {
        assert_eq!(
            [gaussians.splats.len(), gaussians.harmonics.len()],
            [1, gaussians.coefficients()].map(|each| each * positions.len())
        );
        assert!(
            bytemuck::cast_slice::<_, f32>(&gaussians.splats).iter().all(|value| value.is_finite())
        );
        assert!(gaussians.harmonics.iter().all(|value| value.is_finite()));
    }
    assert!(triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < positions.len()));
    let lengths = [normals.len(), tangents.len(), uvs[0].len(), uvs[1].len(), colors.len()];
    assert!(lengths.iter().all(|&length| length == 0 || length == positions.len()));
    assert!(positions.iter().all(|position| position.is_finite()));
    assert!(normals.iter().all(|&normal| normal == Vec3::ZERO || normal.is_normalized()));
    assert!(
        tangents.iter().all(|tangent| tangent.truncate().is_normalized() && tangent.w.abs() == 1.0)
    );
    assert!(uvs.iter().flatten().all(|uv| uv.is_finite()));
    assert!(colors.iter().all(|color| color.is_finite()));
    let is_mapped = model.materials[material.0].normal_map.is_some();
    assert!(!is_mapped || !tangents.is_empty() || primitive.topology != Topology::Triangles);
}

fn check_material(model: &Model, material: &Material) {
    let factors = [
        material.metallic,
        material.roughness,
        material.normal_scale,
        material.occlusion_strength,
        material.alpha_cutoff(),
    ];
    assert!(material.base_color.is_finite() && material.emissive.is_finite());
    assert!(factors.iter().all(|factor| factor.is_finite()));
    let maps = [
        material.base_color_map,
        material.metallic_roughness_map,
        material.normal_map,
        material.occlusion_map,
        material.emissive_map,
    ];
    assert!(
        maps.iter().flatten().all(|map| map.texture.0 < model.textures.len() && map.uv_set < 2)
    );
}

fn check_texture(texture @ Texture { width, height, .. }: &Texture) {
    let levels = Vec::from_iter(texture.levels());
    assert_eq!(levels.len() as u32, width.max(height).ilog2() + 1);
    for (n, level) in levels.iter().enumerate() {
        assert_eq!(level.len() as u32, (width >> n).max(1) * (height >> n).max(1));
    }
}
