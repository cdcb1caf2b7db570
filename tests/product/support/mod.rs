//! Helpers that render with every pipeline, and that run the binary.

mod model;
#[cfg(target_os = "linux")]
mod shim;
pub mod sources;
#[cfg(feature = "viewer")]
pub mod window;

use std::cell::Cell;
use std::path::{Path, PathBuf};

pub use model::{Geometry, Model};
#[cfg(target_os = "linux")]
pub use shim::LoaderShim;
use triptych::{Aov, DeviceOptions, Feature, Picture, Pipeline, Renderer, Scene, Settings};
#[cfg(feature = "viewer")]
pub use window::Viewer;

pub const PIPELINES: [Pipeline; 6] = [
    Pipeline::Compute,
    Pipeline::Mesh,
    Pipeline::Rt,
    Pipeline::Query,
    Pipeline::Vertex,
    Pipeline::Cpu,
];

/// What the programs that a test starts run on.
#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    Default,
    SwiftShader,
    /// Weston at a scale factor, with SwiftShader: conda-forge's lavapipe has no Wayland surfaces.
    #[cfg(feature = "viewer")]
    Wayland(u32),
}

thread_local! {
    pub static PLATFORM: Cell<Platform> = const { Cell::new(Platform::Default) };
}

fn test_device() -> Option<String> {
    std::env::var("TRIPTYCH_TEST_DEVICE").ok().filter(|_| PLATFORM.get() == Platform::Default)
}

/// The variable that selects the platform's driver, unless that is the default one.
fn driver_variable() -> Option<(&'static str, PathBuf)> {
    (PLATFORM.get() != Platform::Default).then(|| {
        let manifest = project_path(".toolchain/drivers/swiftshader.json");
        assert!(manifest.exists(), "./dev test unpacks SwiftShader on Debian");
        ("VK_DRIVER_FILES", manifest)
    })
}

/// A pipeline under test, on a device whose optional features may be disabled.
pub struct Backend<'a> {
    pub name: String,
    pub pipeline: Pipeline,
    pub renderer: &'a mut Renderer,
}

impl Backend<'_> {
    pub fn rasterizes(&self) -> bool {
        !matches!(self.pipeline, Pipeline::Rt | Pipeline::Query)
    }

    pub fn render<const N: usize>(
        &mut self,
        scene: &Scene,
        settings: &Settings,
        aovs: [Aov; N],
    ) -> [Picture; N] {
        let mut settings = settings.clone();
        settings.pipeline = self.pipeline;
        let pictures = self.renderer.render_aovs(scene, &settings, &aovs);
        pictures.unwrap_or_else(|error| panic!("{}: {error:#}", self.name)).try_into().unwrap()
    }

    pub fn ids(&mut self, scene: &Scene, settings: &Settings, aov: Aov) -> Vec<i32> {
        self.render(scene, settings, [aov])[0].ids().unwrap().to_vec()
    }

    pub fn floats(&mut self, scene: &Scene, settings: &Settings, aov: Aov) -> Vec<f32> {
        self.render(scene, settings, [aov])[0].floats().unwrap().to_vec()
    }
}

pub fn with_renderer(disable: &[Feature], test: impl FnOnce(&mut Renderer)) {
    let mut options = DeviceOptions::default();
    (options.device, options.disable, options.validate) = (test_device(), disable.to_vec(), true);
    let mut renderer = Renderer::new(&options).unwrap();
    test(&mut renderer);
    renderer.close().unwrap();
}

/// Runs `test` with GPU shading, then with CPU shading. For tests that do not depend on how the
/// visibility buffer is filled.
pub fn each_shading_backend(mut test: impl FnMut(&mut Backend)) {
    with_renderer(&[], |renderer| {
        for pipeline in [Pipeline::Auto, Pipeline::Cpu] {
            test(&mut Backend { name: pipeline.to_string(), pipeline, renderer });
        }
    });
}

/// Runs `test` on `rt`, `query` and `cpu`, each of which also traces the secondary rays.
pub fn each_ray_tracing_backend(mut test: impl FnMut(&mut Backend)) {
    with_renderer(&[], |renderer| {
        let available = renderer.pipelines();
        assert!(
            available.contains(&Pipeline::Rt) || available.contains(&Pipeline::Query),
            "{} traces no rays, so this test could check nothing",
            renderer.device_name()
        );
        for pipeline in [Pipeline::Rt, Pipeline::Query, Pipeline::Cpu] {
            if available.contains(&pipeline) || test_device().is_none() {
                test(&mut Backend { name: pipeline.to_string(), pipeline, renderer });
            }
        }
    });
}

