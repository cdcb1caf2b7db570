//! Auto-exposure.

use triptych_base::error::Result;
use triptych_picture::Aov;

use crate::camera::Sequence;
use crate::render::{Background, ColorOutput, Destination, Lighting, Meter, Renderer, Settings};
use crate::scene::Scene;

/// The number of frames of a sequence that are metered.
const METERED_FRAMES: u32 = 8;

/// The longer sides of the pictures that are metered, one after another until one has enough pixels.
const METERED_SIDES: [u32; 3] = [128, 512, 2048];

impl Renderer {
    /// Auto-exposure: returns the [`Settings::exposure`] that takes the pixels that the scene
    /// covers to middle grey, or as near as their highlights allow. It costs one low-resolution
    /// render.
    ///
    /// ```
    /// # let scene = triptych::Scene::built_in();
    /// # let (mut renderer, mut settings) = (triptych::Renderer::default(), triptych::Settings::default());
    /// # settings.pipeline = triptych::Pipeline::Cpu;
    /// settings.exposure = renderer.meter(&scene, &settings)?;
    /// # triptych::Result::<()>::Ok(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn meter(&mut self, scene: &Scene, settings: &Settings) -> Result<f32> {
        Ok(self.measure(scene, settings)?.stops())
    }

    /// Returns one exposure for a whole sequence, so that its frames do not flicker. It
    /// [meters](Self::meter) a few frames, and leaves the scene posed for the last.
    ///
    /// # Errors
    ///
    /// As for [`Renderer::render`].
    pub fn meter_sequence(
        &mut self,
        scene: &mut Scene,
        settings: &Settings,
        sequence: &Sequence,
    ) -> Result<f32> {
        let mut meter = Meter::default();
        for frame in sequence.spread(METERED_FRAMES) {
            let settings = Settings { camera: sequence.seek(scene, frame)?, ..settings.clone() };
            meter.add(self.measure(scene, &settings)?);
        }
        Ok(meter.stops())
    }

    /// Meters one view, from a low-resolution picture.
    fn measure(&mut self, scene: &Scene, settings: &Settings) -> Result<Meter> {
        settings.check()?;
        let mut small = Settings {
            pipeline: settings.pipelines()[0],
            background: Background::Transparent,
            lighting: if settings.is_realtime() { Lighting::Path } else { settings.lighting },
            history: false,
            taa: false,
            denoise: false,
            ground: false,
            frozen: None,
            passes: Vec::new(),
            debug_view: None,
            dump: None,
            triptych: None,
            color_output: ColorOutput::Floats,
            ..settings.clone()
        };
        small.samples = Some(if small.has_traced_lighting() { 16 } else { 1 });
        let (long_side, mut meter) = (settings.size[0].max(settings.size[1]), Meter::default());
        for wanted_side in METERED_SIDES {
            small.size = settings.size.map(|side| side.div_ceil(long_side.div_ceil(wanted_side)));
            let plan = self.plan(scene, &small)?;
            let pictures =
                self.start(scene, plan, Destination::Pictures(vec![Aov::Color]), None)?.run()?;
            meter = Meter::of(&pictures[0], Background::Transparent);
            if meter.has_enough_pixels() || small.size == settings.size {
                break;
            }
        }
        Ok(meter)
    }
}
