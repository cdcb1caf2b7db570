//! The overlays on the viewport: the status line, errors, toasts, loading progress and help.

use std::fmt::Display;
use std::time::{Duration, Instant};

use egui::{Align2, Area, Color32, Context, FontId, Frame, Grid, ProgressBar, Rect, Ui, vec2};

use super::controls::HELP;
use super::loader::Step;
use crate::flags::name_flags;

const TOAST_DURATION: Duration = Duration::from_secs(3);
/// The width in points that the status line needs.
const MIN_STATUS_WIDTH: f32 = 280.0;

#[derive(Default)]
pub struct Notices {
    /// The error message on screen, if any. It stays until it is dismissed, or the operation that
    /// failed succeeds.
    pub error: Option<String>,
    /// A short-lived message, and the time at which it expires.
    toast: Option<(String, Instant)>,
}

impl Notices {
    /// Shows an error in the window, and logs it to the terminal.
    pub fn report_error(&mut self, error: impl Display) {
        let error = name_flags(error);
        log::error!("{error}");
        self.error = Some(error);
    }

    pub fn toast(&mut self, text: impl Into<String>) {
        self.toast = Some((text.into(), Instant::now() + TOAST_DURATION));
    }

    pub fn dismiss(&mut self) {
        (self.error, self.toast) = (None, None);
    }

    /// The time at which the toast expires, or `None` if none is showing.
    pub fn next_due(&self) -> Option<Instant> {
        self.toast.as_ref().map(|(_, until)| *until)
    }

    /// Draws the error and the toast over the viewport. `draw_error` says why the scene cannot be
    /// rendered, and cannot be dismissed.
    pub fn show(&mut self, context: &Context, view: Rect, draw_error: Option<&str>) {
        self.toast.take_if(|(_, until)| *until <= Instant::now());
        let red = Color32::from_rgb(255, 130, 120);
        if let Some(draw_error) = draw_error {
            card(context, "trouble", view, Align2::CENTER_CENTER, |ui| {
                _ = ui.colored_label(red, draw_error)
            });
        }
        if self.error.is_some() || self.toast.is_some() {
            card(context, "notices", view, Align2::CENTER_BOTTOM, |ui| {
                if let Some(error) = &self.error {
                    ui.colored_label(red, error);
                    ui.weak("Esc dismisses this.");
                }
                self.toast.iter().for_each(|(toast, _)| _ = ui.label(toast));
            });
        }
    }
}

/// Draws the status line in the bottom left corner of the viewport, unless that is too narrow for it.
pub fn status(ui: &Ui, view: Rect, text: String) {
    if view.width() < MIN_STATUS_WIDTH {
        return;
    }
    let painter = ui.painter().with_clip_rect(view);
    let galley = painter.layout_no_wrap(text, FontId::proportional(11.0), Color32::from_gray(220));
    let margin = vec2(4.0, 1.0);
    let plate = Align2::LEFT_BOTTOM.anchor_size(view.left_bottom(), galley.size() + 2.0 * margin);
    painter.rect_filled(plate, 0.0, Color32::from_black_alpha(150));
    painter.galley(plate.min + margin, galley, Color32::WHITE);
}

pub fn progress(context: &Context, view: Rect, name: &str, Step(label, fraction): Step) {
    card(context, "progress", view, Align2::CENTER_CENTER, |ui| {
        ui.strong(name);
        ui.add(ProgressBar::new(fraction).desired_width(240.0).text(label));
    });
}

pub fn help(context: &Context, view: Rect) {
    card(context, "help", view, Align2::CENTER_CENTER, |ui| {
        Grid::new("keys").spacing([18.0, 3.0]).show(ui, |ui| {
            for (key, meaning) in HELP {
                ui.strong(key);
                ui.add(egui::Label::new(meaning).extend());
                ui.end_row();
            }
        });
    });
}

fn card(context: &Context, id: &str, view: Rect, anchor: Align2, contents: impl FnOnce(&mut Ui)) {
    let bounds = view.shrink2(vec2(12.0, 44.0).min(view.size() / 4.0));
    let area = Area::new(egui::Id::unique(id)).pivot(anchor).fixed_pos(anchor.pos_in_rect(&bounds));
    area.interactable(false).fade_in(false).show(context, |ui| {
        Frame::popup(ui.style()).inner_margin(10.0).show(ui, |ui| {
            ui.set_max_width((bounds.width() - 20.0).clamp(40.0, 720.0));
            contents(ui);
        });
    });
}
