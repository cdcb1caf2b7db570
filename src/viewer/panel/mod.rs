//! The side panel, with a tab for each of the settings, the user's passes, the render graph and the scene.

mod graph;
mod light;
mod passes;
mod plot;
mod scene;
mod settings;
mod widgets;

use egui::Ui;
use glam::UVec2;
use strum::VariantArray;

use super::choices::{Choices, Tab};
use super::controls::Action;
use super::loader::Request;
use super::pass_files::PassFiles;
use super::pick::Hit;
use super::viewport::Viewport;

/// The panel's width in points.
pub const WIDTH: f32 = 280.0;

pub struct Panel<'a> {
    pub choices: &'a mut Choices,
    pub pass_files: &'a mut PassFiles,
    pub viewport: &'a mut Viewport,
    /// The viewport's pixel under the cursor, and the surface there.
    pub cursor: (Option<UVec2>, Option<&'a Hit>),
    /// The actions that the user has asked for, which the panel cannot carry out itself.
    pub actions: &'a mut Vec<Action>,
    pub requests: &'a mut Vec<Request>,
}

impl Panel<'_> {
    /// Shows the panel. Fails if the user has made an edit that the scene refuses.
    pub fn show(self, ui: &mut Ui) -> crate::Result<()> {
        let Self {
            choices,
            pass_files,
            viewport,
            cursor: (pixel, under_cursor),
            actions,
            requests,
        } = self;
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        ui.add_space(4.0);
        ui.horizontal(|ui| {
            Tab::VARIANTS
                .iter()
                .for_each(|&tab| _ = ui.selectable_value(&mut choices.tab, tab, tab.to_string()));
        });
        ui.horizontal(|ui| {
            ui.toggle_value(&mut choices.shows_help, "Help (H)");
            ui.weak(viewport.renderer.device_name());
        });
        match (choices.tab, &mut choices.active) {
            (Tab::Settings, _) => {
                settings::SettingsTab { choices, viewport, under_cursor, actions, requests }
                    .show(ui)
            }
            (Tab::Passes, _) => passes::show(ui, pass_files),
            (Tab::Graph, _) => graph::show(ui, &mut choices.settings, viewport, pixel),
            (Tab::Scene, Some(active)) => return scene::show(ui, active),
            (Tab::Scene, None) => {}
        }
        Ok(())
    }
}
