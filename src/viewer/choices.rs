//! What the user has chosen to see.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::orbit::Orbit;
use crate::picture::Aov;
use crate::render::live::{Counts, Live, Subject};
use crate::render::{Camera, Lighting, Pipeline, Settings, Sky, Triptych};
use crate::scene::Scene;

/// A window has time to spare once the camera rests.
const DIRECT_SAMPLES: u32 = 16;
const TRACED_SAMPLES: u32 = 256;

pub struct Choices {
    /// `None` for the built-in scene.
    pub model: Option<PathBuf>,
    /// `None` until the first has loaded.
    pub stage: Option<Stage>,
    /// Its size is that of the picture's area in the window, and no pipeline in it is `Auto`.
    pub settings: Settings,
    pub aov: Aov,
    /// Whether the user has left the pipeline to us.
    pub is_auto: bool,
    /// `None` suits the lighting.
    pub samples: Option<u32>,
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
    orbit: Orbit,
}

impl Choices {
    pub fn subject(&self) -> Option<Subject<'_>> {
        let stage = self.stage.as_ref().filter(|_| !self.settings.size.contains(&0))?;
        Some(Subject { scene: &stage.scene, settings: &self.settings, aov: self.aov })
    }

    /// Shows a scene from `camera`, or without one from where the last was seen.
    pub fn set_scene(&mut self, scene: Arc<Scene>, camera: Option<&Camera>) -> Result<()> {
        let orbit = match (camera, &self.stage) {
            (None, Some(stage)) => stage.orbit,
            _ => self.orbit_at(camera.unwrap_or(&self.settings.camera), &scene)?,
        };
        self.stage = Some(Stage { counts: Counts::of(&scene), scene, orbit });
        self.move_camera(|_, _| {});
        Ok(())
    }

    pub fn move_camera(&mut self, change: impl FnOnce(&mut Orbit, &Scene)) {
        if let Some(Stage { orbit, scene, .. }) = &mut self.stage {
            change(orbit, scene);
            self.settings.camera = orbit.camera();
        }
    }

    pub fn frame_model(&mut self) -> Result<()> {
        let Some(stage) = &self.stage else { return Ok(()) };
        let framed = self.orbit_at(&stage.orbit.framing(), &stage.scene)?;
        self.move_camera(|orbit, _| *orbit = framed);
        Ok(())
    }

    pub fn set_lighting(&mut self, lighting: Lighting) {
        let suited = if lighting == Lighting::Direct { DIRECT_SAMPLES } else { TRACED_SAMPLES };
        (self.settings.lighting, self.settings.samples) = (lighting, self.samples.or(Some(suited)));
    }

    /// Takes the pipeline that `auto` now stands for, if that is what the user asked for.
    pub fn settle(&mut self, live: &Live) -> Result<()> {
        if self.is_auto {
            let has_layers = self.stage.as_ref().is_some_and(|stage| stage.scene.has_layers());
            let needs_device = has_layers && live.device().is_some();
            let pipeline = if needs_device { Pipeline::Compute } else { Pipeline::Auto };
            self.settings.pipeline =
                live.resolve(&Settings { pipeline, ..self.settings.clone() })?;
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
