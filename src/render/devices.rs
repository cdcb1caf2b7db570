//! The Vulkan devices of this machine, what each offers, and the choice among them.

use std::path::PathBuf;

use anyhow::anyhow;
use triptych_base::error::{Classify, ErrorKind, Result};

use super::Pipeline;
use crate::gpu::{Adapter, DeviceKind, Feature, Instance, limit_external_threads};

/// Which device a [`Renderer`](crate::Renderer) uses, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// The device's index, or a part of its name. The default prefers discrete, then integrated,
    /// then software devices.
    pub device: Option<String>,
    /// Features to treat as unsupported, even if the device has them.
    pub disable: Vec<Feature>,
    /// Turns on the validation layer with synchronization validation, and the render graph's hazard
    /// checker. Any message is then an error, and so is a missing layer.
    pub validate: bool,
    /// The `.rdc` file to write a RenderDoc capture of the last picture's last frame to, when the
    /// renderer is [closed](crate::Renderer::close). RenderDoc must be installed.
    pub capture: Option<PathBuf>,
    /// A copy of the project's `shaders` folder. Each shader that differs there is compiled, and replaces the one that
    /// was built in. Without the feature `hot-reload`, that needs `glslc`.
    pub shaders: Option<PathBuf>,
}

/// The processors that can render on this machine.
#[derive(Debug)]
#[non_exhaustive]
pub struct Devices {
    /// Every Vulkan device, unusable ones included.
    pub vulkan: Vec<DeviceInfo>,
    /// The index of the device that the options select, or the reason why there is none.
    pub selected: Result<usize>,
    /// A description of the instruction set and the thread count that [`Pipeline::Cpu`] uses.
    pub cpu: String,
}

/// A Vulkan device, and what it offers under some [`DeviceOptions`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The device's name.
    pub name: String,
    /// Whether the device is a discrete or an integrated GPU, or software.
    pub kind: DeviceKind,
    /// The driver's name and version.
    pub driver: String,
    /// The device's Vulkan version: major and minor.
    pub vulkan_version: [u32; 2],
    /// Why the device cannot be used at all, if it cannot.
    pub(super) unusable: Option<String>,
    /// The optional features that are not available, each with the reason.
    pub(super) missing: Vec<(Feature, String)>,
}

impl DeviceOptions {
    /// Lists the devices without opening any. With no Vulkan driver, it lists none.
    pub fn devices(&self) -> Devices {
        let adapters = Instance::new(false).and_then(|instance| Adapter::all(&instance));
        let selected = match &adapters {
            Ok(adapters) => {
                Adapter::choose(adapters, self.device.as_deref()).map(|adapter| adapter.index)
            }
            Err(error) => Err(anyhow!("{error:#}")),
        };
        Devices {
            vulkan: adapters
                .iter()
                .flatten()
                .map(|adapter| DeviceInfo::new(adapter, &self.disable))
                .collect(),
            selected: selected.or_kind(ErrorKind::Unsupported),
            cpu: triptych_cpu::name(),
        }
    }

    /// Whether any option is set that only a Vulkan device can honour.
    pub(crate) fn requires_vulkan(&self) -> bool {
        self.device.is_some() || self.validate || self.capture.is_some() || self.shaders.is_some()
    }
}

impl DeviceInfo {
    #[cfg(feature = "viewer")]
    pub(crate) fn is_ray_tracing_gpu(&self) -> bool {
        self.kind != DeviceKind::Software && (self.has(Feature::Rt) || self.has(Feature::Query))
    }

    pub(super) fn new(adapter: &Adapter, disabled: &[Feature]) -> Self {
        let missing = <Feature as strum::VariantArray>::VARIANTS.iter().filter_map(|&feature| {
            let turned_off = || {
                disabled
                    .contains(&feature)
                    .then(|| format!("it is turned off by `DeviceOptions::disable` {feature}"))
            };
            Some((
                feature,
                adapter
                    .lacks(feature)
                    .map(|what| format!("the device lacks {what}"))
                    .or_else(turned_off)?,
            ))
        });
        Self {
            name: adapter.name.clone(),
            kind: adapter.kind,
            driver: adapter.driver.clone(),
            vulkan_version: adapter.api_version,
            unusable: adapter.unusable.as_ref().map(|why| format!("the device {why}")),
            missing: missing.collect(),
        }
    }

    /// Whether an optional feature is available: the device has it, and it is not disabled.
    pub fn has(&self, feature: Feature) -> bool {
        self.lacks(feature).is_none()
    }

    /// Why a pipeline is not available on the device, if it is not.
    pub fn unsupported_reason(&self, pipeline: Pipeline) -> Option<&str> {
        match pipeline {
            Pipeline::Cpu => None,
            Pipeline::Auto | Pipeline::Compute | Pipeline::Vertex => self.unusable.as_deref(),
            Pipeline::Mesh => self.lacks(Feature::Mesh),
            Pipeline::Rt => self.lacks(Feature::Rt),
            Pipeline::Query => self.lacks(Feature::Query),
        }
    }

    fn lacks(&self, feature: Feature) -> Option<&str> {
        let missing = self.missing.iter().find(|(missing, _)| *missing == feature);
        self.unusable.as_deref().or(missing.map(|(_, why)| why.as_str()))
    }
}

/// Caps the number of worker threads: those of `rayon`'s global pool, and if no other thread has
/// started yet, those of lavapipe too. Call it first thing in `main`.
///
/// # Errors
///
/// If `rayon`'s global pool has already started.
pub fn limit_threads(max_threads: std::num::NonZeroUsize) -> Result<()> {
    let threads =
        std::thread::available_parallelism().map_or(max_threads, |cores| cores.min(max_threads));
    limit_external_threads(threads.get());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global();
    pool.map_err(|error| anyhow!("cannot limit the threads: {error}"))
        .or_kind(ErrorKind::InvalidInput)
}
