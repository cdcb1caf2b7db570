//! The tab of the user's passes, with a control for each parameter.

use egui::{DragValue, Slider, Ui};
use triptych_pass::{Param, ParamKind};

use crate::viewer::pass_files::PassFiles;

pub fn show(ui: &mut Ui, files: &mut PassFiles) {
    files.entries.retain_mut(|entry| {
        ui.separator();
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
        let is_removed = ui.horizontal(|ui| {
            let is_removed = ui.small_button("×").on_hover_text("Remove").clicked();
            ui.checkbox(&mut entry.is_enabled, name)
                .on_hover_text(entry.path.display().to_string());
            is_removed
        });
        match &mut entry.pass {
            Some(pass) => pass
                .program
                .block
                .params
                .iter()
                .zip(&mut pass.values)
                .for_each(|(param, value)| control(ui, param, value)),
            None => _ = ui.weak("No version has worked yet."),
        }
        !is_removed.inner
    });
    ui.separator();
    if files.is_animated() {
        ui.checkbox(&mut files.is_paused, "Pause the time");
    }
    ui.add(
        egui::Label::new(
            egui::RichText::new(
                "Drop a .glsl, .slang or .spv file to add it. Saving a file reloads it.",
            )
            .weak(),
        )
        .wrap(),
    );
}

fn control(ui: &mut Ui, param: &Param, value: &mut [f64]) {
    if param.kind == ParamKind::Bool {
        let mut is_on = value[0] != 0.0;
        ui.checkbox(&mut is_on, &param.name);
        value[0] = is_on.into();
        return;
    }
    let limit = if param.kind == ParamKind::Int { i32::MAX.into() } else { f64::from(f32::MAX) };
    let (range, is_scalar) =
        (param.range[0].max(-limit)..=param.range[1].min(limit), value.len() == 1);
    for (part, axis) in value.iter_mut().zip(["x", "y", "z", "w"]) {
        let mut edited = *part;
        let response = ui.horizontal(|ui| {
            let response = match param.range.iter().all(|limit| limit.is_finite()) {
                true if param.kind == ParamKind::Int => {
                    ui.add(Slider::new(&mut edited, range.clone()).integer())
                }
                true => ui.add(Slider::new(&mut edited, range.clone())),
                false => ui.add(DragValue::new(&mut edited).range(range.clone()).speed(
                    if param.kind == ParamKind::Int { 0.2 } else { 0.01 * part.abs().max(0.1) },
                )),
            };
            ui.label(if is_scalar { param.name.clone() } else { format!("{}.{axis}", param.name) });
            response
        });
        if response.inner.changed() && edited.is_finite() {
            *part = if param.kind == ParamKind::Int { edited.round() } else { edited };
        }
    }
}
