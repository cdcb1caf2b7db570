//! `triptych info`

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::args::DeviceArgs;
use super::{Outcome, print};
use crate::flags::name_flags;
use crate::{AlphaMode, CameraInfo, DeviceInfo, DeviceOptions, Devices, Feature, Pipeline, Scene};

/// The memory needed to list one instance, as JSON values and as text.
const JSON_BYTES_PER_INSTANCE: u64 = 2000;

#[derive(clap::Args)]
pub struct Info {
    /// A glTF, FBX, COLLADA, OBJ, PLY, STL, 3MF, OFF, XYZ, SPZ or .splat file to describe, which needs no device [default: list the devices]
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
                let scene = Scene::load(path)?;
                let bytes = JSON_BYTES_PER_INSTANCE * scene.instances().count() as u64;
                let step = format_args!("listing the instances of {}", path.display());
                let _reservation = triptych_base::memory::reserve(bytes, step)?;
                print::json(&model_json(&scene))
            }
            Some(path) => print::line(model_text(&Scene::load(path)?)),
            None => self.list_devices(),
        }?;
        Ok(Outcome::Done)
    }

    /// Lists all devices, unusable ones included. Fails only if `--device` names none that is
    /// usable.
    fn list_devices(self) -> Result<()> {
        let DeviceArgs { device, disable } = self.device;
        let options = DeviceOptions { device, disable, ..DeviceOptions::default() };
        let Devices { vulkan, selected, cpu, .. } = options.devices();
        let no_device_reason = selected.as_ref().err().map(name_flags);
        let mut devices = vulkan
            .iter()
            .enumerate()
            .map(|(index, device)| (index, device, selected.as_ref().ok() == Some(&index)));
        if self.json {
            let devices = Vec::from_iter(devices.map(device_json));
            print::json(&json!({ "devices": devices, "cpu": cpu, "no_device": no_device_reason }))?;
        } else {
            devices.try_for_each(|device| print::line(device_text(device)))?;
            print::line(format_args!("The cpu pipeline runs on the {cpu}"))?;
            if let (Some(reason), None) = (no_device_reason, &options.device) {
                print::line(format_args!("It is the only one here: {reason}"))?;
            }
        }
        if options.device.is_some() { Ok(selected.map(drop)?) } else { Ok(()) }
    }
}

fn device_json((index, device, is_selected): (usize, &DeviceInfo, bool)) -> Value {
    let pipelines = Pipeline::ALL.iter().map(|&pipeline| {
        let reason = device.unsupported_reason(pipeline).map(name_flags);
        json!({ "pipeline": pipeline.to_string(), "available": reason.is_none(), "reason": reason })
    });
    json!({
        "index": index,
        "name": device.name,
        "type": device.kind.to_string(),
        "driver": device.driver,
        "vulkan": format!("{}.{}", device.vulkan_version[0], device.vulkan_version[1]),
        "selected": is_selected,
        "atomics64": device.has(Feature::Atomics64),
        "pipelines": pipelines.collect::<Vec<_>>(),
    })
}

fn device_text((index, device, is_selected): (usize, &DeviceInfo, bool)) -> String {
    let DeviceInfo { name, kind, driver, vulkan_version: [major, minor], .. } = device;
    let mut text = format!("{index}: {name}{}", if is_selected { " (selected)" } else { "" });
    text += &format!("\n   {kind}, Vulkan {major}.{minor}, {driver}");
    for &pipeline in Pipeline::ALL {
        let verdict = match device.unsupported_reason(pipeline) {
            Some(reason) => format!("no: {}", name_flags(reason)),
            None if pipeline == Pipeline::Compute && !device.has(Feature::Atomics64) => {
                "yes, in two passes for want of 64-bit atomics".into()
            }
            None => "yes".into(),
        };
        text += &format!("\n   {pipeline:8} {verdict}");
    }
    text
}

fn model_json(scene: &Scene) -> Value {
    let material_indices: HashMap<_, _> =
        scene.materials().map(|(id, _)| id).zip(0_usize..).collect();
    let instances = scene.instances().map(|instance| {
        json!({
            "node": instance.node,
            "mesh": instance.mesh,
            "primitive": instance.primitive,
            "material": material_indices[&instance.material],
            "triangles": instance.triangles,
        })
    });
    let materials = scene.materials().map(|(_, material)| {
        let alpha = match material.alpha {
            AlphaMode::Opaque => "opaque",
            AlphaMode::Mask { .. } => "mask",
            AlphaMode::Blend => "blend",
        };
        json!({ "name": material.name, "alpha": alpha, "double_sided": material.double_sided })
    });
    let textures = scene
        .textures()
        .map(|(_, texture)| json!({ "name": texture.name(), "size": texture.size() }));
    let lights = scene
        .lights()
        .map(|(_, light)| json!({ "name": light.name, "type": light.kind.to_string() }));
    let cameras = scene
        .cameras()
        .into_iter()
        .map(|camera| json!({ "name": camera.name, "type": projection(&camera) }));
    let animations = scene
        .animations()
        .into_iter()
        .map(|animation| json!({ "name": animation.name, "seconds": animation.seconds }));
    let [min, max] = scene.bounds();
    json!({
        "name": scene.name(),
        "triangles": scene.statistics().triangles,
        "lines": scene.statistics().lines,
        "points": scene.statistics().points,
        "splats": scene.statistics().splats,
        "bounds": { "min": min, "max": max },
        "instances": instances.collect::<Vec<_>>(),
        "materials": materials.collect::<Vec<_>>(),
        "textures": textures.collect::<Vec<_>>(),
        "lights": lights.collect::<Vec<_>>(),
        "cameras": cameras.collect::<Vec<_>>(),
        "animations": animations.collect::<Vec<_>>(),
        "variants": scene.variants(),
    })
}

fn model_text(scene: &Scene) -> String {
    let statistics = scene.statistics();
    // Printed as f32, to show no more digits than the vertices have.
    let [min, max] =
        scene.bounds().map(|corner| corner.map(|value| (value as f32).to_string()).join(","));
    let mut lines = vec![
        scene.name().to_owned(),
        format!(
            "triangles  {} drawn, {} stored",
            statistics.triangles, statistics.stored_triangles
        ),
        format!(
            "instances  {} of {} primitives",
            scene.instances().count(),
            statistics.stored_primitives
        ),
        format!("materials  {}", scene.materials().count()),
        format!("textures   {}", scene.textures().count()),
        format!("lights     {}", scene.lights().count()),
        format!("bounds     {min} to {max}"),
    ];
    let others = [
        ("lines      ", statistics.lines),
        ("points     ", statistics.points),
        ("splats     ", statistics.splats),
    ];
    lines.splice(
        2..2,
        others.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!("{name}{count}")),
    );
    let cameras = scene.cameras().into_iter().enumerate();
    lines.extend(cameras.map(|(index, camera)| {
        format!("camera {index}   {:?}, {}", camera.name, projection(&camera))
    }));
    let animations = scene.animations().into_iter().enumerate();
    lines.extend(animations.map(|(index, animation)| {
        format!("animation {index}  {:?}, {} s", animation.name, animation.seconds as f32)
    }));
    let variants = scene.variants().into_iter().enumerate();
    lines.extend(variants.map(|(index, name)| format!("variant {index}  {name:?}")));
    lines.join("\n  ")
}

fn projection(camera: &CameraInfo) -> &'static str {
    if camera.is_orthographic { "orthographic" } else { "perspective" }
}
