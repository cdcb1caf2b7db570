//! One frame of the user interface: the panel, what lies over the viewport, and the window's title.

use anyhow::Result;
use egui::{Pos2, Rect, Ui, ViewportId};

use super::app::App;
use super::controls::Action;
use super::loader::Request;
use super::panel::Panel;
use super::{marks, notices};
use crate::passes::overlay::Shapes;
use crate::render::panels_of;
use crate::ui::labels;

impl App {
    pub(super) fn run_ui(&mut self) -> Result<Shapes> {
        let input = self.egui_state.take_egui_input(&self.window);
        if self.painter.is_none() {
            // Errors have been logged to the terminal, and nothing else can be shown.
            self.notices.dismiss();
            return Ok(Shapes::default());
        }
        let (context, mut actions) = (self.egui_state.egui_ctx().clone(), Vec::new());
        let mut output = context.run_ui(input, |ui| self.show_ui(ui, &mut actions));
        let shapes = self
            .painter
            .as_mut()
            .map(|painter| painter.paint(&context, &mut output))
            .transpose()?;
        let delay =
            output.viewport_output.get(&ViewportId::ROOT).map(|viewport| viewport.repaint_delay);
        self.ui_repaint_due = delay.and_then(|delay| std::time::Instant::now().checked_add(delay));
        self.egui_state.handle_platform_output(&self.window, output.platform_output);
        actions.into_iter().for_each(|action| self.act(action));
        Ok(shapes.unwrap_or_default())
    }

    fn show_ui(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let [min, max] = self.lay_out().map(|corner| corner.as_vec2() / ui.pixels_per_point());
        let view = Rect::from_min_max(Pos2::new(min.x, min.y), Pos2::new(max.x, max.y));
        self.draw_marks(ui, view);
        if let Some(status) = self.status().filter(|_| self.choices.shows_status) {
            notices::status(ui, view, status);
        }
        if self.viewport.collects_stats {
            let mut requests = Vec::new();
            let contents = Panel {
                cursor: (self.pixel_under_cursor(), self.picks.under_cursor()),
                choices: &mut self.choices,
                pass_files: &mut self.pass_files,
                viewport: &mut self.viewport,
                actions,
                requests: &mut requests,
            };
            let side = egui::Panel::left("panel").exact_size(view.left()).resizable(false);
            let shown = side.show_separator_line(false).show(ui, |ui| {
                egui::ScrollArea::vertical()
                    .auto_shrink(false)
                    .show(ui, |ui| contents.show(ui))
                    .inner
            });
            shown.inner.unwrap_or_else(|error| self.notices.report_error(error));
            requests.into_iter().for_each(|request| self.loading.enqueue(request));
        }
        if let Some((name, step)) = self.loading.progress() {
            notices::progress(ui, view, &name, step);
        } else if self.choices.shows_help {
            notices::help(ui, view);
        }
        self.notices.show(ui, view, self.viewport.report.draw_error.as_deref());
    }

    /// Draws what belongs to the picture: a triptych's labels, and the marks.
    fn draw_marks(&self, ui: &Ui, view: Rect) {
        let (report, settings, painter) =
            (&self.viewport.report, &self.choices.settings, &ui.painter().with_clip_rect(view));
        let Some(active) = self.choices.active.as_ref().filter(|_| report.draw_error.is_none())
        else {
            painter.rect_filled(view, 0.0, ui.visuals().extreme_bg_color);
            return;
        };
        if let Some(triptych) = settings.triptych {
            labels::draw(
                ui.painter(),
                view,
                &panels_of(triptych.pipelines, report.last_times()),
                triptych.shows_difference,
            );
        }
        marks::draw_outline(painter, view, self.picks.outline());
        let resolve = |camera: &crate::Camera| camera.resolve(&active.scene, settings.size).ok();
        let frozen = settings
            .frozen
            .as_ref()
            .filter(|&frozen| *frozen != settings.camera && settings.triptych.is_none());
        if let Some((frozen, camera)) =
            frozen.and_then(|frozen| resolve(frozen).zip(resolve(&settings.camera)))
        {
            marks::draw_frustum(painter, view, &frozen, &camera);
        }
        let debug_view = settings
            .debug_view
            .filter(|_| settings.dump.is_none() && self.choices.aov == crate::Aov::Color);
        if let Some((debug_view, device)) = debug_view.zip(self.viewport.renderer.device()) {
            marks::draw_legend(
                painter,
                view,
                debug_view.to_string(),
                debug_view.legend(device.limits()),
            );
        }
    }

    /// The status line: the pipeline, the lighting, the frame time and the picture's progress.
    fn status(&self) -> Option<String> {
        let report = &self.viewport.report;
        let content = self.choices.content().filter(|_| report.draw_error.is_none())?;
        let pipelines =
            Vec::from_iter(content.settings.pipelines().iter().map(ToString::to_string));
        let mut parts = vec![pipelines.join(", "), content.settings.lighting.to_string()];
        parts.extend(report.frame_ms.map(|milliseconds| format!("{milliseconds:.1} ms")));
        parts.push(self.viewport.progress(content));
        Some(parts.join("  ·  "))
    }

    /// Names the model in the window's title. A window without a UI has its status line there too.
    pub(super) fn set_title(&self) {
        let name = Request::Model(self.choices.model.clone(), None).name();
        let status = self.status().filter(|_| self.painter.is_none());
        let status = status.map(|status| format!(" - {status}")).unwrap_or_default();
        self.window.set_title(&format!("Triptych - {}{status}", name.replace('\0', " ")));
    }
}
