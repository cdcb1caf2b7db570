//! The tab of the settings, and of the statistics of the latest frames.

use egui::{Grid, Slider, Ui};
use strum::VariantArray;

use super::light;
use super::widgets::{combo_box, section, table};
use crate::flags::name_flags;
use crate::render::{Background, Counts, Pipeline};
use crate::viewer::choices::{Choices, model_of};
use crate::viewer::controls::Action;
use crate::viewer::loader::Request;
use crate::viewer::pick::Hit;
use crate::viewer::viewport::Viewport;

pub struct SettingsTab<'a> {
    pub choices: &'a mut Choices,
    pub viewport: &'a Viewport,
    pub under_cursor: Option<&'a Hit>,
    /// The actions that the user has asked for, which the panel cannot carry out itself.
    pub actions: &'a mut Vec<Action>,
    pub requests: &'a mut Vec<Request>,
}

impl SettingsTab<'_> {
    pub fn show(&mut self, ui: &mut Ui) {
        section(ui, "Pipeline", |ui| self.pipelines(ui));
        if let Some(active) =
            self.choices.active.as_mut().filter(|active| !active.model().animations().is_empty())
        {
            section(ui, "Animation", |ui| active.playback.show(ui, model_of(&active.scene)));
        }
        section(ui, "Picture", |ui| self.picture(ui));
        section(ui, "Light", |ui| light::show(ui, &mut self.choices.settings));
        section(ui, "Culling", |ui| self.culling(ui));
        section(ui, "Under the cursor", |ui| self.cursor(ui));
        section(ui, "Memory", |ui| self.memory(ui));
    }

    fn pipelines(&mut self, ui: &mut Ui) {
        let Choices { settings, triptych_pipelines, .. } = &mut *self.choices;
        ui.horizontal(|ui| {
            (ui.spacing_mut().item_spacing.x, ui.spacing_mut().button_padding.x) = (1.0, 4.0);
            for (index, pipeline) in Pipeline::ALL.iter().copied().enumerate() {
                let is_chosen = settings.triptych.is_none() && settings.pipeline == pipeline;
                let unsupported_reason = self.viewport.renderer.unsupported_reason(pipeline);
                let button = egui::Button::selectable(is_chosen, pipeline.to_string());
                let button = ui.add_enabled(unsupported_reason.is_none(), button);
                let button = button.on_hover_text(format!("Key {}", index + 1));
                if button
                    .on_disabled_hover_text(name_flags(unsupported_reason.unwrap_or_default()))
                    .clicked()
                {
                    self.actions.push(Action::Pipeline(index));
                }
            }
        });
        ui.horizontal(|ui| {
            let modes =
                [("Triptych (T)", Action::Triptych), ("Difference (X)", Action::Difference)];
            for (text, action) in modes {
                let shows_difference = action == Action::Difference;
                let is_on = settings
                    .triptych
                    .is_some_and(|triptych| triptych.shows_difference == shows_difference);
                self.actions.extend(ui.selectable_label(is_on, text).clicked().then_some(action));
            }
        });
        let Some(triptych) = &mut settings.triptych else { return };
        let offered: Vec<_> = self.viewport.renderer.pipelines();
        ui.horizontal(|ui| {
            for (index, pipeline) in triptych_pipelines.iter_mut().enumerate() {
                combo_box(
                    ui,
                    &format!("panel {index}"),
                    70.0,
                    pipeline,
                    &offered,
                    ToString::to_string,
                );
            }
        });
        triptych.pipelines = *triptych_pipelines;
    }

    fn picture(&mut self, ui: &mut Ui) {
        let mut is_metering = self.choices.is_metering();
        let Choices { metering, settings, aov, skies, model, active, .. } = &mut *self.choices;
        Grid::new("picture").num_columns(2).min_col_width(68.0).show(ui, |ui| {
            ui.label("Output");
            combo_box(ui, "output", 160.0, aov, VariantArray::VARIANTS, ToString::to_string);
            ui.end_row();

            ui.label("Lighting (L)");
            let mut lighting = settings.lighting;
            combo_box(
                ui,
                "lighting",
                160.0,
                &mut lighting,
                VariantArray::VARIANTS,
                ToString::to_string,
            );
            self.actions.extend(
                (lighting != settings.lighting).then_some(Action::Lighting(Some(lighting))),
            );
            ui.end_row();
            if settings.has_traced_lighting() && !settings.is_realtime() {
                ui.label("");
                ui.checkbox(&mut settings.denoise, "Denoise");
                ui.end_row();
            }

            if let Some(active) =
                active.as_ref().filter(|active| !active.model().variants.is_empty())
            {
                ui.label("Variant");
                let named = active.model().variants.iter().cloned().map(Some);
                let (offered, mut chosen) =
                    (Vec::from_iter([None].into_iter().chain(named)), model.clone());
                let label = |variant: &Option<String>| variant.clone().unwrap_or("default".into());
                combo_box(ui, "variant", 160.0, &mut chosen.variant, &offered, label);
                self.requests.extend((chosen != *model).then_some(Request::Model(chosen, None)));
                ui.end_row();
            }

            ui.label("Environment");
            let mut sky = settings.sky.clone();
            combo_box(ui, "sky", 160.0, &mut sky, skies, |sky| Request::Sky(sky.clone()).name());
            self.requests.extend((sky != settings.sky).then_some(Request::Sky(sky)));
            ui.end_row();

            ui.label("");
            let mut shows_sky = settings.background == Background::Sky;
            if ui.checkbox(&mut shows_sky, "Show it behind").changed() {
                settings.background =
                    if shows_sky { Background::Sky } else { Background::default() };
            }
            ui.end_row();

            ui.label("");
            ui.checkbox(&mut settings.ground, "Ground shadow");
            ui.end_row();

            ui.label("Tone curve");
            combo_box(
                ui,
                "curve",
                160.0,
                &mut settings.tonemap,
                VariantArray::VARIANTS,
                ToString::to_string,
            );
            ui.end_row();

            ui.label("Exposure");
            let slider = Slider::new(&mut settings.exposure, -8.0..=8.0).max_decimals(1);
            if ui.add(slider.clamping(egui::SliderClamping::Edits)).changed() {
                metering.is_wanted = Some(false);
            }
            ui.end_row();

            ui.label("");
            if ui.checkbox(&mut is_metering, "Auto exposure").changed() {
                metering.is_wanted = Some(is_metering);
            }
            ui.end_row();
        });
    }

    fn culling(&mut self, ui: &mut Ui) {
        let Some(active) = &self.choices.active else { return };
        let listed = |counts: Counts| {
            [counts.instances, counts.clusters, counts.triangles].map(with_separators)
        };
        let (before, after) = (listed(active.counts), self.viewport.report.cull_stats.map(listed));
        Grid::new("culling").num_columns(3).min_col_width(72.0).show(ui, |ui| {
            ["", "before", "after"].into_iter().for_each(|text| _ = ui.weak(text));
            for (row, what) in ["Instances", "Clusters", "Triangles"].into_iter().enumerate() {
                ui.end_row();
                ui.label(what);
                ui.label(&before[row]);
                ui.label(after.as_ref().map_or("", |after| &after[row]));
            }
        });
        ui.horizontal(|ui| {
            let mut error = self.choices.wanted_lod_error();
            let slider = Slider::new(&mut error, 0.0..=16.0).max_decimals(1).suffix(" px");
            ui.label("LOD error");
            if ui.add(slider.clamping(egui::SliderClamping::Edits)).changed() {
                self.choices.lod.chosen = Some(error);
            }
        });
        if self.choices.awaits_lods() {
            ui.weak("Exact, until the levels are built.");
        }
        let settings = &mut self.choices.settings;
        ui.horizontal(|ui| {
            ui.checkbox(&mut settings.cull, "Cull what is unseen");
            let is_frozen = settings.frozen.is_some();
            self.actions.extend(
                ui.selectable_label(is_frozen, "Freeze (Z)").clicked().then_some(Action::Freeze),
            );
        });
        if settings.pipelines().iter().any(|pipeline| pipeline.traces_rays()) {
            ui.weak("Only rasterizers cull; rays do not.");
        }
    }

    fn cursor(&self, ui: &mut Ui) {
        let [instance, triangle, material] =
            self.under_cursor.map_or_else(Default::default, |hit| {
                [
                    format!("{}  {}", hit.instance, hit.node),
                    hit.triangle.to_string(),
                    hit.material.clone(),
                ]
            });
        table(ui, [("Instance", instance), ("Triangle", triangle), ("Material", material)]);
    }

    fn memory(&self, ui: &mut Ui) {
        let stats = self.viewport.report.memory_stats;
        let [used, reserved] =
            [stats.bytes, stats.reserved_bytes].map(|bytes| bytes.div_ceil(1 << 20));
        let objects =
            format!("{} allocations, {} descriptors", stats.allocations, stats.descriptors);
        table(ui, [("Device", format!("{used} of {reserved} MiB reserved")), ("Objects", objects)]);
    }
}

/// Formats a count with thousands separators, as in 1,234,567.
fn with_separators(count: u64) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", with_separators(thousands), count % 1000),
    }
}
