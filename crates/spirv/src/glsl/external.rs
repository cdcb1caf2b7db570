//! Runs the compilers and validators that are programs on the `PATH`.

use std::io::ErrorKind;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};

/// A program that is not on the `PATH`, and what to install to get it.
#[derive(Debug)]
pub struct NotInstalled(pub String);

impl std::fmt::Display for NotInstalled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let package = match self.0.as_str() {
            "glslc" => "the Vulkan SDK, or the package glslc or shaderc",
            "slangc" => "the Vulkan SDK, or a release of Slang",
            "spirv-val" => "the Vulkan SDK, or the package spirv-tools",
            _ => "the Vulkan SDK, or the package glslang",
        };
        write!(f, "{} is not on the PATH; install {package}", self.0)
    }
}

impl std::error::Error for NotInstalled {}

/// Runs a program, and returns what it has printed. If it fails, that is the error.
pub fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(anyhow!(NotInstalled(program)));
        }
        other => other.with_context(|| format!("cannot run {program}"))?,
    };
    let messages =
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim_end().to_owned();
    ensure!(
        output.status.success() || !messages.is_empty(),
        "{program} has failed: {}",
        output.status
    );
    ensure!(output.status.success(), "{messages}");
    Ok(messages)
}

/// `spirv-val`, for Vulkan 1.2.
pub fn spirv_val() -> Command {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.2"]);
    command
}

/// `glslc`, with the options that every shader is compiled with: for Vulkan 1.2, and with its source.
pub fn glslc() -> Command {
    let mut command = Command::new("glslc");
    command.args(["--target-env=vulkan1.2", "-g"]);
    command
}
