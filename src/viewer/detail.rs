//! The window's level of detail: exact until the levels have been built, on threads of their own.

use std::sync::Arc;

use super::Waker;
use super::choices::Choices;

/// In pixels.
const USUAL_ERROR: f32 = 1.0;

#[derive(Default)]
pub struct Detail {
    /// The error that the user has asked for.
    pub chosen: Option<f32>,
    /// Whether the levels of the scene on stage have been asked for.
    pub is_started: bool,
}

impl Choices {
    /// Pipelines are set against each other on the exact geometry, which is all that rays see.
    pub fn wanted_error(&self) -> f32 {
        let is_exact = self.settings.triptych.is_some() || !self.settings.may_simplify();
        self.detail.chosen.unwrap_or(if is_exact { 0.0 } else { USUAL_ERROR })
    }

    /// Whether the picture is yet to change, when the levels are ready.
    pub fn awaits_lods(&self) -> bool {
        self.stage.is_some() && self.settings.lod_error != self.wanted_error()
    }

    /// Gives the settings the error that can be had now, and starts on the levels if need be.
    pub fn resolve_lod_error(&mut self, waker: &Waker) {
        let (wanted, Some(stage)) = (self.wanted_error(), &self.stage) else { return };
        let is_ready = stage.scene.has_lods();
        self.settings.lod_error = if is_ready { wanted } else { 0.0 };
        if wanted > 0.0 && !is_ready && !std::mem::replace(&mut self.detail.is_started, true) {
            let room = stage.scene.reserve_for_lods();
            let Ok(room) = room.inspect_err(|error| log::warn!("{error}; it is drawn exactly"))
            else {
                self.detail.chosen = Some(0.0);
                return;
            };
            let (scene, waker) = (Arc::clone(&stage.scene), waker.clone());
            // In the usual pool, a frame on the CPU could end up waiting for all of this.
            let threads = (rayon::current_num_threads() - 1).max(1);
            std::thread::spawn(move || {
                match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
                    Ok(pool) => pool.install(|| scene.build_lods()),
                    Err(_) => scene.build_lods(),
                }
                drop(room);
                waker.wake();
            });
        }
    }
}
