//! What can be learnt or configured about drivers before any is loaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The path prefixes of GPU device nodes on Linux, which `./dev` reads too. Mesa's and AMD's drivers use a render
/// node, and NVIDIA's, Jetson's, Arm's, Qualcomm's, Vivante's, Imagination's and WSL's their own. NVIDIA's creates its
/// nodes at first use, so its folder in `/proc` counts.
const DEVICE_NODES: &str = include_str!("device_nodes.txt");

/// Returns false only where it is certain that Vulkan has nothing but software devices to offer.
///
/// Asking Vulkan would load every driver, and lavapipe brings all of LLVM with it.
pub fn may_have_gpu() -> bool {
    !cfg!(target_os = "linux") || has_device_node(Path::new("/"))
}

fn has_device_node(root: &Path) -> bool {
    DEVICE_NODES.lines().filter_map(|line| line[1..].rsplit_once('/')).any(|(folder, prefix)| {
        let mut entries = root.join(folder).read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
    })
}

/// Where the Vulkan loader may lie outside the dynamic linker's search path. On macOS, that has neither the Vulkan SDK
/// nor Homebrew.
pub(super) fn loader_paths(
    os: &str,
    variable: impl Fn(&'static str) -> Option<OsString>,
) -> Vec<PathBuf> {
    let named = ["VULKAN_SDK", "HOMEBREW_PREFIX"].into_iter().filter_map(variable);
    let prefixes = named.chain(["/opt/homebrew", "/usr/local", "/opt/local"].map(OsString::from));
    let paths = prefixes.map(|prefix| Path::new(&prefix).join("lib/libvulkan.1.dylib"));
    paths.filter(|path| os == "macos" && path.has_root()).collect()
}

/// Caps the thread pools of lavapipe and the `exr` crate. It does nothing once a second thread has
/// started.
pub fn limit_external_threads(threads: usize) {
    if Path::new("/proc/self/task").read_dir().is_ok_and(|tasks| tasks.count() == 1) {
        for name in ["LP_NUM_THREADS", "RAYON_NUM_THREADS"] {
            // SAFETY: this is the process's only thread, so nothing else reads the environment.
            unsafe { std::env::set_var(name, threads.to_string()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn the_program_and_the_dev_script_find_the_same_gpus() {
        for (node, is_gpu) in [
            ("dev/dri/renderD128", true),
            ("dev/nvidiactl", true),
            ("proc/driver/nvidia/version", true),
            ("dev/nvhost-gpu", true),
            ("dev/nvgpu/igpu0/ctrl", true),
            ("dev/mali0", true),
            ("dev/dxg", true),
            ("dev/dri/card0", false),
            ("dev/nvme0", false),
        ] {
            let root = tempfile::tempdir().unwrap();
            std::fs::create_dir_all(root.path().join(node)).unwrap();
            assert_eq!(has_device_node(root.path()), is_gpu, "{node}");
            let script = r#"root=$0 toolchain=none; . "$root/scripts/toolchain.sh"; has_gpu "$1""#;
            let mut bash = std::process::Command::new("bash");
            bash.args(["-c", script, env!("CARGO_MANIFEST_DIR")]).arg(root.path());
            assert_eq!(bash.status().unwrap().code(), Some(i32::from(!is_gpu)), "{node}");
        }
    }

    #[test]
    fn macos_looks_for_the_loader_of_the_sdk_and_of_homebrew() {
        let variable = |name| Some(if name == "VULKAN_SDK" { "/sdk" } else { "" }.into());
        let expected = ["/sdk/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib"];
        assert_eq!(loader_paths("macos", variable)[..2], expected.map(PathBuf::from));
        assert!(loader_paths("linux", variable).is_empty());
    }
}
