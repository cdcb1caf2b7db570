//! Tests of planning and scheduling, which need no device.

use anyhow::anyhow;
use glam::DVec2;

use super::method::{BackendKind, Machine, Method};
use super::schedule::{Schedule, jitters};
use super::{DeviceInfo, Lighting, Pipeline, Settings, Triptych};
use crate::gpu::{DeviceKind, Feature};
use crate::passes::path::Tracer;

fn device(kind: DeviceKind, missing: &[Feature]) -> DeviceInfo {
    let missing = missing.iter().map(|&feature| (feature, format!("it lacks {feature}"))).collect();
    DeviceInfo {
        name: "Card".into(),
        kind,
        driver: String::new(),
        vulkan_version: [1, 3],
        unusable: None,
        missing,
    }
}

fn choose(device: Option<&DeviceInfo>, settings: &Settings) -> anyhow::Result<Method> {
    let device = &|| device.ok_or_else(|| anyhow!("no driver"));
    let machine = Machine {
        requires_vulkan: false,
        captures: false,
        describes_graph: false,
        may_have_gpu: true,
        cpu_name: "CPU",
        device,
    };
    Method::choose(&machine, settings)
}

#[test]
fn real_time_lighting_takes_any_device_that_traces_rays_and_says_what_else_would_do() {
    let settings =
        |pipeline| Settings { pipeline, lighting: Lighting::Realtime, ..Settings::default() };
    for pipeline in [Pipeline::Auto, Pipeline::Cpu] {
        let method = choose(Some(&device(DeviceKind::Software, &[])), &settings(pipeline)).unwrap();
        assert_eq!(method.backend, BackendKind::Vulkan);
        for device in [None, Some(device(DeviceKind::Discrete, &[Feature::Rt, Feature::Query]))] {
            let error = choose(device.as_ref(), &settings(pipeline)).unwrap_err();
            assert!(format!("{error:#}").contains("path"), "{error:#}");
        }
    }
}

#[test]
#[cfg(feature = "viewer")]
fn only_a_gpu_that_traces_rays_suits_real_time_lighting() {
    let devices = [
        device(DeviceKind::Discrete, &[]),
        device(DeviceKind::Integrated, &[Feature::Query]),
        device(DeviceKind::Discrete, &[Feature::Rt, Feature::Query]),
        device(DeviceKind::Software, &[]),
    ];
    assert_eq!(devices.map(|device| device.is_ray_tracing_gpu()), [true, true, false, false]);
}

#[test]
fn auto_takes_a_gpu_that_can_do_the_job_and_never_a_software_device() {
    let (gpu, software) = (device(DeviceKind::Discrete, &[]), device(DeviceKind::Software, &[]));
    let without_rays = device(DeviceKind::Discrete, &[Feature::Rt, Feature::Query]);
    for (device, lighting, backend, reason) in [
        (Some(&gpu), Lighting::Path, BackendKind::Vulkan, "fastest"),
        (Some(&without_rays), Lighting::Direct, BackendKind::Vulkan, "fastest"),
        (Some(&without_rays), Lighting::Hybrid, BackendKind::Cpu, "cannot trace rays"),
        (Some(&software), Lighting::Direct, BackendKind::Cpu, "only Card"),
        (Some(&software), Lighting::Path, BackendKind::Cpu, "only Card"),
        (None, Lighting::Path, BackendKind::Cpu, "no driver"),
    ] {
        let method = choose(device, &Settings { lighting, ..Settings::default() }).unwrap();
        assert_eq!(method.backend, backend);
        assert!(method.reasons[0].contains(reason), "{:?}", method.reasons);
    }
}

#[test]
fn the_cpu_pipeline_and_a_machine_without_a_gpu_open_no_device() {
    let machine = Machine {
        requires_vulkan: false,
        captures: false,
        describes_graph: false,
        may_have_gpu: false,
        cpu_name: "CPU",
        device: &|| panic!("it was opened"),
    };
    for pipeline in [Pipeline::Auto, Pipeline::Cpu] {
        let method = Method::choose(
            &machine,
            &Settings { pipeline, lighting: Lighting::Path, ..Settings::default() },
        );
        assert_eq!(method.unwrap().backend, BackendKind::Cpu);
    }
}

