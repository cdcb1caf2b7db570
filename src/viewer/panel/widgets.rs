//! The widgets that the panel's tabs share.

use egui::{CollapsingHeader, ComboBox, Grid, Ui};

pub fn section(ui: &mut Ui, title: &str, contents: impl FnOnce(&mut Ui)) {
    let header = CollapsingHeader::new(egui::RichText::new(title).strong());
    header.default_open(true).show_unindented(ui, contents);
}

pub fn table<const N: usize>(ui: &mut Ui, rows: [(&str, String); N]) {
    Grid::new(rows[0].0).num_columns(2).min_col_width(56.0).min_row_height(0.0).show(ui, |ui| {
        for (what, value) in rows {
            ui.label(what);
            ui.label(value);
            ui.end_row();
        }
    });
}

pub fn combo_box<T: Clone + PartialEq>(
    ui: &mut Ui,
    id: &str,
    width: f32,
    chosen: &mut T,
    options: &[T],
    name: impl Fn(&T) -> String,
) {
    let list = ComboBox::from_id_salt(id).width(width).height(320.0).selected_text(name(chosen));
    list.truncate().show_ui(ui, |ui| {
        options
            .iter()
            .for_each(|option| _ = ui.selectable_value(chosen, option.clone(), name(option)));
    });
}
