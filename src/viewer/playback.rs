//! Playing and scrubbing a model's animations.

use std::time::Instant;

use egui::{ComboBox, Slider, Ui};
use triptych_scene::Model;
use triptych_scene::rig::{AnimationTime, Clip};

/// The time that an arrow key steps by, in seconds.
const STEP: f64 = 1.0 / 24.0;

#[derive(Clone, Copy)]
pub struct Playback {
    pub clip: Clip,
    /// The time within the clip, or `None` for the rest pose.
    pub seconds: Option<f64>,
    /// The instant at which `seconds` was last advanced, or `None` while paused.
    ticked_at: Option<Instant>,
    /// The animation time that the scene was last posed at, or `None` for the rest pose.
    shown: Option<AnimationTime>,
}

impl Playback {
    /// A paused playback. The scene is assumed to be in its rest pose.
    pub fn new(clip: Clip, seconds: Option<f64>) -> Self {
        Self { clip, seconds, ticked_at: None, shown: None }
    }

    /// This playback, carried over to a reloaded scene. It resets if the clip no longer exists.
    pub fn carried_to(self, model: &Model) -> Self {
        let clip_exists =
            !matches!(self.clip, Clip::One(index) if index >= model.animations().len());
        if clip_exists { Self { shown: None, ..self } } else { Self::new(Clip::One(0), None) }
    }

    pub fn toggle(&mut self) {
        self.ticked_at = self.ticked_at.xor(Some(Instant::now()));
    }

    /// Pauses the animation, and steps it by `frames` frames of 1/24 s.
    pub fn step(&mut self, frames: i32, model: &Model) {
        let seconds = (self.seconds.unwrap_or(0.0) / STEP + f64::from(frames)).round() * STEP;
        (self.seconds, self.ticked_at) =
            (Some(seconds.clamp(0.0, model.duration(self.clip))), None);
    }

    /// When the animation next needs a redraw: at once while playing or after a seek, else `None`.
    pub fn next_due(&self) -> Option<Instant> {
        self.ticked_at.or_else(|| (self.shown != self.animation_time()).then(Instant::now))
    }

    fn animation_time(&self) -> Option<AnimationTime> {
        self.seconds.map(|seconds| AnimationTime { clip: self.clip, seconds })
    }

    /// Advances the animation to `now`. Returns the time to pose the scene at, if that has changed:
    /// `Some(None)` is the rest pose.
    pub fn tick(&mut self, model: &Model, now: Instant) -> Option<Option<AnimationTime>> {
        if let Some(then) =
            self.ticked_at.as_mut().map(|ticked_at| std::mem::replace(ticked_at, now))
        {
            let seconds = self.seconds.unwrap_or(0.0) + (now - then).as_secs_f64();
            let duration = model.duration(self.clip);
            self.seconds = Some(if duration > 0.0 { seconds.rem_euclid(duration) } else { 0.0 });
            self.ticked_at.take_if(|_| duration == 0.0);
        }
        let wanted = self.animation_time();
        (std::mem::replace(&mut self.shown, wanted) != wanted).then_some(wanted)
    }

    pub fn show(&mut self, ui: &mut Ui, model: &Model) {
        let animations = model.animations();
        let name = |clip| match clip {
            Clip::All => "all together".to_owned(),
            Clip::One(index) => format!("{index}  {}", animations[index].name),
        };
        let all = (animations.len() > 1).then_some(Clip::All);
        ui.horizontal(|ui| {
            let list =
                ComboBox::from_id_salt("animation").width(150.0).selected_text(name(self.clip));
            list.truncate().show_ui(ui, |ui| {
                for clip in (0..animations.len()).map(Clip::One).chain(all) {
                    if ui.selectable_value(&mut self.clip, clip, name(clip)).clicked() {
                        self.seconds = Some(0.0);
                    }
                }
            });
            let verb = if self.ticked_at.is_some() { "Pause" } else { "Play" };
            if ui.button(verb).on_hover_text("Space").clicked() {
                self.toggle();
            }
            if ui.selectable_label(self.seconds.is_none(), "Rest").clicked() {
                (self.seconds, self.ticked_at) = (None, None);
            }
        });
        let mut seconds = self.seconds.unwrap_or(0.0);
        ui.spacing_mut().slider_width = 190.0;
        let slider = Slider::new(&mut seconds, 0.0..=model.duration(self.clip)).suffix(" s");
        if ui.add(slider.fixed_decimals(2).clamping(egui::SliderClamping::Edits)).changed() {
            (self.seconds, self.ticked_at) = (Some(seconds), None);
        }
    }
}
