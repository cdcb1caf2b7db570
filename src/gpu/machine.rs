//! What can be learnt or configured about drivers before any is loaded.

use std::path::Path;

/// Returns false only where it is certain that Vulkan has nothing but software devices to offer.
///
/// Asking Vulkan would load every driver, and lavapipe brings all of LLVM with it. On Linux a
/// driver reaches its GPU through a device node: Mesa's and AMD's through a render node, and
/// NVIDIA's, Arm's, Qualcomm's, Vivante's, Imagination's and WSL's through their own.
pub fn may_have_gpu() -> bool {
    const NODE_PREFIXES: [&str; 6] = ["nvidia", "mali", "kgsl", "galcore", "pvr", "dxg"];
    let has_node = |folder: &str, prefixes: &[&str]| {
        let mut entries = Path::new(folder).read_dir().into_iter().flatten().flatten();
        entries.any(|entry| {
            prefixes.iter().any(|&prefix| entry.file_name().to_string_lossy().starts_with(prefix))
        })
    };
    // NVIDIA's driver creates its device nodes at first use.
    !cfg!(target_os = "linux")
        || has_node("/dev/dri", &["renderD"])
        || has_node("/dev", &NODE_PREFIXES)
        || Path::new("/proc/driver/nvidia").exists()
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
