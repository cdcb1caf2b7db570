//! The part of a plan that depends on the machine: the backend, the pipelines and the ray tracer.

use anyhow::{Result, bail, ensure};

use super::{DeviceInfo, Pipeline, Settings, Triptych};
use crate::gpu::{DeviceKind, Feature};
use crate::passes::path::Tracer;

/// What the choice of a method knows of the machine.
pub struct Machine<'a> {
    /// Whether an option is set that only a Vulkan device can honour.
    pub requires_vulkan: bool,
    /// Whether every picture is to be captured by RenderDoc.
    pub captures: bool,
    /// Whether the render graph is to be described, and not run.
    pub describes_graph: bool,
    pub may_have_gpu: bool,
    pub cpu_name: &'a str,
    /// The Vulkan device, or why there is none. Asking may open it, which takes time.
    pub device: &'a dyn Fn() -> Result<&'a DeviceInfo>,
}

/// How pictures are drawn on this machine.
#[derive(Clone, Debug)]
pub struct Method {
    pub(super) backend: BackendKind,
    pub(super) layout: Layout,
    /// How a Vulkan device traces lighting rays, if the lighting has any.
    pub(super) tracer: Option<Tracer>,
    pub(super) device_name: String,
    /// Why each choice that the settings left open was made as it was.
    pub(super) reasons: Vec<String>,
    pub(super) cpu_fallback_reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BackendKind {
    Cpu,
    Vulkan,
}

/// A [`Pipeline`] other than `Auto`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Technique {
    Compute,
    Mesh,
    Rt,
    Query,
    Vertex,
    Cpu,
}

/// Which pipeline fills which part of the visibility buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Single(Technique),
    /// Each pipeline draws a third of the picture.
    Triptych([Technique; 3]),
    /// Each pipeline draws all of the picture, which shows where they differ.
    Difference([Technique; 3]),
}

impl Method {
    /// Chooses a method, or refuses settings that the machine cannot meet.
    pub(super) fn choose(machine: &Machine, settings: &Settings) -> Result<Self> {
        // Only Vulkan has a graph to inspect. Its paths can start from the CPU's visibility buffer.
        let needs_vulkan = settings.needs_vulkan()
            || settings.has_traced_lighting() && (machine.captures || machine.describes_graph);
        if settings.pipeline == Pipeline::Cpu && !needs_vulkan {
            ensure!(!machine.captures, "`DeviceOptions::capture`: the cpu pipeline uses no Vulkan");
            return Ok(Self::on_cpu(machine, None));
        }
        let may_take_cpu =
            settings.pipeline == Pipeline::Auto && !needs_vulkan && !machine.requires_vulkan;
        let fall_back = |why: String| Ok(Self::on_cpu(machine, Some(why)));
        if may_take_cpu && !machine.may_have_gpu {
            return fall_back("there is no GPU for Vulkan to use".into());
        }
        let lacks_rays = |device: &DeviceInfo| {
            settings.has_traced_lighting()
                && !device.has(Feature::Rt)
                && !device.has(Feature::Query)
        };
        match ((machine.device)(), settings.pipeline) {
            (Ok(device), _) if may_take_cpu && device.kind == DeviceKind::Software => {
                fall_back(format!("Vulkan offers only {}, which is slower", device.name))
            }
            (Ok(device), _) if may_take_cpu && lacks_rays(device) => {
                fall_back(format!("{} cannot trace rays", device.name))
            }
            (Ok(device), _) => Self::on_vulkan(device, settings),
            (Err(why), _) if may_take_cpu => fall_back(why.to_string()),
            (Err(why), _) if settings.triptych.is_some() => {
                Err(why.context("the triptych is not available"))
            }
            (Err(why), _) if settings.is_realtime() => Err(why.context(
                "`Settings::lighting` realtime needs Vulkan (path with `Settings::denoise` works without it)",
            )),
            (Err(why), _) if let Some(setting) = settings.needs_graph() => Err(why.context(format!("{setting} needs Vulkan"))),
            (Err(why), Pipeline::Auto | Pipeline::Cpu) => Err(why),
            (Err(why), named) => Err(why.context(format!("the {named} pipeline is not available"))),
        }
    }

    fn on_cpu(machine: &Machine, cpu_fallback_reason: Option<String>) -> Self {
        Self {
            backend: BackendKind::Cpu,
            layout: Layout::Single(Technique::Cpu),
            tracer: None,
            device_name: machine.cpu_name.into(),
            reasons: cpu_fallback_reason
                .iter()
                .map(|why| format!("the pipeline is cpu: {why}"))
                .collect(),
            cpu_fallback_reason,
        }
    }

