//! Plots the time of each pass, over the latest frames that rendered a sample.

use egui::ecolor::Hsva;
use egui::{Align, Color32, Layout, Rect, Sense, Ui, pos2, vec2};

use crate::graph::PassTime;
use crate::ui::labels::milliseconds;
use crate::viewer::report::Report;

const HEIGHT: f32 = 64.0;

/// Draws a stacked bar for each frame, and below them the last frame's passes as the legend.
pub fn show(ui: &mut Ui, report: &Report) {
    let total = |times: &[PassTime]| times.iter().map(|time| time.milliseconds).sum::<f64>();
    if report.last_times().is_empty() {
        ui.weak("No frame has been timed.");
        return;
    }
    // The scale follows the 90th percentile, so a frame that compiled shaders cannot flatten it.
    let mut totals: Vec<_> = report.history.iter().map(|times| total(times)).collect();
    totals.sort_by(f64::total_cmp);
    let top = (totals[(totals.len() - 1) * 9 / 10] * 1.2).max(1e-3);

    let (area, _) = ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::hover());
    let (painter, step) = (ui.painter_at(area), area.width() / Report::HISTORY as f32);
    painter.rect_filled(area, 2.0, ui.visuals().extreme_bg_color);
    for (age, times) in (1_u8..).zip(report.history.iter().rev()) {
        let (left, mut bottom) = (area.right() - f32::from(age) * step, area.bottom());
        for time in times {
            let height = (time.milliseconds / top) as f32 * HEIGHT;
            let bar = Rect::from_min_size(pos2(left, bottom - height), vec2(step, height));
            // A raw mesh is not feathered, so thin layers keep their true height.
            let mut mesh = egui::Mesh::default();
            mesh.add_colored_rect(bar, color(&time.name));
            painter.add(mesh);
            bottom -= height;
        }
    }
    let (corner, font) = (area.left_top() + vec2(3.0, 2.0), egui::FontId::proportional(10.0));
    painter.text(corner, egui::Align2::LEFT_TOP, milliseconds(top), font, Color32::WHITE);

    ui.spacing_mut().item_spacing.y = 0.0;
    ui.spacing_mut().interact_size.y = 15.0;
    for group in report.last_times().chunk_by(|a, b| a.group == b.group) {
        row(ui, total(group), |ui| _ = ui.strong(&group[0].group));
        for time in group {
            row(ui, time.milliseconds, |ui| {
                let (swatch, _) = ui.allocate_exact_size(vec2(8.0, 8.0), Sense::hover());
                ui.painter().rect_filled(swatch, 1.0, color(&time.name));
                ui.label(&time.name);
            });
        }
    }
}

fn row(ui: &mut Ui, time: f64, name: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        name(ui);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.label(milliseconds(time)));
    });
}

/// Hashes a pass's name to a colour, so that it has the same one in every pipeline.
fn color(name: &str) -> Color32 {
    let hash =
        name.bytes().fold(7_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    Hsva::new((hash >> 8 & 255) as f32 / 256.0, 0.7, 0.45 + (hash >> 16 & 3) as f32 * 0.12, 1.0)
        .into()
}
