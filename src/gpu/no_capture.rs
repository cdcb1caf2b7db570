//! What stands in for RenderDoc's API on Apple's systems, where RenderDoc does not run.

use anyhow::{Result, bail};

use super::Instance;

pub enum Capturer {}

impl Capturer {
    pub fn new(_: &Instance) -> Result<Self> {
        bail!("`DeviceOptions::capture`: RenderDoc does not run on this system")
    }

    pub fn record<T>(&mut self, _: impl FnOnce() -> Result<T>) -> Result<(T, Vec<u8>)> {
        match *self {}
    }
}
