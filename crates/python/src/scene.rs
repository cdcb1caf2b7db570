//! The scene, and its edits.

use std::collections::HashSet;
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use triptych::{Light, LightKind, Material, Motion, Sequence};

use crate::camera::{CameraFields, Matrix, transposed};
use crate::errors::OrRaise;
use crate::jobs;
use crate::material::{Factors, Texture, textures_of};
use crate::model::Model;

/// A render holds its own reference to the scene, which an edit by another thread then copies.
#[pyclass(module = "triptych._native")]
#[derive(Clone, Default)]
pub struct Scene(pub Arc<triptych::Scene>);

#[pyclass(frozen, module = "triptych._native")]
pub struct ObjectId(triptych::ObjectId);

#[pyclass(frozen, module = "triptych._native")]
pub struct LightId(triptych::LightId);

/// The attributes of Python's `Light`. Its angles are in degrees.
#[derive(FromPyObject)]
struct LightFields {
    kind: String,
    position: [f64; 3],
    direction: [f32; 3],
    intensity: [f32; 3],
    range: Option<f32>,
    angles: [f32; 2],
}

#[pymethods]
impl Scene {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn copy(&self) -> Self {
        self.clone()
    }

    fn add(&mut self, model: &Model, keeps_lights: bool) -> PyResult<ObjectId> {
        let scene = self.edit();
        let lights =
            |scene: &triptych::Scene| HashSet::<_>::from_iter(scene.lights().map(|(id, _)| id));
        let before = (!keeps_lights).then(|| lights(scene));
        let object = scene.add(&model.model);
        if let Some(before) = before {
            lights(scene)
                .difference(&before)
                .try_for_each(|&id| scene.remove_light(id))
                .or_raise()?;
        }
        Ok(ObjectId(object))
    }

    fn remove(&mut self, object: &ObjectId) -> PyResult<()> {
        self.edit().remove(object.0).or_raise()
    }

    fn set_pose(&mut self, py: Python, object: &ObjectId, rows: Matrix) -> PyResult<()> {
        jobs::run_briefly(py, || self.edit().set_transform(object.0, transposed(rows)))
    }

    fn set_visible(&mut self, object: &ObjectId, is_visible: bool) -> PyResult<()> {
        self.edit().set_visible(object.0, is_visible).or_raise()
    }

    /// Puts a material into slots of an object. `origin` is the model and the slot whose material has the rest of it.
    fn set_material(
        &mut self,
        object: &ObjectId,
        slots: Vec<usize>,
        factors: Factors,
        textures: [Option<Texture>; 5],
        origin: Option<(PyRef<Model>, usize)>,
    ) -> PyResult<()> {
        let mut material =
            origin.map_or(Ok(Material::default()), |(model, slot)| model.material(slot))?;
        factors.apply(&mut material)?;
        let (scene, mut added) = (self.edit(), Vec::new());
        for (field, texture) in textures_of(&mut material).into_iter().zip(textures) {
            *field = texture.map(|Texture(texture)| {
                let known =
                    scene.textures().find(|(_, known)| **known == texture).map(|(id, _)| id);
                known.unwrap_or_else(|| *added.push_mut(scene.add_texture(texture)))
            });
        }
        // What is added here is removed at once, and so lasts as long as a slot has it.
        let outcome = scene.add_material(material).and_then(|id| {
            let outcome =
                slots.iter().try_for_each(|&slot| scene.set_object_material(object.0, slot, id));
            scene.remove_material(id).and(outcome)
        });
        added.into_iter().try_for_each(|id| scene.remove_texture(id)).and(outcome).or_raise()
    }

    /// Poses one object, or with `None` all.
    fn animate(
        &mut self,
        py: Python,
        object: Option<&ObjectId>,
        seconds: f64,
        animation: Option<&str>,
    ) -> PyResult<()> {
        jobs::run_briefly(py, || match object {
            Some(object) => self.edit().pose_object(object.0, animation, seconds),
            None => self.edit().pose(animation, seconds),
        })
    }

    fn add_light(&mut self, fields: LightFields) -> PyResult<LightId> {
        let (mut light, [inner, outer]) =
            (Light::point(fields.position, fields.intensity), fields.angles.map(f32::to_radians));
        (light.direction, light.range) = (fields.direction, fields.range);
        light.kind = match &*fields.kind {
            "point" => LightKind::Point,
            "directional" => LightKind::Directional,
            "spot" => LightKind::Spot { inner, outer },
            other => {
                return Err(PyValueError::new_err(format!(
                    "`kind`: {other:?} is none of point, directional, spot"
                )));
            }
        };
        self.edit().add_light(light).map(LightId).or_raise()
    }

    fn remove_light(&mut self, light: &LightId) -> PyResult<()> {
        self.edit().remove_light(light.0).or_raise()
    }

    fn bounds(&self, py: Python) -> PyResult<[[f64; 3]; 2]> {
        jobs::run_briefly(py, || Ok(self.0.bounds()))
    }

    fn triangles(&self, py: Python) -> PyResult<u64> {
        jobs::run_briefly(py, || Ok(self.0.statistics().triangles))
    }

    fn cameras(&self, py: Python) -> PyResult<Vec<String>> {
        jobs::run_briefly(py, || {
            Ok(self.0.cameras().into_iter().map(|camera| camera.name).collect())
        })
    }

    fn animations(&self) -> Vec<(String, f64)> {
        self.0
            .animations()
            .into_iter()
            .map(|animation| (animation.name, animation.seconds))
            .collect()
    }

    fn variants(&self) -> Vec<&str> {
        self.0.variants()
    }

    /// The calibrated camera of a still, or of each frame of a turntable or an orbit.
    fn resolve(
        slf: &Bound<Self>,
        camera: CameraFields,
        turntable: Option<u32>,
        orbit: Option<u32>,
    ) -> PyResult<Vec<CameraFields>> {
        let (mut motion, settings) = (Motion::default(), camera.settings());
        (motion.turntable, motion.orbit) = (turntable, orbit);
        let mut scene = triptych::Scene::clone(&slf.try_borrow()?.0);
        jobs::run(slf.py(), |_| {
            let sequence = Sequence::new(&mut scene, &motion, &settings.camera, settings.size)?;
            let resolve = |frame| {
                let mut camera = triptych::Camera::from(
                    sequence.seek(&mut scene, frame)?.resolve(&scene, settings.size)?,
                );
                camera.z_up = settings.camera.z_up;
                Ok(CameraFields::of(camera, None))
            };
            (0..sequence.frame_count()).map(resolve).collect()
        })
    }
}

impl Scene {
    fn edit(&mut self) -> &mut triptych::Scene {
        Arc::make_mut(&mut self.0)
    }
}
