//! Driver failures, small limits and discrete GPUs, which `support/loader.c` simulates on top of lavapipe.
#![cfg(target_os = "linux")]

use std::mem::offset_of;

use ash::vk::PhysicalDeviceVulkan12Properties as Limits;

use crate::cli::shell_with_tile;
use crate::errors::assert_rejected;
use crate::support::{Geometry, LoaderShim, Model, Shell};

const OUT_OF_HOST_MEMORY: i32 = -1;
const OUT_OF_DEVICE_MEMORY: i32 = -2;
const DEVICE_LOST: i32 = -4;

#[test]
fn device_loss_or_out_of_memory_at_any_point_is_a_clear_error_and_writes_nothing() {
    let (loader, shell) = (LoaderShim::new(""), shell_with_tile());
    for (failing, result, words) in [
        ("vkQueueSubmit2KHR", DEVICE_LOST, "was lost"),
        ("vkWaitSemaphores", DEVICE_LOST, "was lost"),
        ("vkGetSemaphoreCounterValue", DEVICE_LOST, "was lost"),
        ("vkAllocateMemory", OUT_OF_DEVICE_MEMORY, "is out of memory"),
        ("vkAllocateMemory", OUT_OF_HOST_MEMORY, "the host is out of memory"),
        ("vkCreateImage", OUT_OF_DEVICE_MEMORY, "memory"),
    ] {
        // The failure is injected after more and more calls, until the render finishes first.
        for calls in (0..).map(|power| 3_u32.pow(power) - 1) {
            loader.build(&format!("FAILING={failing:?} FROM={calls} TO=~0u RESULT={result}"));
            let run = loader.run(shell.plain("render tile.glb --pipeline rt --size 9x9 -o x.png"));
            if calls > 0 && run.status == 0 {
                break;
            }
            assert_rejected(&run, &format!("{failing} after {calls}"), &[words]);
            assert_eq!(shell.files(), ["tile.glb"]);
        }
        std::fs::remove_file(shell.path("x.png")).unwrap();
    }
}

#[test]
fn discrete_gpu_workgroup_sizes_render_the_same_images() {
    let (loader, shell) = (LoaderShim::new("IS_GPU"), Shell::new());
    Model::of(&Geometry::sphere(), serde_json::json!({})).save(&shell.path("ball.glb"));
    assert!(loader.run(shell.plain("info")).stdout.contains("discrete"));
    let view = "ball.glb --grid 9 --size 97x61 --eye 1,3,12 --samples 2";
    for flags in ["", "--lod-error 1 --pipelines cpu,compute,mesh,vertex"] {
        let run = loader.run(shell.command(&format!("compare {view} {flags}")));
        assert_eq!(run.status, 0, "{flags}: {}{}", run.stdout, run.stderr);
    }
    // So many instances take a prefix sum of several workgroups.
    let crowd = "ball.glb --grid 40 --size 97x61 --samples 1 --lod-error 1";
    assert!(
        loader.run(shell.command(&format!("graph {crowd}"))).stdout.contains("reduce batch counts")
    );
    let run =
        loader.run(shell.command(&format!("compare {crowd} --pipelines cpu,compute,mesh,vertex")));
    assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);

    shell.ok(&format!("render {view} --lighting path -o software.png"));
    loader.run(shell.command(&format!("render {view} --lighting path -o gpu.png")));
    shell.ok("diff software.png gpu.png");
}

#[test]
fn a_device_with_too_few_descriptors_is_refused_at_once_and_one_with_just_enough_renders() {
    let (loader, shell) = (LoaderShim::new(""), shell_with_tile());
    let heavy = "render tile.glb --pipeline compute --size 24x16 --lighting realtime --taa --samples 4 --turntable 2 \
        --aov color,depth,motion --debug-view wireframe --ground";
    shell.ok(&format!("{heavy} -o plain{{frame}}{{aov}}.png"));
    for (offset, min, name) in [
        (
            offset_of!(Limits, max_per_stage_descriptor_update_after_bind_sampled_images),
            128,
            "textures",
        ),
        (offset_of!(Limits, max_descriptor_set_update_after_bind_samplers), 16, "samplers"),
        (
            offset_of!(Limits, max_per_stage_descriptor_update_after_bind_storage_images),
            64,
            "storage images",
        ),
        (
            offset_of!(Limits, max_per_stage_descriptor_update_after_bind_storage_buffers),
            256,
            "buffers",
        ),
        (offset_of!(Limits, max_update_after_bind_descriptors_in_all_pools), 1280, "buffers"),
    ] {
        loader.build(&format!("IS_GPU LIMIT_OFFSET={offset} LIMIT={}", min - 1));
        let refused = loader.run(shell.plain("render tile.glb --pipeline compute -o x.png"));
        assert_rejected(&refused, name, &["lacks room for", name]);
        assert_eq!(loader.run(shell.plain("render tile.glb --size 9x9 -o auto.png")).status, 0);

        loader.build(&format!("LIMIT_OFFSET={offset} LIMIT={min}"));
        let run = loader.run(shell.plain(&format!("{heavy} -o small{{frame}}{{aov}}.png")));
        assert_eq!(run.status, 0, "{name}: {}", run.stderr);
        let [plain, small] = ["plain", "small"].map(|name| {
            let last = shell
                .files()
                .into_iter()
                .rfind(|file| file.starts_with(name) && file.contains("color"));
            std::fs::read(shell.path(&last.unwrap())).unwrap()
        });
        assert!(plain == small, "{name}");
    }
}
