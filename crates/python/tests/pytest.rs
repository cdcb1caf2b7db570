//! Runs `python/tests/` on the extension module that Cargo has just built.

#![cfg(unix)]

use std::env::consts::DLL_SUFFIX;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

#[test]
fn the_python_package_passes_pytest() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    // The package is linked together in target/, so that the sources stay as they are.
    let site = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
    let package = site.join("triptych");
    _ = std::fs::remove_dir_all(&site);
    std::fs::create_dir_all(&package).unwrap();
    for entry in root.join("python/triptych").read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_file() && entry.path().extension().is_some_and(|ending| ending != "so") {
            symlink(entry.path(), package.join(entry.file_name())).unwrap();
        }
    }
    let module = std::env::current_exe().unwrap().with_file_name(format!("lib_native{DLL_SUFFIX}"));
    symlink(module, package.join("_native.abi3.so")).unwrap();

    let mut pytest = Command::new(root.join(".toolchain/venv/bin/python"));
    pytest
        .args(["-m", "pytest", "--quiet", "--durations=5"])
        .current_dir(&root)
        .env("PYTHONPATH", &site);
    assert!(pytest.status().expect("./dev test installs Python and pytest").success());
}
