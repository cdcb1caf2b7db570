//! What a scene holds, for a program to list.

use std::collections::HashSet;

use triptych_scene::{Lens, Model, Topology};

use super::{MaterialId, ObjectId, Scene};

/// One of the cameras that came with a scene's models.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CameraInfo {
    /// The name by which [`Camera::from_file`](crate::Camera::from_file) selects the camera.
    pub name: String,
    /// Whether the camera's projection is orthographic, and not perspective.
    pub is_orthographic: bool,
}

/// One of the animations that came with a scene's models.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnimationInfo {
    /// The name by which [`Scene::pose`] selects the animation.
    pub name: String,
    /// The time of the animation's last keyframe, in seconds.
    pub seconds: f64,
}

/// An instance: one placement of one primitive, which is a part of a mesh that has one material.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct InstanceInfo<'a> {
    /// The object that the instance is a part of.
    pub object: ObjectId,
    /// The name of the model's node that places the mesh.
    pub node: &'a str,
    /// The name of the mesh.
    pub mesh: &'a str,
    /// The primitive's index within its mesh.
    pub primitive: usize,
    /// The material that the instance is drawn with.
    pub material: MaterialId,
    /// The number of triangles in the primitive, which is 0 for one of points, lines or splats.
    pub triangles: usize,
}

/// The amount of geometry in a scene.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// The number of triangles in all visible instances.
    pub triangles: u64,
    /// The number of line segments in all visible instances.
    pub lines: u64,
    /// The number of points in all visible instances.
    pub points: u64,
    /// The number of Gaussian splats in all visible instances.
    pub splats: u64,
    /// The number of triangles in memory, where a mesh counts once however often it is instanced.
    pub stored_triangles: u64,
    /// The number of primitives in memory, each counted once however often it is instanced.
    pub stored_primitives: usize,
}

impl Scene {
    /// The name of the first object's model, which is that of its file without the extension. It is
    /// empty for an empty scene.
    pub fn name(&self) -> &str {
        self.objects.first().map_or("", |object| &object.model.name)
    }

    /// The minimum and maximum corners of the world-space AABB of the visible objects, in their
    /// present poses. With nothing to bound, it is the cube from -1 to 1.
    pub fn bounds(&self) -> [[f64; 3]; 2] {
        let bounds = self.flat().bounds();
        [bounds.min.into(), bounds.max.into()]
    }

    /// The cameras of every object's model. [`Camera::resolve`](crate::Camera::resolve) gives the
    /// position and the matrices of one.
    pub fn cameras(&self) -> Vec<CameraInfo> {
        let cameras = self.flat().cameras().map(|camera| CameraInfo {
            name: camera.name,
            is_orthographic: matches!(camera.lens, Lens::Orthographic { .. }),
        });
        cameras.collect()
    }

    /// The animations of the scene's models.
    pub fn animations(&self) -> Vec<AnimationInfo> {
        let animations = self.models().flat_map(Model::animations);
        animations
            .map(|animation| AnimationInfo {
                name: animation.name.clone(),
                seconds: animation.duration(),
            })
            .collect()
    }

    /// The names of the material variants (`KHR_materials_variants`) of the scene's models.
    /// [`LoadOptions::variant`](crate::LoadOptions::variant) selects one.
    pub fn variants(&self) -> Vec<&str> {
        self.models().flat_map(|model| &model.variants).map(String::as_str).collect()
    }

    /// The warnings about what was left out or repaired while the scene's models were loaded. Each
    /// starts with its file, and has also gone to [`log`].
    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.models().flat_map(|model| {
            model.warnings.iter().map(|warning| format!("{}: {warning}", model.label()))
        });
        warnings.collect()
    }

    /// Every instance, those of hidden objects too. An instance's position in this list is its
    /// value in [`Aov::Instance`](crate::Aov::Instance).
    pub fn instances(&self) -> impl Iterator<Item = InstanceInfo<'_>> {
        let placements = self.objects.iter().flat_map(|object| {
            object.model.placements.iter().map(move |placement| (object, placement))
        });
        placements.flat_map(|(object, placement)| {
            let mesh = &object.model.meshes[placement.mesh.0];
            let primitives = mesh.primitives.iter().map(|index| &object.model.primitives[index.0]);
            let numbered =
                primitives.filter(|primitive| primitive.has_instance_number()).enumerate();
            numbered.map(|(index, primitive)| InstanceInfo {
                object: object.id,
                node: &placement.name,
                mesh: &mesh.name,
                primitive: index,
                material: object.materials[primitive.material.0],
                triangles: if primitive.topology == Topology::Triangles {
                    primitive.file_triangle_count()
                } else {
                    0
                },
            })
        })
    }

    /// Counts the scene's triangles and primitives.
    pub fn statistics(&self) -> Statistics {
        let stored = || self.flat().models().iter().flat_map(|model| &model.primitives);
        let visible = self.objects.iter().filter(|object| object.is_visible);
        let count = |topology| visible.clone().map(|object| object.model.count(topology)).sum();
        Statistics {
            triangles: count(Topology::Triangles),
            lines: count(Topology::Lines),
            points: count(Topology::Points),
            splats: count(Topology::Splats),
            stored_triangles: stored()
                .map(|primitive| primitive.count(Topology::Triangles) as u64)
                .sum(),
            stored_primitives: stored().filter(|primitive| primitive.has_instance_number()).count(),
        }
    }

    /// Each model of the scene once, however many objects and poses it has.
    fn models(&self) -> impl Iterator<Item = &Model> {
        let mut seen = HashSet::new();
        self.objects.iter().map(|object| &*object.model).filter(move |model| seen.insert(model.id))
    }
}
