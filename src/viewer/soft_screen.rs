//! Software presentation: the picture is copied to the window as it is, with no panel or labels.

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use glam::UVec2;
use softbuffer::{Context, SoftBufferError, Surface};
use triptych_picture::{Picture, over};
use winit::window::Window;

pub struct SoftScreen(Surface<Arc<Window>, Arc<Window>>);

impl SoftScreen {
    pub fn new(window: Arc<Window>) -> Result<Self> {
        let context = Context::new(window.clone()).map_err(window_error)?;
        Surface::new(&context, window).map(Self).map_err(window_error)
    }

    /// Presents a picture, scaled to `size` with nearest-neighbour filtering. `None` shows black.
    pub fn show(&mut self, size: UVec2, picture: Option<&Picture>) -> Result<()> {
        let [Some(width), Some(height)] = size.to_array().map(NonZeroU32::new) else {
            return Ok(());
        };
        self.0.resize(width, height).map_err(window_error)?;
        self.0.window().pre_present_notify();
        let mut buffer = self.0.buffer_mut().map_err(window_error)?;
        let Some(picture) = picture else {
            buffer.fill(0);
            return buffer.present().map_err(window_error);
        };
        let pixels = picture.rgba8();
        let columns: Vec<_> =
            (0..size.x).map(|x| (x * picture.width() / size.x) as usize).collect();
        for (y, row) in (0..).zip(buffer.chunks_mut(size.x as usize)) {
            let source = &pixels[(y * picture.height() / size.y * picture.width()) as usize..];
            for ((x, pixel), &column) in (0_u32..).zip(row).zip(&columns) {
                // The chequerboard of `shaders/overlay/picture.frag`.
                let checker_grey = if ((x / 12) ^ (y / 12)) & 1 == 0 { 102 } else { 128 };
                let [red, green, blue] = over(source[column], checker_grey);
                *pixel = u32::from_be_bytes([0, red, green, blue]);
            }
        }
        buffer.present().map_err(window_error)
    }
}

/// Converts softbuffer's error to text, because it is not `Send` or `Sync`, as `anyhow` requires.
fn window_error(error: SoftBufferError) -> anyhow::Error {
    anyhow!("cannot draw to the window: {error}")
}
