//! What the user has chosen to see.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::detail::Detail;
use super::loader::Model;
use super::metering::Metering;
use super::orbit::Orbit;
use super::playback::Playback;
use crate::import::LoadOptions;
use crate::picture::Aov;
use crate::render::live::{Live, Subject};
use crate::render::{Camera, Counts, Lighting, Pipeline, Settings, Sky, Triptych};
use crate::scene::Scene;
use crate::scene::rig::Clip;

/// A window has time to spare once the camera rests.
const DIRECT_SAMPLES: u32 = 16;
const TRACED_SAMPLES: u32 = 256;

pub struct Choices {
    pub model: Model,
    /// `None` until the first has loaded.
    pub stage: Option<Stage>,
    /// The animation and the time that the first model opens at.
    pub opening: (Option<String>, Option<f64>),
    /// Its size is that of the picture's area in the window, and no pipeline in it is `Auto`.
    pub settings: Settings,
    pub aov: Aov,
    /// The margin that framing leaves, as `--margin` gave it.
    pub margin: Option<f64>,
    /// Whether the user has left the pipeline to us.
    pub is_auto: bool,
    /// `None` suits the lighting.
    pub samples: Option<u32>,
    /// For every model that is loaded, but for the variant.
    pub load_options: LoadOptions,
    pub detail: Detail,
    pub metering: Metering,
    /// The pipelines of the triptych, kept while it is not shown.
    pub three: [Pipeline; 3],
    /// Those that the panel offers.
    pub skies: Vec<Sky>,
    pub shows_panel: bool,
    pub shows_help: bool,
}

/// A scene that has loaded, and the camera in it.
pub struct Stage {
    pub scene: Arc<Scene>,
    pub counts: Counts,
    pub playback: Playback,
    orbit: Orbit,
}

impl Stage {
    pub fn next_due(&self) -> Option<Instant> {
        self.playback.next_due()
    }
}

/// Puts the scene in the pose that is wanted now, and returns whether that is a new one.
fn animate(playback: &mut Playback, scene: &mut Arc<Scene>) -> bool {
    let moment = playback.tick(scene, Instant::now());
    moment.map(|moment| Arc::make_mut(scene).pose_at(moment)).is_some()
}

impl Choices {
    pub fn subject(&self) -> Option<Subject<'_>> {
        let stage = self.stage.as_ref().filter(|_| !self.settings.size.contains(&0))?;
        Some(Subject { scene: &stage.scene, settings: &self.settings, aov: self.aov })
    }

    /// Shows a scene from `camera`, or without one from where the last was seen.
    pub fn set_scene(&mut self, mut scene: Arc<Scene>, camera: Option<&Camera>) -> Result<()> {
        let mut playback = match (camera, &self.stage) {
            (None, Some(stage)) => stage.playback.carried_to(&scene),
            (None, None) => Playback::new(scene.clip(self.opening.0.as_deref())?, self.opening.1),
            (Some(_), _) => Playback::new(Clip::One(0), None),
        };
        animate(&mut playback, &mut scene);
        let orbit = match (camera, &self.stage) {
            (None, Some(stage)) => stage.orbit,
            _ => self.orbit_at(camera.unwrap_or(&self.settings.camera), &scene)?,
        };
        self.stage = Some(Stage { counts: Counts::of(&scene), scene, playback, orbit });
        self.detail.is_started = false;
        self.outdate_exposure();
        self.settings.frozen.take_if(|_| camera.is_some());
        self.move_camera(|_, _| {});
        Ok(())
    }

    /// Returns whether the scene has taken a new pose.
    pub fn animate(&mut self) -> bool {
        self.stage.as_mut().is_some_and(|stage| animate(&mut stage.playback, &mut stage.scene))
    }

    pub fn move_camera(&mut self, change: impl FnOnce(&mut Orbit, &Scene)) {
        if let Some(Stage { orbit, scene, .. }) = &mut self.stage {
            change(orbit, scene);
            self.settings.camera = orbit.camera();
        }
    }

    pub fn frame_model(&mut self) -> Result<()> {
        let Some(stage) = &self.stage else { return Ok(()) };
        let framing = Camera { margin: self.margin, ..stage.orbit.framing() };
        let framed = self.orbit_at(&framing, &stage.scene)?;
        self.move_camera(|orbit, _| *orbit = framed);
        Ok(())
    }

    pub fn set_lighting(&mut self, lighting: Lighting) {
        let suited = if lighting == Lighting::Direct { DIRECT_SAMPLES } else { TRACED_SAMPLES };
        (self.settings.lighting, self.settings.samples) = (lighting, self.samples.or(Some(suited)));
    }

    /// Takes the pipeline that `auto` now stands for, if that is what the user asked for.
    pub fn resolve_pipeline(&mut self, live: &Live) -> Result<()> {
        if self.is_auto {
            let auto = Settings { pipeline: Pipeline::Auto, ..self.settings.clone() };
            self.settings.pipeline =
                live.resolve(&auto, self.stage.as_ref().map(|it| &*it.scene))?;
        }
        Ok(())
    }

    /// Goes to the triptych or its difference, or from there back to one pipeline.
    pub fn toggle_triptych(&mut self, shows_difference: bool) {
        let wanted = Some(Triptych { pipelines: self.three, shows_difference });
        self.settings.triptych = wanted.filter(|_| self.settings.triptych != wanted);
    }

    fn orbit_at(&self, camera: &Camera, scene: &Scene) -> Result<Orbit> {
        // A minimised window has no shape.
        let aspect = Some(self.settings.aspect()).filter(|it| it.is_normal()).unwrap_or(1.0);
        Ok(Orbit::new(camera, &camera.pose(scene, aspect)?, &scene.bounds))
    }
}
