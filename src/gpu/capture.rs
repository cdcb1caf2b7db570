//! RenderDoc's in-application API.

use std::path::Path;
use std::ptr::null;

use anyhow::{Context, Result, anyhow};
use renderdoc::{InputButton, OverlayBits, RenderDoc, V141};

use super::Instance;

pub struct Capturer(RenderDoc<V141>);

impl Capturer {
    /// Connects to RenderDoc. The instance must have RenderDoc's layer, which loads the library.
    pub fn new(_: &Instance) -> Result<Self> {
        let mut api = RenderDoc::<V141>::new().map_err(|error| {
            anyhow!("`DeviceOptions::capture`: RenderDoc does not answer: {error}")
        })?;
        // RenderDoc's capture keys would write captures where nobody asked for them.
        api.set_capture_keys::<InputButton>(&[]);
        api.mask_overlay_bits(OverlayBits::NONE, OverlayBits::NONE);
        Ok(Self(api))
    }

    /// Captures `frame`, and returns its result and the bytes of the `.rdc` file.
    pub fn record<T>(&mut self, frame: impl FnOnce() -> Result<T>) -> Result<(T, Vec<u8>)> {
        // RenderDoc names the file itself, so it gets a folder of its own.
        let folder =
            tempfile::tempdir().context("`DeviceOptions::capture` needs a temporary folder")?;
        let name = folder
            .path()
            .to_str()
            .context("`DeviceOptions::capture`: TMPDIR must be valid UTF-8")?;
        self.0.set_capture_file_path_template(Path::new(name).join("triptych"));
        let index = self.0.get_num_captures();
        self.0.start_frame_capture(null(), null());
        let result = frame();
        self.0.end_frame_capture(null(), null());
        let result = result?;
        let (path, _) = self
            .0
            .get_capture(index)
            .context("`DeviceOptions::capture`: RenderDoc wrote nothing")?;
        Ok((
            result,
            std::fs::read(path)
                .context("`DeviceOptions::capture`: cannot read what RenderDoc wrote")?,
        ))
    }
}
