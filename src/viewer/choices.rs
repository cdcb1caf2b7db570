//! The viewer's state: the scene, the camera and the settings that the user has chosen.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use triptych_picture::Aov;
use triptych_scene::rig::Clip;

use super::loader::ModelSource;
use super::options::Options;
use super::orbit::Orbit;
use super::playback::Playback;
use super::selection::{SelectedInstance, Selection, TransformEdit};
use super::viewport::{Content, Viewport};
use crate::camera::Camera;
use crate::render::{Counts, DeviceInfo, Lighting, Pipeline, Settings, Sky, Triptych};
use crate::scene::{LoadOptions, Scene};

/// The default samples per pixel. They are high, as a still camera leaves time to accumulate.
const DIRECT_SAMPLES: u32 = 16;
const TRACED_SAMPLES: u32 = 256;

pub struct Choices {
    pub model: ModelSource,
    /// The scene that is shown, or `None` until the first has loaded.
    pub active: Option<ActiveScene>,
    /// The animation and the time that the first model starts at.
    pub initial_animation: (Option<String>, Option<f64>),
    /// The render settings. Their size is the viewport's, and no pipeline in them is `Auto`.
    pub settings: Settings,
    pub aov: Aov,
    /// The margin that framing leaves, as `--margin` gave it.
    pub margin: Option<f64>,
    /// Whether the user asked for the `auto` pipeline.
    pub is_auto: bool,
    /// The samples per pixel that the user asked for. `None` takes the lighting model's default.
    pub samples: Option<u32>,
    /// The options for loading every model. The variant comes from `model` instead.
    pub load_options: LoadOptions,
    pub lod: LodState,
    pub metering: Metering,
    /// The pipelines of the triptych, kept while it is not shown.
    pub triptych_pipelines: [Pipeline; 3],
    /// The environment maps that the panel offers.
    pub skies: Vec<Sky>,
    pub shows_panel: bool,
    pub tab: Tab,
    pub shows_help: bool,
    /// Whether the status line shows. Dismissing it hides it until the next action.
    pub shows_status: bool,
}

/// A tab of the panel.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::VariantArray)]
pub enum Tab {
    Settings,
    Passes,
    Graph,
    Scene,
}

/// A loaded scene, with its animation playback and its camera.
pub struct ActiveScene {
    pub scene: Scene,
    pub counts: Counts,
    pub playback: Playback,
    /// The number of each placement's first instance, and last the count of all instances.
    pub first_instances: Vec<u32>,
    pub selection: Option<Selection>,
    /// Whether the scene's tree has yet to scroll to a selection that was made in the picture.
    pub reveals_selection: bool,
    pub is_edited: bool,
    orbit: Orbit,
}

impl ActiveScene {
    pub fn model(&self) -> &Arc<triptych_scene::Model> {
        model_of(&self.scene)
    }

    /// The numbers of a placement's instances.
    pub fn instances_of(&self, node: usize) -> std::ops::Range<u32> {
        self.first_instances[node]..self.first_instances[node + 1]
    }

    /// Selects an instance by its number, or with `None` nothing.
    pub fn select(&mut self, instance: Option<u32>) {
        self.selection = instance.and_then(|instance| {
            let material = self.scene.instances().nth(instance as usize)?.material;
            let node = self.first_instances.partition_point(|&first| first <= instance) - 1;
            let pivot = self.model().placements[node].transform.translation;
            Some(Selection::Instance(SelectedInstance {
                instance,
                node,
                material,
                pivot,
                edit: TransformEdit::NONE,
            }))
        });
    }

