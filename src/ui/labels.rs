//! The triptych's labels, in the window and on a saved picture.

use std::sync::Arc;

use anyhow::Result;
use egui::text::{LayoutJob, TextFormat};
use egui::{Color32, FontId, Rect, pos2, vec2};
use glam::UVec2;

use super::painter::{self, Painter};
use crate::gpu::Device;
use crate::passes::overlay::Shapes;

/// The height of the label band along the top of a triptych, in egui points.
const BAND_HEIGHT: f32 = 34.0;
/// The colours that `shaders/difference` marks pixels with, and their meanings.
const LEGEND: [(&str, Color32); 2] = [
    ("another triangle at the same depth", Color32::from_rgb(255, 203, 0)),
    ("another depth", Color32::from_rgb(255, 0, 255)),
];

/// The label of a triptych's panel: its pipeline's name, and the time of its visibility passes.
pub struct Panel {
    pub name: String,
    /// The time of the panel's visibility passes, or `None` before it has been measured and on a
    /// device without timestamp queries.
    pub milliseconds: Option<f64>,
}

/// Formats a time to three significant digits.
pub fn milliseconds(time: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|&&limit| time < limit).count();
    format!("{time:.decimals$} ms")
}

/// Draws a labelled bar across each panel of a triptych, and with `shows_difference` the legend of
/// the difference colours. The seams between panels are deliberately left unmarked.
pub fn draw(painter: &egui::Painter, view: Rect, panels: &[Panel; 3], shows_difference: bool) {
    let width = view.width() / 3.0;
    let font = FontId::proportional((width / 9.0).clamp(6.0, 17.0));
    let style = |color| TextFormat::simple(font.clone(), color);
    for (index, panel) in (0_u8..).zip(panels) {
        let left = view.left() + f32::from(index) * width;
        let band = Rect::from_min_size(pos2(left, view.top()), vec2(width, BAND_HEIGHT));
        let bar = band.shrink2(vec2(if shows_difference { 0.0 } else { 2.0 }, 0.0));
        painter.rect_filled(bar, 0.0, Color32::from_black_alpha(190));

        let mut text = LayoutJob::single_section(panel.name.clone(), style(Color32::WHITE));
        if let Some(time) = panel.milliseconds {
            text.append(&milliseconds(time), font.size * 0.7, style(Color32::from_gray(185)));
        }
        let text = painter.layout_job(text);
        painter.galley(band.center() - text.size() / 2.0, text, Color32::WHITE);
    }
    if shows_difference {
        let mut text = LayoutJob::default();
        for (index, (meaning, color)) in (0_u8..).zip(LEGEND) {
            text.append(meaning, f32::from(index) * 2.0 * font.size, style(color));
        }
        let text = painter.layout_job(text);
        let band = view.with_min_y(view.bottom() - BAND_HEIGHT);
        painter.rect_filled(band, 0.0, Color32::from_black_alpha(190));
        painter.galley(band.center() - text.size() / 2.0, text, Color32::WHITE);
    }
}

/// Lays out a triptych's labels for a saved picture, scaled up if it is larger than a window. The
/// shapes are valid as long as the returned painter, which holds their glyph atlas.
pub fn for_picture(
    device: &Arc<Device>,
    pixels: UVec2,
    panels: &[Panel; 3],
    shows_difference: bool,
) -> Result<(Painter, Shapes)> {
    let pixels = vec2(pixels.x as f32, pixels.y as f32);
    let scale = (pixels.x / 1280.0).min(pixels.y / 360.0).clamp(1.0, 8.0);
    let size = pixels / scale;
    let view = Rect::from_min_size(egui::Pos2::ZERO, size);
    let mut input = egui::RawInput { screen_rect: Some(view), ..Default::default() };
    input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point = Some(scale);

    let (context, mut painter) = (painter::context(), Painter::new(device)?);
    let mut output = context.run_ui(input, |ui| draw(ui.painter(), view, panels, shows_difference));
    let shapes = painter.paint(&context, &mut output)?;
    Ok((painter, shapes))
}
