//! The triptych's labels, in the window and on a saved picture.

use anyhow::Result;
use egui::text::{LayoutJob, TextFormat};
use egui::{Color32, FontId, Rect, pos2, vec2};
use triptych_picture::Picture;

use super::painter::{
    Painter, {self},
};
use crate::render::{Panel, Vulkan};

/// The height of the label band along the top, in points.
const BAND_HEIGHT: f32 = 34.0;
/// The colours that `shaders/difference` marks pixels with, and their meanings.
const LEGEND: [(&str, Color32); 2] = [
    ("another triangle at the same depth", Color32::from_rgb(255, 203, 0)),
    ("another depth", Color32::from_rgb(255, 0, 255)),
];

/// Draws a labelled bar across each panel. The seams are not drawn: that they cannot be seen is the
/// point.
pub fn draw(painter: &egui::Painter, view: Rect, panels: [Panel; 3], shows_difference: bool) {
    let width = view.width() / 3.0;
    let font = FontId::proportional((width / 9.0).clamp(6.0, 17.0));
    let style = |color| TextFormat::simple(font.clone(), color);
    for (index, Panel { pipeline, milliseconds }) in (0_u8..).zip(panels) {
        let left = view.left() + f32::from(index) * width;
        let band = Rect::from_min_size(pos2(left, view.top()), vec2(width, BAND_HEIGHT));
        let bar = band.shrink2(vec2(if shows_difference { 0.0 } else { 2.0 }, 0.0));
        painter.rect_filled(bar, 0.0, Color32::from_black_alpha(190));

        let mut text = LayoutJob::single_section(pipeline.to_string(), style(Color32::WHITE));
        if let Some(time) = milliseconds {
            text.append(
                &super::plot::milliseconds(time),
                font.size * 0.7,
                style(Color32::from_gray(185)),
            );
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

/// Draws the labels onto a picture's 8-bit display image. They scale up on a picture that is larger
/// than a window.
pub fn label_picture(
    picture: &mut Picture,
    vulkan: &mut Vulkan,
    panels: [Panel; 3],
    shows_difference: bool,
) -> Result<()> {
    let scale =
        (picture.width() as f32 / 1280.0).min(picture.height() as f32 / 360.0).clamp(1.0, 8.0);
    let size = vec2(picture.width() as f32, picture.height() as f32) / scale;
    let view = Rect::from_min_size(egui::Pos2::ZERO, size);
    let mut input = egui::RawInput { screen_rect: Some(view), ..Default::default() };
    input.viewports.entry(input.viewport_id).or_default().native_pixels_per_point = Some(scale);

    let (context, mut painter) = (painter::context(), Painter::new(&vulkan.device)?);
    let mut output = context.run_ui(input, |ui| draw(ui.painter(), view, panels, shows_difference));
    let shapes = painter.paint(&context, &mut output)?;
    vulkan.paint_over(picture, &shapes)
}