    pub fn selected_instance(&self) -> Option<u32> {
        if let Some(Selection::Instance(selected)) = &self.selection {
            Some(selected.instance)
        } else {
            None
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.playback.next_due()
    }
}

/// The lighting that the viewer starts with: real-time lighting on a GPU that traces rays, unless the
/// settings ask for what that would hide or refuse.
fn default_lighting(device: &DeviceInfo, settings: &Settings) -> Lighting {
    let is_plain =
        settings.pipeline != Pipeline::Cpu && settings.lod_error == 0.0 && settings.aperture == 0.0;
    if device.is_ray_tracing_gpu() && is_plain { Lighting::Realtime } else { Lighting::Direct }
}

/// The model of a scene that has been loaded from one file.
pub fn model_of(scene: &Scene) -> &Arc<triptych_scene::Model> {
    &scene.flat().objects()[0].model
}

fn first_instances(model: &triptych_scene::Model) -> Vec<u32> {
    let ends = model.placements.iter().scan(0, |end, placement| {
        let primitives = model.meshes[placement.mesh.0].primitives.iter();
        *end += primitives.filter(|index| model.primitives[index.0].has_instance_number()).count()
            as u32;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// Poses the scene for the current time.
fn animate(playback: &mut Playback, scene: &mut Scene) -> Result<()> {
    let time = playback.tick(model_of(scene), Instant::now());
    Ok(time.map_or(Ok(()), |time| scene.pose_at(time))?)
}

impl Choices {
    /// The state that the viewer starts in, with what `options` leave open chosen for the viewport's device.
    pub fn new(options: Options, viewport: &Viewport) -> Result<Self> {
        let Options {
            model,
            load_options,
            lod_error,
            initial_animation,
            mut settings,
            chooses_lighting,
            meters_exposure,
            aov,
            shows_panel,
            ..
        } = options;
        if chooses_lighting && let Some(device) = viewport.renderer.device_info() {
            settings.lighting = default_lighting(device, &settings);
        }
        let (is_auto, samples) = (settings.pipeline == Pipeline::Auto, settings.samples);
        settings.pipeline = viewport.resolve(&settings)?[0];
        let as_triptych = Settings {
            triptych: Some(settings.triptych.unwrap_or_default()),
            ..Settings::default()
        };
        let triptych_pipelines =
            viewport.resolve(&as_triptych).ok().and_then(|three| three.try_into().ok());
        let triptych_pipelines: [Pipeline; 3] = triptych_pipelines.unwrap_or_default();
        settings.triptych.iter_mut().for_each(|triptych| triptych.pipelines = triptych_pipelines);
        let mut skies = vec![Sky::Studio, Sky::None];
        skies.extend(Some(settings.sky.clone()).filter(|sky| !skies.contains(sky)));
        let mut choices = Self {
            model,
            active: None,
            load_options,
            lod: LodState { chosen: lod_error, is_started: false },
            metering: Metering { is_wanted: meters_exposure, metered_for: None },
            margin: settings.camera.margin,
            initial_animation,
            tab: if settings.passes.is_empty() { Tab::Settings } else { Tab::Passes },
            settings,
            aov,
            is_auto,
            samples,
            triptych_pipelines,
            skies,
            shows_panel,
            shows_help: false,
            shows_status: true,
        };
        choices.set_lighting(choices.settings.lighting);
        Ok(choices)
    }

    pub fn content(&self) -> Option<Content<'_>> {
        let active = self.active.as_ref().filter(|_| !self.settings.size.contains(&0))?;
        Some(Content { scene: &active.scene, settings: &self.settings, aov: self.aov })
    }

    /// Shows a scene from `camera`, or with `None` from the current viewpoint.
    pub fn set_scene(&mut self, mut scene: Scene, camera: Option<&Camera>) -> Result<()> {
        let mut playback = match (camera, &self.active) {
            (None, Some(active)) => active.playback.carried_to(model_of(&scene)),
            (None, None) => Playback::new(
                model_of(&scene).clip(self.initial_animation.0.as_deref())?,
                self.initial_animation.1,
            ),
            (Some(_), _) => Playback::new(Clip::One(0), None),
        };
        animate(&mut playback, &mut scene)?;
        let orbit = match (camera, &self.active) {
            (None, Some(active)) => active.orbit,
            _ => self.orbit_at(camera.unwrap_or(&self.settings.camera), &scene)?,
        };
        let (counts, first_instances) =
            (Counts::of(scene.flat()), first_instances(model_of(&scene)));
        self.active = Some(ActiveScene {
            counts,
            scene,
            playback,
            first_instances,
            selection: None,
            reveals_selection: false,
            is_edited: false,
            orbit,
        });
        self.lod.is_started = false;
        self.invalidate_exposure();
        self.settings.frozen.take_if(|_| camera.is_some());
        self.move_camera(|_, _| {});
        Ok(())
    }

    /// Advances the animation.
    pub fn animate(&mut self) -> Result<()> {
        self.active
            .as_mut()
            .map_or(Ok(()), |active| animate(&mut active.playback, &mut active.scene))
    }

    pub fn move_camera(&mut self, change: impl FnOnce(&mut Orbit, &Scene)) {
        if let Some(ActiveScene { orbit, scene, .. }) = &mut self.active {
            change(orbit, scene);
            self.settings.camera = orbit.camera();
        }
    }

    pub fn frame_model(&mut self) -> Result<()> {
        let Some(active) = &self.active else { return Ok(()) };
        let framing = Camera { margin: self.margin, ..active.orbit.framing() };
        let framed = self.orbit_at(&framing, &active.scene)?;
        self.move_camera(|orbit, _| *orbit = framed);
        Ok(())
    }

    pub fn set_lighting(&mut self, lighting: Lighting) {
        let default = if lighting == Lighting::Direct { DIRECT_SAMPLES } else { TRACED_SAMPLES };
        (self.settings.lighting, self.settings.samples) =
            (lighting, self.samples.or(Some(default)));
    }

    /// Resolves `auto` to a pipeline again, if the user asked for `auto`.
    pub fn resolve_pipeline(&mut self, viewport: &Viewport) -> Result<()> {
        if self.is_auto {
            let auto =
                Settings { pipeline: Pipeline::Auto, triptych: None, ..self.settings.clone() };
            self.settings.pipeline = viewport.resolve(&auto)?[0];
        }
        Ok(())
    }

    /// Switches to the triptych or its difference view, or from there back to one pipeline.
    pub fn toggle_triptych(&mut self, shows_difference: bool) {
        let wanted = Some(Triptych { pipelines: self.triptych_pipelines, shows_difference });
        self.settings.triptych = wanted.filter(|_| self.settings.triptych != wanted);
    }

    fn orbit_at(&self, camera: &Camera, scene: &Scene) -> Result<Orbit> {
        // A minimised window has no aspect ratio.
        let aspect =
            Some(self.settings.aspect()).filter(|aspect| aspect.is_normal()).unwrap_or(1.0);
        Ok(Orbit::new(
            &camera.for_scene(scene.flat()),
            &camera.pose(scene.flat(), aspect)?,
            &scene.flat().bounds(),
        ))
    }
}

pub struct LodState {
    /// The LOD error that the user has asked for, in pixels.
    pub chosen: Option<f32>,
    /// Whether the active scene's LOD build has been started.
    pub is_started: bool,
}

pub struct Metering {
    /// Whether the user wants auto exposure. `None` turns it on if the scene has lights or the
    /// lighting is traced.
    pub is_wanted: Option<bool>,
    /// The lighting that the current exposure was metered for, and whether it had a sun. Neither the camera nor an animation
    /// invalidates it, so the image does not flicker.
    pub metered_for: Option<(Lighting, Sky, bool)>,
}
