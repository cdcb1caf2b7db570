//! The viewer's LOD selection: full detail until the LODs have been built in the background.

use std::sync::Arc;

use super::Waker;
use super::choices::Choices;

/// The default screen-space LOD error, in pixels.
const DEFAULT_LOD_ERROR: f32 = 1.0;

impl Choices {
    /// The screen-space LOD error to use once the LODs are built, in pixels. In the triptych it
    /// defaults to 0, because the ray-tracing pipelines see only full detail.
    pub fn wanted_lod_error(&self) -> f32 {
        let is_exact = self.settings.triptych.is_some() || !self.settings.allows_lod();
        self.lod.chosen.unwrap_or(if is_exact { 0.0 } else { DEFAULT_LOD_ERROR })
    }

    /// Whether the image will still change when the LODs are ready.
    pub fn awaits_lods(&self) -> bool {
        self.active.is_some() && self.settings.lod_error != self.wanted_lod_error()
    }

    /// Sets the LOD error to the wanted one, or to 0 until the model's LODs are built. Starts to
    /// build them in the background if they are needed.
    pub fn resolve_lod_error(&mut self, waker: &Waker) {
        let (wanted, Some(active)) = (self.wanted_lod_error(), &self.active) else { return };
        let is_ready = active.model().has_lods();
        self.settings.lod_error = if is_ready { wanted } else { 0.0 };
        if wanted > 0.0 && !is_ready && !std::mem::replace(&mut self.lod.is_started, true) {
            let reservation = active.model().reserve_for_lods();
            let Ok(reservation) =
                reservation.inspect_err(|error| log::warn!("{error}; it is drawn exactly"))
            else {
                self.lod.chosen = Some(0.0);
                return;
            };
            let (model, waker) = (Arc::clone(active.model()), waker.clone());
            // In the global pool, a frame of the software rasterizer could wait for all of this.
            let threads = (rayon::current_num_threads() - 1).max(1);
            std::thread::spawn(move || {
                match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
                    Ok(pool) => pool.install(|| model.build_lods()),
                    Err(_) => model.build_lods(),
                }
                drop(reservation);
                waker.wake();
            });
        }
    }
}
