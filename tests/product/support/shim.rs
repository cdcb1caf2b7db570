//! A Vulkan loader in front of the real one, which `loader.c` describes.

use std::process::Command;

use super::{Run, Shell, project_path, with_renderer};

pub struct LoaderShim {
    folder: Shell,
    real: String,
}

impl LoaderShim {
    /// Builds the shim with these space-separated definitions of macros.
    pub fn new(macros: &str) -> Self {
        let mut maps = String::new();
        with_renderer(&[], |_| maps = std::fs::read_to_string("/proc/self/maps").unwrap());
        let line = maps.lines().find(|line| line.contains("/libvulkan.so")).unwrap();
        let shim = Self { folder: Shell::new(), real: line[line.find('/').unwrap()..].to_owned() };
        shim.build(macros);
        shim
    }

    pub fn build(&self, macros: &str) {
        let mut cc = Command::new("cc");
        // Were the shim unloaded with one Vulkan instance, the next would find the real loader.
        cc.args(["-shared", "-fPIC", "-Wl,-z,nodelete", "-o"])
            .arg(self.folder.path("libvulkan.so.1"));
        cc.arg(format!("-DLOADER={:?}", self.real));
        cc.args(macros.split_whitespace().map(|definition| format!("-D{definition}")));
        assert!(cc.arg(project_path("tests/product/support/loader.c")).status().unwrap().success());
    }

    /// The `LD_LIBRARY_PATH` under which a program loads the shim.
    pub fn library_path(&self) -> String {
        let library_path = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
        format!("{}:{library_path}", self.folder.path("").display())
    }

    pub fn run(&self, mut command: assert_cmd::Command) -> Run {
        Run::of(command.env("LD_LIBRARY_PATH", self.library_path()))
    }
}
