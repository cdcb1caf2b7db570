//! Driver failures and discrete GPUs, which `support/loader.c` simulates on top of lavapipe.
#![cfg(target_os = "linux")]

use std::process::Command;

use crate::cli::shell_with_tile;
use crate::errors::assert_rejected;
use crate::support::{Geometry, Model, Run, Shell, on_device, project_path};

const OUT_OF_HOST_MEMORY: i32 = -1;
const OUT_OF_DEVICE_MEMORY: i32 = -2;
const DEVICE_LOST: i32 = -4;

struct LoaderShim {
    folder: Shell,
    real: String,
}

impl LoaderShim {
    fn new() -> Self {
        let mut maps = String::new();
        on_device(|_| maps = std::fs::read_to_string("/proc/self/maps").unwrap());
        let line = maps.lines().find(|line| line.contains("/libvulkan.so")).unwrap();
        Self { folder: Shell::new(), real: line[line.find('/').unwrap()..].to_owned() }
    }

    fn build(&self, is_gpu: bool, (failing, calls, result): (&str, u32, i32)) {
        let mut cc = Command::new("cc");
        // Were the shim unloaded with one Vulkan instance, the next would find the real loader.
        cc.args(["-shared", "-fPIC", "-Wl,-z,nodelete", "-o"])
            .arg(self.folder.path("libvulkan.so.1"));
        cc.args([format!("-DLOADER={:?}", self.real), format!("-DFAILING={failing:?}")]);
        cc.args([format!("-DCALLS={calls}"), format!("-DRESULT={result}")]);
        cc.arg(format!("-DIS_GPU={}", u8::from(is_gpu)));
        assert!(cc.arg(project_path("tests/product/support/loader.c")).status().unwrap().success());
    }

    fn run(&self, mut command: assert_cmd::Command) -> Run {
        let library_path = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
        Run::of(
            command.env(
                "LD_LIBRARY_PATH",
                format!("{}:{library_path}", self.folder.path("").display()),
            ),
        )
    }
}

#[test]
fn device_loss_or_out_of_memory_at_any_point_is_a_clear_error_and_writes_nothing() {
    let (loader, shell) = (LoaderShim::new(), shell_with_tile());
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
            loader.build(false, (failing, calls, result));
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
    let (loader, shell) = (LoaderShim::new(), Shell::new());
    Model::of(&Geometry::sphere(), serde_json::json!({})).save(&shell.path("ball.glb"));
    loader.build(true, ("", 0, 0));
    assert!(loader.run(shell.plain("info")).stdout.contains("discrete"));
    let view = "ball.glb --grid 9 --size 97x61 --eye 1,3,12 --samples 2";
    for flags in ["", "--lod-error 1 --pipelines cpu,compute,mesh,vertex"] {
        let run = loader.run(shell.command(&format!("compare {view} {flags}")));
        assert_eq!(run.status, 0, "{flags}: {}{}", run.stdout, run.stderr);
    }
    shell.ok(&format!("render {view} --lighting path -o software.png"));
    loader.run(shell.command(&format!("render {view} --lighting path -o gpu.png")));
    shell.ok("diff software.png gpu.png");
}
