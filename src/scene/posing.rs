//! Posing a scene's objects at a time of their animations.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use triptych_base::error::{Classify, ErrorKind, Result, error};
use triptych_base::memory;
use triptych_scene::rig::{AnimationTime, BindingTarget};
use triptych_scene::{Bounds, Model, Primitive};

use super::document::Part;
use super::{MaterialId, ObjectId, Scene};

impl Scene {
    /// Poses every animated object at `seconds` into an animation.
    ///
    /// `animation` is a name, an index within each model, or `all` for all at once. `None` is each
    /// model's first. Before the first keyframe and after the last, the pose stands still.
    ///
    /// # Errors
    ///
    /// If `seconds` is not finite, or an animation is named that no object has.
    pub fn pose(&mut self, animation: Option<&str>, seconds: f64) -> Result<()> {
        self.sweep_objects(0..self.objects.len(), animation, &[seconds]).map(drop)
    }

    /// Poses one object, as [`pose`](Self::pose) does all. If it shared its model, it gets a copy of
    /// the geometry. It still shares the model's materials, whose animated factors follow the latest pose.
    ///
    /// # Errors
    ///
    /// As for [`pose`](Self::pose), and if the object is not in this scene.
    pub fn pose_object(
        &mut self,
        object: ObjectId,
        animation: Option<&str>,
        seconds: f64,
    ) -> Result<()> {
        let index = self.index_of(object)?;
        self.sweep_objects(index..index + 1, animation, &[seconds]).map(drop)
    }

    /// The longest duration of an animation in any object, in seconds.
    pub(crate) fn duration(&self, animation: Option<&str>) -> Result<f64> {
        self.check_animation(0..self.objects.len(), animation)?;
        let durations = self
            .objects
            .iter()
            .filter_map(|object| Some(object.model.duration(object.model.clip(animation).ok()?)));
        Ok(durations.fold(0.0, f64::max))
    }

    /// Poses the scene at each of `times` in turn, and leaves it at the last. Returns world-space
    /// bounds that hold every pose.
    pub(crate) fn sweep(&mut self, animation: Option<&str>, times: &[f64]) -> Result<Bounds> {
        let swept = self.sweep_objects(0..self.objects.len(), animation, times)?;
        if times.len() <= 1 {
            return Ok(self.flat().bounds());
        }
        let objects = self.flat().objects().iter().enumerate();
        let boxes = objects.map(|(index, object)| {
            object.world_box(swept.get(&index).unwrap_or(&object.model.bounds))
        });
        Ok(boxes.fold(Bounds::default(), Bounds::union).or_unit_cube())
    }

    /// Poses every object at a time of one clip, or with `None` at rest.
    #[cfg(feature = "viewer")]
    pub(crate) fn pose_at(&mut self, time: Option<AnimationTime>) -> Result<()> {
        self.sweep_models(0..self.objects.len(), |_| vec![time]).map(drop)
    }

    /// Moves one placement of the first object's model, by a transform in that model's space. The move stays through poses.
    #[cfg(feature = "viewer")]
    pub(crate) fn move_placement(&mut self, index: usize, change: glam::DAffine3) -> Result<()> {
        let before = self.objects[0].model.placements[index].transform;
        let after = change * before;
        if !after.as_affine3a().is_finite()
            || !triptych_scene::transform::is_invertible(after.matrix3)
        {
            return Err(error(
                ErrorKind::InvalidInput,
                "a node's transform must be finite and invertible",
            ));
        }
        self.touch(&[Part::Instances]);
        let model = Arc::make_mut(&mut self.objects[0].model);
        let placement = &mut model.placements[index];
        placement.transform = after;
        placement.anchor.iter_mut().for_each(|anchor| anchor.offset *= before.inverse() * after);
        model.apply_pose(model.time);
        Ok(())
    }

    fn check_animation(&self, objects: Range<usize>, animation: Option<&str>) -> Result<()> {
        let models = || self.objects[objects.clone()].iter().map(|object| &*object.model);
        let found = models().find(|model| model.clip(animation).is_ok());
        // The error lists a model's animations, so it is best told by a model that has some.
        let model = found.or_else(|| models().find(|model| !model.animations().is_empty()));
        model.unwrap_or(&Model::empty()).clip(animation).map(drop).or_kind(ErrorKind::InvalidInput)
    }

    fn sweep_objects(
        &mut self,
        objects: Range<usize>,
        animation: Option<&str>,
        times: &[f64],
    ) -> Result<HashMap<usize, Bounds>> {
        if let Some(seconds) = times.iter().find(|seconds| !seconds.is_finite()) {
            return Err(error(
                ErrorKind::InvalidInput,
                format_args!("cannot pose at {seconds} s: the time must be finite"),
            ));
        }
        self.check_animation(objects.clone(), animation)?;
        self.sweep_models(objects, |model| {
            let clip = model.clip(animation).ok();
            times
                .iter()
                .filter_map(|&seconds| Some(Some(AnimationTime { clip: clip?, seconds })))
                .collect()
        })
    }

    /// Poses each object's model at each time that `times_of` gives it; `None` is the rest pose.
    /// Returns the swept model-space bounds of the reposed objects, by object index. Objects that
    /// shared a model still do.
    fn sweep_models(
        &mut self,
        objects: Range<usize>,
        times_of: impl Fn(&Model) -> Vec<Option<AnimationTime>>,
    ) -> Result<HashMap<usize, Bounds>> {
        let mut sharers = BTreeMap::<_, Vec<usize>>::new();
        for index in objects.filter(|&index| !self.objects[index].model.animations().is_empty()) {
            sharers.entry(Arc::as_ptr(&self.objects[index].model)).or_default().push(index);
        }
        let (mut swept, placeholder) = (HashMap::new(), Arc::new(Model::empty()));
        for indices in sharers.into_values() {
            let mut model = self.objects[indices[0]].model.clone();
            let times = times_of(&model);
            if times.is_empty() || times == [model.time] {
                continue;
            }
            self.touch(&[Part::Instances, Part::Lights]);
            let is_shared = Arc::strong_count(&model) > indices.len() + 1;
            let copied =
                if is_shared { model.primitives.iter().map(Primitive::bytes).sum() } else { 0 };
            let _reservations = (
                memory::reserve(copied, format_args!("posing {}", model.label()))
                    .or_kind(ErrorKind::OutOfMemory)?,
                model.reserve_for_clusters("posing").or_kind(ErrorKind::OutOfMemory)?,
            );
            // Once the objects have let go, the model is copied only if something else holds it.
            indices.iter().for_each(|&index| self.objects[index].model = placeholder.clone());
            let bounds = Arc::make_mut(&mut model).sweep(times);
            indices.iter().for_each(|&index| self.objects[index].model = model.clone());
            self.pose_materials_of(&model);
            swept.extend(indices.into_iter().map(|index| (index, bounds)));
        }
        Ok(swept)
    }

    /// Gives the materials that came with `model` the animated properties of its pose.
    fn pose_materials_of(&mut self, model: &Model) {
        for (target, parameters) in model.rig.iter().flat_map(|rig| rig.parameters_at(model.time)) {
            if let BindingTarget::Material(index, property) = *target
                && let Some(material) = self.materials.get_mut(MaterialId(model.id, index.0))
            {
                material.animate(property, parameters);
                self.touch(&[Part::Materials]);
            }
        }
    }
}
