//! `triptych info`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use triptych_scene::{AlphaMode, Lens, LightKind, Scene};

use super::args::DeviceArgs;
use super::{Outcome, print};
use crate::gpu::{Adapter, Feature, Features, Instance};
use crate::render::Pipeline;

/// The memory needed to list one instance, as JSON values and as text.
const JSON_BYTES_PER_INSTANCE: u64 = 2000;

#[derive(clap::Args)]
pub struct Info {
    /// A glTF, OBJ, PLY or STL file to describe, which needs no device [default: list the devices]
    model: Option<PathBuf>,
    /// Print JSON; for a model, this lists every instance
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

impl Info {
    pub(super) fn run(self) -> Result<Outcome> {
        match &self.model {
            Some(path) if self.json => {
                let scene = crate::Scene::load(path)?.0;
                let bytes = JSON_BYTES_PER_INSTANCE * scene.instance_count() as u64;
                let step = format_args!("listing the instances of {}", path.display());
                let _reservation = triptych_base::memory::reserve(bytes, step)?;
                print::json(&model_json(&scene))
            }
            Some(path) => print::line(model_text(&crate::Scene::load(path)?.0)),
            None => self.list_devices(),
        }?;
        Ok(Outcome::Done)
    }

    /// Lists all devices, unusable ones included. Fails only if `--device` names none that is
    /// usable.
    fn list_devices(&self) -> Result<()> {
        let found =
            Instance::new(false).and_then(|instance| Ok((Adapter::all(&instance)?, instance)));
        let adapters = found.as_ref().map_or(&[][..], |(adapters, _)| adapters);
        let disabled = self.device.disable.iter().copied().collect();
        let chosen = match &found {
            Ok(_) => Adapter::choose(adapters, self.device.device.as_deref()),
            Err(error) => Err(anyhow!("{error:#}")),
        };
        let is_chosen =
            |adapter: &Adapter| chosen.as_ref().is_ok_and(|chosen| chosen.index == adapter.index);
        let (cpu, no_device_reason) =
            (triptych_cpu::name(), chosen.as_ref().err().map(|error| format!("{error:#}")));
        if self.json {
            let devices: Vec<_> = adapters
                .iter()
                .map(|adapter| device_json(adapter, is_chosen(adapter), disabled))
                .collect();
            print::json(&json!({ "devices": devices, "cpu": cpu, "no_device": no_device_reason }))?;
        } else {
            adapters.iter().try_for_each(|adapter| {
                print::line(device_text(adapter, is_chosen(adapter), disabled))
            })?;
            print::line(format_args!("The cpu pipeline runs on the {cpu}"))?;
            if let (Some(reason), None) = (no_device_reason, &self.device.device) {
                print::line(format_args!("It is the only one here: {reason}"))?;
            }
        }
        if self.device.device.is_some() { chosen.map(drop) } else { Ok(()) }
    }
}

fn has_atomics64(adapter: &Adapter, disabled: Features) -> bool {
    adapter.unusable.is_none()
        && adapter.lacks(Feature::Atomics64).is_none()
        && !disabled.has(Feature::Atomics64)
}

fn device_json(adapter: &Adapter, selected: bool, disabled: Features) -> Value {
    let pipelines = Pipeline::ALL.map(|pipeline| {
        let reason = pipeline.unsupported_reason(adapter, disabled);
        json!({ "pipeline": pipeline.to_string(), "available": reason.is_none(), "reason": reason })
    });
    json!({
        "index": adapter.index,
        "name": adapter.name,
        "type": adapter.kind.name(),
        "driver": adapter.driver,
        "vulkan": format!("{}.{}", adapter.api_version[0], adapter.api_version[1]),
        "selected": selected,
        "atomics64": has_atomics64(adapter, disabled),
        "pipelines": pipelines,
    })
}

fn device_text(adapter: &Adapter, selected: bool, disabled: Features) -> String {
    let Adapter { index, name, driver, api_version: [major, minor], .. } = adapter;
    let mut text = format!("{index}: {name}{}", if selected { " (selected)" } else { "" });
    text += &format!("\n   {}, Vulkan {major}.{minor}, {driver}", adapter.kind.name());
    for pipeline in Pipeline::ALL {
        let verdict = match pipeline.unsupported_reason(adapter, disabled) {
            Some(reason) => format!("no: {reason}"),
            None if pipeline == Pipeline::Compute && !has_atomics64(adapter, disabled) => {
                "yes, in two passes for want of 64-bit atomics".into()
            }
            None => "yes".into(),
        };
        text += &format!("\n   {pipeline:8} {verdict}");
    }
    text
}

fn model_json(scene: &Scene) -> Value {
    let instances = scene.placements.iter().flat_map(|placement| {
        let mesh = &scene.meshes[placement.mesh.0];
        let primitives = mesh.primitives.iter().map(|index| &scene.primitives[index.0]);
        primitives.filter(|primitive| primitive.has_instance_number()).enumerate().map(
            move |(position, primitive)| {
                json!({
                    "node": placement.name,
                    "mesh": mesh.name,
                    "primitive": position,
                    "material": primitive.material.0,
                    "triangles": primitive.file_triangle_count(),
                })
            },
        )
    });
    let materials = scene.materials.iter().map(|material| {
        let alpha = match material.alpha {
            AlphaMode::Opaque => "opaque",
            AlphaMode::Mask { .. } => "mask",
            AlphaMode::Blend => "blend",
        };
        json!({ "name": material.name, "alpha": alpha, "double_sided": material.double_sided })
    });
    let textures = scene
        .textures
        .iter()
        .map(|texture| json!({ "name": texture.name, "size": [texture.width, texture.height] }));
    let lights = scene
        .lights
        .iter()
        .map(|light| json!({ "name": light.name, "type": light_type(light.kind) }));
    let cameras = scene
        .cameras
        .iter()
        .map(|camera| json!({ "name": camera.name, "type": lens_type(camera.lens) }));
    let animations = scene
        .animations()
        .iter()
        .map(|animation| json!({ "name": animation.name, "seconds": animation.duration() }));
    json!({
        "name": scene.name,
        "triangles": scene.triangle_count(),
        "bounds": { "min": scene.bounds.min.to_array(), "max": scene.bounds.max.to_array() },
        "instances": instances.collect::<Vec<_>>(),
        "materials": materials.collect::<Vec<_>>(),
        "textures": textures.collect::<Vec<_>>(),
        "lights": lights.collect::<Vec<_>>(),
        "cameras": cameras.collect::<Vec<_>>(),
        "animations": animations.collect::<Vec<_>>(),
        "variants": scene.variants,
    })
}

fn model_text(scene: &Scene) -> String {
    let stored_count: usize =
        scene.primitives.iter().map(|primitive| primitive.triangles.len()).sum();
    // Printed as f32, to show no more digits than the vertices have.
    let [min, max] = [scene.bounds.min, scene.bounds.max].map(|corner| corner.as_vec3());
    let mut lines = vec![
        scene.name.clone(),
        format!("triangles  {} drawn, {stored_count} stored", scene.triangle_count()),
        format!(
            "instances  {} of {} primitives",
            scene.instances().filter(|instance| instance.primitive.has_instance_number()).count(),
            scene.primitives.iter().filter(|primitive| primitive.has_instance_number()).count()
        ),
        format!("materials  {}", scene.materials.len()),
        format!("textures   {}", scene.textures.len()),
        format!("lights     {}", scene.lights.len()),
        format!("bounds     {},{},{} to {},{},{}", min.x, min.y, min.z, max.x, max.y, max.z),
    ];
    let cameras = scene.cameras.iter().enumerate();
    lines.extend(cameras.map(|(index, camera)| {
        format!("camera {index}   {:?}, {}", camera.name, lens_type(camera.lens))
    }));
    let animations = scene.animations().iter().enumerate();
    lines.extend(animations.map(|(index, animation)| {
        format!("animation {index}  {:?}, {} s", animation.name, animation.duration() as f32)
    }));
    let variants = scene.variants.iter().enumerate();
    lines.extend(variants.map(|(index, name)| format!("variant {index}  {name:?}")));
    lines.join("\n  ")
}

fn light_type(kind: LightKind) -> &'static str {
    match kind {
        LightKind::Directional => "directional",
        LightKind::Point => "point",
        LightKind::Spot { .. } => "spot",
    }
}

fn lens_type(lens: Lens) -> &'static str {
    match lens {
        Lens::Perspective { .. } => "perspective",
        Lens::Orthographic { .. } => "orthographic",
    }
}
