//! Tests of the shaders that need a device.

#[cfg(target_os = "linux")]
mod amd;
mod lobes;
mod portability;
