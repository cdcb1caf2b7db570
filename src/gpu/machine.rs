//! What can be settled about drivers before any is loaded.

use std::path::Path;

/// False only where it is certain that Vulkan has nothing but software to offer.
///
/// Asking Vulkan would load every driver, and lavapipe brings all of LLVM with it. On Linux a
/// driver reaches its GPU through a device node: Mesa's and AMD's through a render node, and
/// NVIDIA's, Arm's, Qualcomm's, Vivante's, Imagination's and WSL's through their own.
pub fn may_have_gpu() -> bool {
    const NODES: [&str; 6] = ["nvidia", "mali", "kgsl", "galcore", "pvr", "dxg"];
    let holds = |folder: &str, prefixes: &[&str]| {
        let mut entries = Path::new(folder).read_dir().into_iter().flatten().flatten();
        entries.any(|it| prefixes.iter().any(|&p| it.file_name().to_string_lossy().starts_with(p)))
    };
    // NVIDIA's driver makes its nodes at first use.
    !cfg!(target_os = "linux")
        || holds("/dev/dri", &["renderD"])
        || holds("/dev", &NODES)
        || Path::new("/proc/driver/nvidia").exists()
}

/// Caps the pools that others make: lavapipe's, and the `exr` crate's. It does nothing once a
/// second thread has started.
pub fn limit_external_threads(threads: usize) {
    if Path::new("/proc/self/task").read_dir().is_ok_and(|tasks| tasks.count() == 1) {
        for name in ["LP_NUM_THREADS", "RAYON_NUM_THREADS"] {
            // SAFETY: this is the process's only thread, so nothing else reads the environment.
            unsafe { std::env::set_var(name, threads.to_string()) };
        }
    }
}