#[test]
fn what_a_device_cannot_do_is_refused_and_never_replaced() {
    let bare = device(DeviceKind::Discrete, &[Feature::Mesh, Feature::Rt, Feature::Query]);
    for (device, settings, message) in [
        (
            Some(&bare),
            Settings { pipeline: Pipeline::Mesh, ..Settings::default() },
            "it lacks mesh",
        ),
        (
            Some(&bare),
            Settings {
                pipeline: Pipeline::Compute,
                lighting: Lighting::Path,
                ..Settings::default()
            },
            "cannot trace rays",
        ),
        (None, Settings { pipeline: Pipeline::Rt, ..Settings::default() }, "no driver"),
        (None, Settings { triptych: Some(Triptych::default()), ..Settings::default() }, "triptych"),
    ] {
        let error = format!("{:#}", choose(device, &settings).unwrap_err());
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn open_panels_and_the_tracer_take_what_the_device_offers() {
    let queries_only = device(DeviceKind::Integrated, &[Feature::Mesh, Feature::Rt]);
    let triptych = Triptych {
        pipelines: [Pipeline::Auto, Pipeline::Compute, Pipeline::Auto],
        shows_difference: false,
    };
    let settings =
        Settings { triptych: Some(triptych), lighting: Lighting::Path, ..Settings::default() };
    let method = choose(Some(&queries_only), &settings).unwrap();
    assert_eq!(method.pipelines(), [Pipeline::Query, Pipeline::Compute, Pipeline::Vertex]);
    assert_eq!(method.tracer, Some(Tracer::Queries));
}

/// The rows of each remaining frame's sample, and whether that is presented.
fn remaining(mut schedule: Schedule) -> Vec<(std::ops::Range<u32>, bool)> {
    let steps = std::iter::from_fn(|| schedule.peek().inspect(|_| schedule.advance()));
    steps.filter_map(|step| step.sample).map(|sample| (sample.rows, sample.is_presented)).collect()
}

#[test]
fn every_row_gets_each_sample_once_and_in_order() {
    for (size, band_pixels) in
        [([1, 1], 9), ([640, 361], 20_000), ([900, 7], 100), ([8, 8], u32::MAX)]
    {
        let (mut schedule, mut taken) =
            (Schedule::new(size, 3, 0, band_pixels), vec![0; size[1] as usize]);
        while let Some(step) = schedule.peek() {
            let sample = step.sample.unwrap();
            let rows = sample.rows;
            assert!(rows.len() == 1 || rows.len() as u32 * size[0] / 2 <= band_pixels);
            for row in rows {
                assert_eq!(taken[row as usize], sample.index);
                taken[row as usize] += 1;
            }
            schedule.advance();
        }
        assert!(taken.iter().all(|&count| count == 3));
    }
}

#[test]
fn in_a_window_bands_may_change_size_and_only_whole_or_last_samples_are_denoised() {
    let mut schedule = Schedule::new([1280, 720], 3, 0, 1280 * 240).for_window();
    schedule.advance();
    schedule.set_band_pixels(u32::MAX);
    assert_eq!(schedule.frames_left(), 3);
    assert_eq!(remaining(schedule), [(240..720, false), (0..720, true), (0..720, true)]);
}

#[test]
fn a_cancelled_schedule_still_gives_every_row_a_sample_and_ends_with_a_presented_one() {
    let mut schedule = Schedule::new([1280, 720], 9, 0, 1280 * 240);
    schedule.advance();
    schedule.cancel();
    assert_eq!(remaining(schedule), [(240..480, false), (480..720, true)]);
}

#[test]
fn samples_are_centred_and_share_no_row_or_column() {
    for (count, seed) in [(1, 0), (1, 9), (4, 0), (7, 0), (64, 3)] {
        let samples = jitters(count, seed);
        assert!(samples.iter().sum::<DVec2>().length() < 1e-12);
        for axis in 0..2 {
            let mut cells: Vec<_> =
                samples.iter().map(|s| ((s[axis] + 0.5) * f64::from(count)) as u32).collect();
            cells.sort();
            assert!(cells.into_iter().eq(0..count));
        }
    }
}

#[test]
fn four_samples_are_the_rotated_grid_and_a_seed_changes_them() {
    let eighths: Vec<_> = jitters(4, 0).iter().map(|s| (s * 8.0).as_ivec2().to_array()).collect();
    assert_eq!(eighths, [[1, -3], [-3, -1], [3, 1], [-1, 3]]);
    assert_ne!(jitters(16, 0), jitters(16, 1));
}
