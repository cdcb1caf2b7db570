//! The panel's controls of the environment map and the sun.

use egui::{Grid, Slider, SliderClamping, Ui};

use crate::render::{Settings, Sun};

pub fn show(ui: &mut Ui, settings: &mut Settings) {
    let row = |ui: &mut Ui, label: &str, slider: Slider| {
        ui.label(label);
        ui.add(slider.clamping(SliderClamping::Edits));
        ui.end_row();
    };
    let degrees = |angle, limit: f32| Slider::new(angle, -limit..=limit).suffix("°");
    let factor = |value| Slider::new(value, 0.0..=100.0).logarithmic(true).smallest_positive(0.01);
    Grid::new("light").num_columns(2).min_col_width(68.0).show(ui, |ui| {
        ui.label("");
        ui.weak("Environment map");
        ui.end_row();
        row(ui, "Rotation", degrees(&mut settings.env_rotation, 180.0));
        row(ui, "Strength", factor(&mut settings.env_intensity));

        let mut has_sun = settings.sun.is_some();
        ui.label("");
        ui.checkbox(&mut has_sun, "Sun");
        ui.end_row();
        settings.sun = has_sun.then(|| settings.sun.unwrap_or(Sun::new(-40.0, 45.0)));
        if let Some(Sun { azimuth, elevation, irradiance }) = &mut settings.sun {
            row(ui, "Azimuth", degrees(azimuth, 180.0));
            row(ui, "Elevation", degrees(elevation, 90.0));
            row(ui, "Irradiance", factor(irradiance));
        }
    });
}