/// Runs `test` on `compute` alone. For tests of GPU lighting that depend neither on the visibility
/// pipeline nor on how rays are traced.
pub fn on_device(test: impl FnOnce(&mut Backend)) {
    with_renderer(&[], |renderer| {
        test(&mut Backend { name: "compute".into(), pipeline: Pipeline::Compute, renderer })
    });
}

/// Runs `test` on every pipeline, `compute` first, then on those that a device with only the
/// baseline features offers.
pub fn each_backend(mut test: impl FnMut(&mut Backend)) {
    let baseline = [Feature::Mesh, Feature::Rt, Feature::Query, Feature::Atomics64];
    let configurations: [(&[Feature], &str, &[Pipeline]); 2] = [
        (&[], "", &PIPELINES),
        (&baseline, " (baseline)", &[Pipeline::Compute, Pipeline::Vertex, Pipeline::Cpu]),
    ];
    for (disable, suffix, expected) in configurations {
        with_renderer(disable, |renderer| {
            let available = renderer.pipelines();
            // Only a device named by `TRIPTYCH_TEST_DEVICE` may lack a pipeline.
            assert!(
                available == expected || test_device().is_some(),
                "the device offers {available:?}"
            );
            // The CPU's pipeline does not depend on the device's features.
            for pipeline in available
                .into_iter()
                .filter(|&pipeline| disable.is_empty() || pipeline != Pipeline::Cpu)
            {
                test(&mut Backend { name: format!("{pipeline}{suffix}"), pipeline, renderer });
            }
        });
    }
}

pub fn settings(size: [u32; 2]) -> Settings {
    let mut settings = Settings::default();
    settings.size = size;
    settings
}

pub fn look_at(size: [u32; 2], eye: [f64; 3], target: [f64; 3], fov: f64) -> Settings {
    let mut settings = settings(size);
    (settings.camera.eye, settings.camera.target, settings.camera.fov) =
        (Some(eye), Some(target), Some(fov));
    settings
}

/// A view of the plane z = 0 in which the point (x, -y) lands x pixels from the left and y from the
/// top.
pub fn pixel_grid(size: [u32; 2]) -> Settings {
    let [x, y] = size.map(|side| f64::from(side) / 2.0);
    let mut settings = look_at(size, [x, -y, y], [x, -y, 0.0], 90.0);
    settings.samples = Some(1);
    settings
}

pub fn project_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Whether golden files are to be rewritten instead of checked.
pub fn updates_golden() -> bool {
    std::env::var_os("TRIPTYCH_UPDATE_GOLDEN").is_some()
}

/// A path in the corpus. A test that calls this is marked `#[ignore]`.
pub fn corpus(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("TRIPTYCH_CORPUS").expect("TRIPTYCH_CORPUS is set")).join(path)
}

/// A hash of `seed`, from 0 to 1.
pub fn noise(seed: u32) -> f32 {
    let mixed = (u64::from(seed) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / (1 << 24) as f32
}

pub fn srgb_to_linear(level: u8) -> f32 {
    let value = f64::from(level) / 255.0;
    (if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }) as f32
}

/// The environment of a machine with no Vulkan driver.
pub const NO_DRIVER: [(&str, &str); 2] =
    [("VK_DRIVER_FILES", "none.json"), ("VK_ADD_DRIVER_FILES", "")];

/// A temporary directory in which to run the binary.
pub struct Shell(pub tempfile::TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The command exactly as a user would type it. `line` is split at spaces.
    pub fn plain(&self, line: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::cargo::cargo_bin_cmd!("triptych");
        command.current_dir(self.0.path()).args(line.split_whitespace()).envs(driver_variable());
        command
    }

    /// The command, with validation and the test device added if it renders.
    pub fn command(&self, line: &str) -> assert_cmd::Command {
        let mut command = self.plain(line);
        if matches!(line.split(' ').next(), Some("render" | "compare" | "bench" | "graph")) {
            command.arg("--validate");
            let device = test_device().filter(|_| !line.contains("--device"));
            command.args(device.map(|device| format!("--device={device}")));
        }
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line))
    }

    /// The standard output of a run that succeeds.
    pub fn ok(&self, line: &str) -> String {
        let Run { status, stdout, stderr } = self.run(line);
        assert_eq!(status, 0, "{line}\n{stdout}{stderr}");
        stdout
    }

    pub fn json(&self, line: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }
}

impl Run {
    pub fn of(command: &mut assert_cmd::Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().expect("killed by a signal"), stdout, stderr }
    }
}
