//! What the command line tells the viewer.

use triptych_picture::Aov;

use super::loader::ModelSource;
use crate::render::{DeviceOptions, Settings};
use crate::scene::LoadOptions;

pub struct Options {
    pub model: ModelSource,
    /// The animation and the time to start at.
    pub initial_animation: (Option<String>, Option<f64>),
    pub load_options: LoadOptions,
    /// The screen-space LOD error in pixels. `None` leaves it to the viewer.
    pub lod_error: Option<f32>,
    pub settings: Settings,
    /// Whether the exposure is metered. `None` leaves that to the viewer.
    pub meters_exposure: Option<bool>,
    pub aov: Aov,
    pub device: DeviceOptions,
    /// The window size in pixels. `None` takes the settings' size, in points.
    pub window_size: Option<[u32; 2]>,
    pub watches: bool,
    pub shows_panel: bool,
}
