//! Telling the user that shaders are being compiled, before the frame that stalls on them.

use triptych_picture::Aov;

use crate::render::{Lighting, Pipeline, Settings};
use crate::scene::Scene;

/// What decides which shaders a frame uses.
#[derive(PartialEq)]
struct Variant {
    pipelines: Vec<Pipeline>,
    lighting: Lighting,
    aov: Aov,
    has_layers: bool,
}

#[derive(Default)]
pub struct Compilation {
    seen: Vec<Variant>,
    stage: Stage,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Idle,
    /// The notice has yet to be on screen, so no frame may be rendered.
    Pending,
    /// The notice is on screen, and the next frame compiles.
    Shown,
}

impl Compilation {
    /// Notes what is to be rendered, and returns whether that has to wait for its notice.
    pub fn announce(&mut self, scene: &Scene, settings: &Settings, aov: Aov) -> bool {
        let (pipelines, has_layers) = (settings.pipelines().into(), scene.flat().has_layers());
        let variant = Variant { pipelines, lighting: settings.lighting, aov, has_layers };
        if !self.seen.contains(&variant) {
            self.seen.push(variant);
            self.stage = Stage::Pending;
        }
        self.is_pending()
    }

    pub fn is_pending(&self) -> bool {
        self.stage == Stage::Pending
    }

    pub fn is_announced(&self) -> bool {
        self.stage != Stage::Idle
    }

    /// Moves on after a window frame, whose UI may have shown the notice. Returns whether another is due.
    pub fn advance(&mut self, has_shown_notice: bool) -> bool {
        let was_announced = self.is_announced();
        self.stage = match self.stage {
            Stage::Pending if has_shown_notice => Stage::Shown,
            Stage::Pending => Stage::Pending,
            Stage::Shown | Stage::Idle => Stage::Idle,
        };
        was_announced
    }
}
