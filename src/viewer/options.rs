//! What the command line tells the viewer.

use triptych_picture::Aov;

use super::loader::ModelSource;
use crate::render::{DeviceOptions, Settings};
use crate::scene::LoadOptions;

pub struct Options {
    pub model: ModelSource,
    /// The animation to start with, by name or index, and the time in it in seconds. The defaults
    /// are the first animation and the rest pose.
    pub initial_animation: (Option<String>, Option<f64>),
    pub load_options: LoadOptions,
    /// The screen-space LOD error in pixels. `None` is 1, or 0 in the triptych and where the
    /// settings rule out LODs.
    pub lod_error: Option<f32>,
    pub settings: Settings,
    /// Whether the viewer picks the lighting that suits the device, as the user has named none.
    pub chooses_lighting: bool,
    /// Whether auto exposure is on. `None` turns it on for a model with lights or traced lighting.
    pub meters_exposure: Option<bool>,
    pub aov: Aov,
    pub device: DeviceOptions,
    /// The window size in physical pixels. `None` takes `Settings::size`, as logical pixels.
    pub window_size: Option<[u32; 2]>,
    pub watches: bool,
    pub shows_panel: bool,
}
