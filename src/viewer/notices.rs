//! What is written over the picture: errors, remarks, progress and help.

use std::fmt::Display;
use std::time::{Duration, Instant};

use egui::{Align2, Area, Color32, Context, Frame, Grid, ProgressBar, Rect, Ui, vec2};

use super::controls::HELP;
use super::loader::Step;

const REMARK_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Notices {
    /// Stays until it is dismissed, or what failed succeeds.
    pub error: Option<String>,
    /// With the time at which it goes.
    remark: Option<(String, Instant)>,
}

impl Notices {
    /// The terminal hears of it too.
    pub fn fail(&mut self, error: impl Display) {
        let error = format!("{error:#}");
        log::error!("{error}");
        self.error = Some(error);
    }

    pub fn remark(&mut self, text: impl Into<String>) {
        self.remark = Some((text.into(), Instant::now() + REMARK_TIME));
    }

    pub fn dismiss(&mut self) {
        (self.error, self.remark) = (None, None);
    }

    /// When what is shown will change by itself.
    pub fn next_due(&self) -> Option<Instant> {
        self.remark.as_ref().map(|(_, until)| *until)
    }

    /// `draw_error` is why there is no picture, and so cannot be dismissed.
    pub fn show(&mut self, context: &Context, view: Rect, draw_error: Option<&str>) {
        self.remark.take_if(|(_, until)| *until <= Instant::now());
        let red = Color32::from_rgb(255, 130, 120);
        if let Some(draw_error) = draw_error {
            card(context, "trouble", view, Align2::CENTER_CENTER, |ui| {
                _ = ui.colored_label(red, draw_error)
            });
        }
        if self.error.is_some() || self.remark.is_some() {
            card(context, "notices", view, Align2::CENTER_BOTTOM, |ui| {
                if let Some(error) = &self.error {
                    ui.colored_label(red, error);
                    ui.weak("Esc dismisses this.");
                }
                self.remark.iter().for_each(|(remark, _)| _ = ui.label(remark));
            });
        }
    }
}

pub fn progress(context: &Context, view: Rect, name: &str, Step(doing, share): Step) {
    card(context, "progress", view, Align2::CENTER_CENTER, |ui| {
        ui.strong(name);
        ui.add(ProgressBar::new(share).desired_width(240.0).text(doing));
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

fn card(context: &Context, id: &str, view: Rect, at: Align2, contents: impl FnOnce(&mut Ui)) {
    let room = view.shrink2(vec2(12.0, 44.0).min(view.size() / 4.0));
    let area = Area::new(egui::Id::unique(id)).pivot(at).fixed_pos(at.pos_in_rect(&room));
    area.interactable(false).fade_in(false).show(context, |ui| {
        Frame::popup(ui.style()).inner_margin(10.0).show(ui, |ui| {
            ui.set_max_width((room.width() - 20.0).clamp(40.0, 720.0));
            contents(ui);
        });
    });
}
