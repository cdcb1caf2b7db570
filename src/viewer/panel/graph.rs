//! The tab that looks inside a frame: its debug views, its images and its passes.

use egui::{DragValue, Slider, Ui};
use glam::UVec2;
use strum::VariantArray;

use super::plot;
use super::widgets::{combo_box, section};
use crate::passes::debug::DebugView;
use crate::render::{Dump, DumpView, Settings};
use crate::viewer::viewport::Viewport;

/// `cursor` is the viewport's pixel under the cursor.
pub fn show(ui: &mut Ui, settings: &mut Settings, viewport: &mut Viewport, cursor: Option<UVec2>) {
    section(ui, "Debug view (V)", |ui| {
        let views =
            Vec::from_iter([None].into_iter().chain(DebugView::VARIANTS.iter().copied().map(Some)));
        combo_box(ui, "debug view", 240.0, &mut settings.debug_view, &views, |view| {
            view.map_or("none".into(), |view| view.to_string())
        });
    });
    section(ui, "Image", |ui| {
        let names = Vec::from_iter(
            [None].into_iter().chain(viewport.report.images.iter().cloned().map(Some)),
        );
        let before = settings.dump.clone();
        combo_box(ui, "image", 240.0, &mut settings.dump, &names, |name| {
            name.clone().unwrap_or("the picture".into())
        });
        if names.len() == 1 {
            ui.weak("cpu has no render graph; choose another pipeline.");
        }
        if settings.dump != before {
            viewport.inspector.reset_view();
        } else if let Some(parts) = viewport.inspector.parts() {
            inspect(
                ui,
                parts,
                cursor.map(|pixel| pixel.as_dvec2() / UVec2::from(settings.size).as_dvec2()),
            );
        }
    });
    section(ui, "Time per pass", |ui| plot::show(ui, &viewport.report));
}

/// `cursor` runs from 0 to 1 across and down the image.
fn inspect(
    ui: &mut Ui,
    (dump, mut range, view): (&Dump, [f64; 2], &mut DumpView),
    cursor: Option<glam::DVec2>,
) {
    let size = dump.level_size(view.level);
    ui.weak(format!("{}x{} {}", size.x, size.y, dump.format));
    ui.horizontal(|ui| {
        ui.label("Channel");
        ui.selectable_value(&mut view.channel, None, "all");
        (0..dump.channels()).for_each(|channel| {
            _ = ui.selectable_value(&mut view.channel, Some(channel), ["R", "G", "B", "A"][channel])
        });
    });
    ui.horizontal(|ui| {
        ui.label("Range");
        let mut fits = view.range.is_none();
        let speed = 0.005 * (range[1] - range[0]).abs().max(1e-12);
        for end in &mut range {
            let edit = DragValue::new(end).speed(speed).custom_formatter(|value, _| number(value));
            fits &= !ui.add(edit).changed();
        }
        ui.checkbox(&mut fits, "Fit");
        view.range = (!fits).then_some(range);
    });
    if dump.levels.len() > 1 {
        ui.horizontal(|ui| {
            ui.label("Level");
            ui.add(Slider::new(&mut view.level, 0..=dump.levels.len() - 1));
        });
    }
    let under_cursor =
        cursor.map(|cursor| (cursor * size.as_dvec2()).as_uvec2().min(size - 1)).map(|texel| {
            let values = Vec::from_iter(
                dump.value(view.level, texel).into_iter().take(dump.channels()).map(number),
            );
            format!("{}, {}:  {}", texel.x, texel.y, values.join("  "))
        });
    ui.add(
        egui::Label::new(under_cursor.unwrap_or("Point at a texel for its value.".into())).wrap(),
    );
}

/// An integer in full, and anything else to about four digits.
fn number(value: f64) -> String {
    match value.abs() {
        size if value.fract() == 0.0 && size < 1e10 => value.to_string(),
        0.01..1e4 => format!("{value:.4}"),
        _ => format!("{value:.3e}"),
    }
}