    fn on_vulkan(device: &DeviceInfo, settings: &Settings) -> Result<Self> {
        let mut reasons = Vec::new();
        let layout = match settings.triptych {
            None => Layout::Single(technique(device, settings.pipeline)?),
            Some(Triptych { pipelines, shows_difference: false }) => {
                Layout::Triptych(panels(device, pipelines)?)
            }
            Some(Triptych { pipelines, shows_difference: true }) => {
                Layout::Difference(panels(device, pipelines)?)
            }
        };
        match layout {
            _ if !settings.pipelines().contains(&Pipeline::Auto) => {}
            Layout::Single(chosen) => reasons.push(format!(
                "the pipeline is {}: it is the fastest on Vulkan",
                chosen.pipeline()
            )),
            _ => reasons
                .push("each panel left open has the next pipeline that the device offers".into()),
        }
        let tracer =
            settings.has_traced_lighting().then(|| tracer(device, layout, settings)).transpose()?;
        reasons.extend(tracer.map(|(_, reason)| reason.to_owned()));
        Ok(Self {
            backend: BackendKind::Vulkan,
            layout,
            tracer: tracer.map(|(tracer, _)| tracer),
            device_name: device.name.clone(),
            reasons,
            cpu_fallback_reason: None,
        })
    }

    #[cfg(feature = "viewer")]
    pub fn is_on_vulkan(&self) -> bool {
        self.backend == BackendKind::Vulkan
    }

    /// The pipelines that draw: one, or the three of a triptych.
    pub fn pipelines(&self) -> Vec<Pipeline> {
        self.layout.techniques().iter().map(|&technique| technique.pipeline()).collect()
    }
}

/// Resolves a pipeline on a device. One that was named is never replaced.
fn technique(device: &DeviceInfo, pipeline: Pipeline) -> Result<Technique> {
    if let Some(why) = device.unsupported_reason(pipeline) {
        bail!("the {pipeline} pipeline is not available on {}: {why}", device.name);
    }
    Ok(match pipeline {
        // `Compute` is the fastest on lavapipe, and needs only the baseline; see docs/performance.md.
        Pipeline::Auto | Pipeline::Compute => Technique::Compute,
        Pipeline::Mesh => Technique::Mesh,
        Pipeline::Rt => Technique::Rt,
        Pipeline::Query => Technique::Query,
        Pipeline::Vertex => Technique::Vertex,
        Pipeline::Cpu => Technique::Cpu,
    })
}

/// Resolves a triptych's panels. Each `Auto` takes the next pipeline that is offered and not in use.
fn panels(device: &DeviceInfo, mut pipelines: [Pipeline; 3]) -> Result<[Technique; 3]> {
    for panel in 0..3 {
        let is_free = |pipeline: &&Pipeline| {
            device.unsupported_reason(**pipeline).is_none() && !pipelines.contains(pipeline)
        };
        if let (Pipeline::Auto, Some(&free)) =
            (pipelines[panel], Pipeline::ALL.iter().find(is_free))
        {
            pipelines[panel] = free;
        }
    }
    let [left, middle, right] = pipelines.map(|pipeline| technique(device, pipeline));
    Ok([left?, middle?, right?])
}

/// Chooses how lighting rays are traced, and gives the reason.
fn tracer(
    device: &DeviceInfo,
    layout: Layout,
    settings: &Settings,
) -> Result<(Tracer, &'static str)> {
    Ok(if layout == Layout::Single(Technique::Query) {
        (Tracer::Queries, "lighting uses ray queries: the pipeline does")
    } else if device.has(Feature::Rt) {
        (Tracer::Pipeline, "lighting uses a ray-tracing pipeline: it is faster than ray queries")
    } else if device.has(Feature::Query) {
        (Tracer::Queries, "lighting uses ray queries: ray-tracing pipelines are not available")
    } else {
        let [rt, query] = [Pipeline::Rt, Pipeline::Query]
            .map(|pipeline| device.unsupported_reason(pipeline).unwrap_or_default());
        let lighting = if settings.is_realtime() { " with `Settings::lighting` path" } else { "" };
        bail!(
            "`Settings::lighting`: {} cannot trace rays; for rt {rt}, and for query {query}; `Pipeline::Cpu`{lighting} needs neither",
            device.name
        )
    })
}

impl Layout {
    pub fn techniques(&self) -> &[Technique] {
        match self {
            Self::Single(only) => std::slice::from_ref(only),
            Self::Triptych(panels) | Self::Difference(panels) => panels,
        }
    }
}

impl Technique {
    pub fn traces_rays(self) -> bool {
        self.pipeline().traces_rays()
    }

    pub fn pipeline(self) -> Pipeline {
        match self {
            Technique::Compute => Pipeline::Compute,
            Technique::Mesh => Pipeline::Mesh,
            Technique::Rt => Pipeline::Rt,
            Technique::Query => Pipeline::Query,
            Technique::Vertex => Pipeline::Vertex,
            Technique::Cpu => Pipeline::Cpu,
        }
    }
}
