//! The overlays on the viewport: the status line, errors, toasts, loading progress and help.

use std::fmt::Display;
use std::time::{Duration, Instant};

use egui::text::LayoutJob;
use egui::{
    Align2, Area, Color32, Context, FontId, Frame, Grid, Label, ProgressBar, Rect, RichText, Ui,
    Vec2, vec2,
};

use super::controls::HELP;
use super::loader::Step;
use crate::flags::name_flags;

const TOAST_DURATION: Duration = Duration::from_secs(3);
/// The width in points that the status line needs.
const MIN_STATUS_WIDTH: f32 = 280.0;
/// The width in points of the narrowest viewport that cards keep within.
const MIN_CARD_WIDTH: f32 = 520.0;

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

    /// Clears the error on screen if it is this one, whose cause has been fixed.
    pub fn dismiss_error(&mut self, fixed: Option<String>) {
        self.error.take_if(|shown| Some(&*shown) == fixed.as_ref());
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
        if let Some(draw_error) = draw_error {
            card(context, "trouble", view, Align2::CENTER_CENTER, |ui, room| {
                show_error(ui, draw_error, room)
            });
        }
        if self.error.is_some() || self.toast.is_some() {
            card(context, "notices", view, Align2::CENTER_BOTTOM, |ui, room| {
                if let Some(error) = &self.error {
                    show_error(ui, error, room);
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
    card(context, "progress", view, Align2::CENTER_CENTER, |ui, _| {
        ui.strong(name);
        ui.add(ProgressBar::new(fraction).desired_width(240.0).text(label));
    });
}

pub fn help(context: &Context, view: Rect) {
    card(context, "help", view, Align2::CENTER_CENTER, |ui, room| {
        // The text shrinks until every row has room.
        let row_height = (room.y / HELP.len() as f32).clamp(1.0, 19.0);
        let text = |text: &str| {
            RichText::new(text).size((0.78 * row_height).min(13.0)).line_height(Some(row_height))
        };
        Grid::new("keys").spacing([18.0, 0.0]).min_row_height(0.0).show(ui, |ui| {
            for (key, meaning) in HELP {
                ui.add(Label::new(text(key).strong()).extend());
                ui.add(Label::new(text(meaning)).extend());
                ui.end_row();
            }
        });
    });
}

/// Shows as many lines of an error as a card of this size has room for. The terminal has them all.
fn show_error(ui: &mut Ui, error: &str, room: Vec2) {
    let font = FontId::proportional(13.0);
    let mut job =
        LayoutJob::simple(error.into(), font.clone(), Color32::from_rgb(255, 130, 120), room.x);
    // Four rows are left for the lines under the error.
    job.wrap.max_rows = ((room.y / ui.fonts_mut(|fonts| fonts.row_height(&font))) as usize)
        .saturating_sub(4)
        .max(1);
    let galley = ui.painter().layout_job(job);
    let is_cut = galley.elided;
    ui.label(galley);
    if is_cut {
        ui.weak("The terminal has the rest.");
    }
}

/// Shows a card over the viewport, or over the whole window if the viewport is small. `contents` gets the room that it has.
fn card(
    context: &Context,
    id: &str,
    view: Rect,
    anchor: Align2,
    contents: impl FnOnce(&mut Ui, Vec2),
) {
    let area = if view.width() < MIN_CARD_WIDTH { context.content_rect() } else { view };
    let bounds = area.shrink2(
        vec2(12.0, ((area.height() - 360.0) / 2.0).clamp(12.0, 44.0)).min(area.size() / 4.0),
    );
    let area = Area::new(egui::Id::unique(id)).pivot(anchor).fixed_pos(anchor.pos_in_rect(&bounds));
    area.interactable(false).fade_in(false).show(context, |ui| {
        Frame::popup(ui.style()).inner_margin(10.0).show(ui, |ui| {
            let room = vec2((bounds.width() - 22.0).clamp(40.0, 720.0), bounds.height() - 22.0);
            ui.set_max_width(room.x);
            contents(ui, room);
        });
    });
}
