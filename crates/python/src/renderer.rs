//! The renderer, which a forked child leaves to its parent.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use triptych::{Aov, ColorOutput, DeviceOptions, Pipeline, RenderPlan, Settings};

use crate::camera::CameraFields;
use crate::errors::parse;
use crate::jobs::{self, lock};
use crate::picture::Picture;
use crate::scene::Scene;
use crate::settings;

/// The first process of this one's lineage that has drawn with Vulkan, or 0.
static VULKAN_PROCESS: AtomicU32 = AtomicU32::new(0);

#[pyclass(frozen, module = "triptych._native")]
pub struct Renderer {
    /// The renderer, until it is closed.
    renderer: Mutex<Option<triptych::Renderer>>,
    process: u32,
}

/// What a render has come to.
#[derive(IntoPyObject)]
struct Rendered {
    pictures: Vec<Picture>,
    camera: CameraFields,
    pipeline: String,
    device: String,
    samples: u32,
    exposure: f32,
}

#[derive(IntoPyObject)]
pub struct DeviceFields {
    name: String,
    driver: String,
    pipelines: Vec<String>,
}

#[pyfunction]
pub fn devices(py: Python) -> PyResult<Vec<DeviceFields>> {
    let found = jobs::run(py, |_| Ok(DeviceOptions::default().devices()))?;
    let devices = found.vulkan.into_iter().map(|device| {
        let offered =
            Pipeline::ALL.iter().filter(|&&pipeline| device.unsupported_reason(pipeline).is_none());
        DeviceFields {
            pipelines: offered.map(Pipeline::to_string).collect(),
            name: device.name,
            driver: device.driver,
        }
    });
    Ok(devices.collect())
}

#[pymethods]
impl Renderer {
    #[new]
    fn new(
        py: Python,
        device: Option<String>,
        disable: Vec<String>,
        validate: bool,
        capture: Option<PathBuf>,
    ) -> PyResult<Self> {
        let mut options = DeviceOptions::default();
        options.disable = disable.iter().map(|name| parse(name)).collect::<PyResult<_>>()?;
        (options.device, options.validate, options.capture) = (device, validate, capture);
        let renderer = jobs::run(py, |_| triptych::Renderer::new(&options))?;
        Ok(Self { renderer: Some(renderer).into(), process: std::process::id() })
    }

    /// `colors` says whether colour is wanted in 8 bits, and whether in floats.
    fn render(
        &self,
        scene: &Bound<Scene>,
        camera: CameraFields,
        outputs: Vec<String>,
        colors: [bool; 2],
        meters: bool,
        keywords: &Bound<PyDict>,
    ) -> PyResult<Rendered> {
        let unknown = |error: PyErr| {
            PyValueError::new_err(format!("`outputs`: {}, rgba", error.value(scene.py())))
        };
        let aovs: Vec<Aov> =
            outputs.iter().map(|name| parse(name).map_err(unknown)).collect::<PyResult<_>>()?;
        let mut settings = camera.settings();
        settings::apply(&mut settings, keywords)?;
        settings.color_output = match colors {
            [true, true] => ColorOutput::Both,
            [false, true] => ColorOutput::Floats,
            _ => ColorOutput::Rgba8,
        };
        if keywords.get_item("history")?.is_none_or(|value| value.is_none()) {
            settings.history = settings.needs_history(&aovs);
        }
        let (py, scene) = (scene.py(), scene.try_borrow()?.0.clone());
        let rendered = self.with(py, |renderer, is_interrupted| {
            avoid_inherited_driver(&mut settings);
            if meters && aovs.contains(&Aov::Color) {
                settings.exposure = renderer.meter(&scene, &settings)?;
            }
            let mut session = renderer.session(&scene, &settings, &aovs)?;
            note_driver(session.plan(), &settings);
            while session.step()? {
                if is_interrupted.load(Relaxed) {
                    return Ok(None);
                }
            }
            let plan = session.plan().clone();
            Ok(Some(Rendered::new(&plan, &settings, session.finish()?)))
        })?;
        rendered.ok_or_else(|| PyRuntimeError::new_err("the render was interrupted"))
    }

    fn pipelines(&self, py: Python) -> PyResult<Vec<String>> {
        self.with(py, |renderer, _| {
            Ok(renderer.pipelines().iter().map(Pipeline::to_string).collect())
        })
    }

    fn clear_history(&self, py: Python) -> PyResult<()> {
        self.with(py, |renderer, _| {
            renderer.clear_history();
            Ok(())
        })
    }

    fn close(&self, py: Python) -> PyResult<()> {
        jobs::run(py, |_| lock(&self.renderer).take().map_or(Ok(()), triptych::Renderer::close))
    }
}

impl Renderer {
    /// Runs a job once the renderer is free.
    fn with<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&mut triptych::Renderer, &AtomicBool) -> triptych::Result<T> + Send,
    ) -> PyResult<T> {
        let outcome = jobs::run(py, |is_interrupted| {
            lock(&self.renderer).as_mut().map(|renderer| job(renderer, is_interrupted)).transpose()
        });
        outcome?.ok_or_else(|| PyRuntimeError::new_err("the renderer has been closed"))
    }
}

impl Drop for Renderer {
    fn drop(&mut self) {
        // A forked child would wait for the driver's threads, which only the parent has.
        if self.process != std::process::id() {
            std::mem::forget(std::mem::take(&mut self.renderer));
        }
    }
}

/// A GPU's driver does not survive `fork`, so `auto` takes `cpu` in the child of a process that has used one.
fn avoid_inherited_driver(settings: &mut Settings) {
    let is_inherited = ![0, std::process::id()].contains(&VULKAN_PROCESS.load(Relaxed));
    if is_inherited && settings.pipeline == Pipeline::Auto && !settings.needs_vulkan() {
        settings.pipeline = Pipeline::Cpu;
    }
}

/// Remembers this process if it is about to draw with Vulkan.
fn note_driver(plan: &RenderPlan, settings: &Settings) {
    if plan.pipelines() != [Pipeline::Cpu] || settings.needs_vulkan() {
        _ = VULKAN_PROCESS.compare_exchange(0, std::process::id(), Relaxed, Relaxed);
    }
}

impl Rendered {
    fn new(plan: &RenderPlan, settings: &Settings, pictures: Vec<triptych::Picture>) -> Self {
        let mut view = plan.viewpoint();
        view.camera.z_up = settings.camera.z_up;
        Self {
            pictures: pictures.into_iter().map(Picture).collect(),
            camera: CameraFields::of(view.camera, None),
            pipeline: Vec::from_iter(plan.pipelines().iter().map(Pipeline::to_string)).join(","),
            device: plan.device_name().into(),
            samples: plan.samples(),
            exposure: settings.exposure,
        }
    }
}
