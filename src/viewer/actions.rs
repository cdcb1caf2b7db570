//! Carries out the actions of keys, mouse drags and panel buttons.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use strum::VariantArray;

use super::app::App;
use super::choices::{Tab, model_of};
use super::command_line::command_line;
use super::controls::Action;
use super::pass_files::PassFiles;
use super::pick::pick;
use crate::passes::debug::DebugView;
use crate::render::{Lighting, Pipeline, Settings, panels_of};

impl App {
    /// Performs an action, and shows any error in the window.
    pub(super) fn act(&mut self, action: Action) {
        if let Err(error) = self.try_act(action) {
            self.notices.report_error(error);
        }
    }

    fn try_act(&mut self, action: Action) -> Result<()> {
        let choices = &mut self.choices;
        choices.shows_status = action != Action::Dismiss;
        let height = f64::from(choices.settings.size[1].max(1));
        match action {
            Action::Orbit(drag) => choices.move_camera(|orbit, _| orbit.orbit(drag / height)),
            Action::Pan(drag) => choices.move_camera(|orbit, _| orbit.pan(drag / height)),
            Action::Look(drag) => choices.move_camera(|orbit, _| orbit.look(drag / height)),
            Action::Zoom(factor) => {
                choices.move_camera(|orbit, scene| orbit.zoom(factor, &scene.flat().bounds()))
            }
            Action::Pivot => self.set_pivot()?,
            Action::Select => self.select()?,
            Action::NextDebugView => {
                let views = DebugView::VARIANTS.iter().copied().map(Some);
                let debug_view = [None]
                    .into_iter()
                    .chain(views)
                    .skip_while(|&view| view != choices.settings.debug_view)
                    .nth(1)
                    .flatten();
                self.viewport.resolve(&Settings { debug_view, ..choices.settings.clone() })?;
                choices.settings.debug_view = debug_view;
            }
            Action::NextTab => {
                let next = Tab::VARIANTS[(choices.tab as usize + 1) % Tab::VARIANTS.len()];
                (choices.tab, choices.shows_panel) =
                    (if choices.shows_panel { next } else { choices.tab }, true);
            }
            Action::Frame => choices.frame_model()?,
            Action::Pipeline(index) => {
                let pipeline = Pipeline::ALL[index];
                let wanted = Settings { pipeline, triptych: None, ..choices.settings.clone() };
                self.viewport.resolve(&wanted)?;
                (choices.settings, choices.is_auto) = (wanted, false);
                self.notices.error = None;
                if !self.viewport.collects_stats {
                    self.notices.toast(format!("The {pipeline} pipeline"));
                }
            }
            Action::Lighting(lighting) => {
                let pipeline =
                    if choices.is_auto { Pipeline::Auto } else { choices.settings.pipeline };
                let check = |lighting| {
                    self.viewport.resolve(&Settings {
                        lighting,
                        pipeline,
                        ..choices.settings.clone()
                    })
                };
                let lighting = lighting.unwrap_or_else(|| match choices.settings.lighting {
                    Lighting::Direct => Lighting::Hybrid,
                    Lighting::Hybrid => Lighting::Path,
                    Lighting::Path if check(Lighting::Realtime).is_ok() => Lighting::Realtime,
                    Lighting::Path | Lighting::Realtime => Lighting::Direct,
                });
                check(lighting)?;
                choices.set_lighting(lighting);
                choices.resolve_pipeline(&self.viewport)?;
                if !self.viewport.collects_stats {
                    self.notices.toast(format!("Lighting: {lighting}"));
                }
            }
            Action::Play | Action::Step(_) => {
                let active = choices
                    .active
                    .as_mut()
                    .filter(|active| !active.model().animations().is_empty());
                match (active, action) {
                    (None, _) => self.notices.toast("The model has no animations."),
                    (Some(active), Action::Step(frames)) => {
                        active.playback.step(frames, model_of(&active.scene))
                    }
                    (Some(active), _) => active.playback.toggle(),
                }
            }
            Action::Triptych | Action::Difference => {
                self.viewport.resolve(&Settings {
                    triptych: Some(Default::default()),
                    ..Settings::default()
                })?;
                choices.toggle_triptych(action == Action::Difference);
            }
            Action::Freeze => {
                let Settings { camera, frozen, .. } = &mut choices.settings;
                *frozen = frozen.is_none().then(|| camera.clone());
                self.notices.toast(match frozen {
                    Some(_) => "Culling is frozen: move away to see what it leaves.",
                    None => "Culling follows the camera.",
                });
            }
            Action::Panel => choices.shows_panel ^= true,
            Action::Help => choices.shows_help ^= true,
            Action::Dismiss => {
                choices.shows_help = false;
                choices.active.iter_mut().for_each(|active| active.select(None));
                self.notices.dismiss();
            }
            Action::CommandLine => self.copy_command_line()?,
            Action::Screenshot => self.is_screenshot_pending = true,
            Action::Capture => {
                let first = self.device_options.capture.as_ref();
                let first = first.context("to capture frames, start with --capture FILE.rdc")?;
                self.viewport.capture_again(unused_name(first));
            }
            Action::Open => self
                .file_dialog
                .show(choices.model.path.as_deref(), self.loading.waker().clone())?,
            Action::Quit => self.wants_to_quit = true,
        }
        Ok(())
    }

    /// Loads a model, an environment map or a pass, which was dropped on the window or chosen in the dialog.
    pub(super) fn open(&mut self, path: &Path) {
        if PassFiles::accepts(path) {
            self.pass_files.add(path);
            self.choices.tab = Tab::Passes;
        } else {
            self.loading.open(path, &self.choices);
        }
    }

    fn set_pivot(&mut self) -> Result<()> {
        let Some((content, pixel)) = self.choices.content().zip(self.pixel_under_cursor()) else {
            return Ok(());
        };
        if let Some(hit) = pick(&mut self.viewport, content, pixel)? {
            self.choices.move_camera(|orbit, _| orbit.pivot_on(hit.position));
        }
        Ok(())
    }

    /// Selects the surface under the cursor, if the panel is there to show it.
    fn select(&mut self) -> Result<()> {
        let content = self.choices.content().filter(|_| self.viewport.collects_stats);
        let Some((content, pixel)) = content.zip(self.pixel_under_cursor()) else { return Ok(()) };
        let instance = pick(&mut self.viewport, content, pixel)?.map(|hit| hit.instance);
        if let Some(active) = &mut self.choices.active {
            active.select(instance);
            active.reveals_selection = instance.is_some();
        }
        self.choices.tab = instance.map_or(self.choices.tab, |_| Tab::Scene);
        Ok(())
    }

    fn copy_command_line(&mut self) -> Result<()> {
        let output = self.picture_name().context("there is no view yet")?;
        let line = command_line(&self.choices, &self.device_options, &output.to_string_lossy());
        // A failed write is ignored, since the clipboard may still get the line.
        let _ = writeln!(std::io::stdout(), "{line}");
        if self.choices.active.as_ref().is_some_and(|active| active.is_edited) {
            log::warn!("a command line cannot carry the edits that have been made to the scene");
        }
        self.clipboard = self.clipboard.take().or_else(|| arboard::Clipboard::new().ok());
        let is_copied =
            self.clipboard.as_mut().is_some_and(|clipboard| clipboard.set_text(&line).is_ok());
        self.notices.toast(match is_copied {
            true => "The command for this view has been printed and copied.",
            false => "The command for this view has been printed; there is no clipboard.",
        });
        Ok(())
    }

    /// Saves a pending screenshot or RenderDoc capture. Both wait for the image's last sample.
    pub(super) fn save_pending(&mut self) {
        let is_due = self.is_screenshot_pending
            && self.viewport.is_finished()
            && !self.choices.awaits_lods();
        self.is_screenshot_pending &= !is_due;
        let screenshot = if is_due { self.save_screenshot() } else { Ok(None) };
        for saved in [screenshot, self.viewport.save_capture()] {
            match saved {
                Ok(None) => {}
                Ok(Some(path)) => {
                    let _ = writeln!(std::io::stdout(), "Wrote {}", path.display());
                    self.notices.toast(format!("Wrote {}", path.display()));
                    self.window.request_redraw();
                }
                Err(error) => {
                    self.notices.report_error(error);
                    self.window.request_redraw();
                }
            }
        }
    }

    fn save_screenshot(&mut self) -> Result<Option<PathBuf>> {
        let Some((content, path)) = self.choices.content().zip(self.picture_name()) else {
            return Ok(None);
        };
        let mut picture = self.viewport.picture()?;
        if let Some(triptych) = content.settings.triptych {
            let panels = panels_of(triptych.pipelines, self.viewport.report.last_times());
            self.viewport.renderer.vulkan_mut()?.label(
                &mut picture,
                &panels,
                triptych.shows_difference,
            )?;
        }
        picture.save(&path)?;
        Ok(Some(std::path::absolute(&path).unwrap_or(path)))
    }

    fn picture_name(&self) -> Option<PathBuf> {
        let name = self.choices.active.as_ref()?.scene.name().trim_start_matches('-');
        Some(unused_name(format!("{name}-view.png").as_ref()))
    }
}

/// `path`, or else the first of `name-2.ext`, `name-3.ext` and so on that does not exist.
fn unused_name(path: &Path) -> PathBuf {
    let numbered = (2..).map(|number| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}."));
        name.push(path.extension().unwrap_or_default());
        path.with_file_name(name)
    });
    let mut names = std::iter::once(path.to_owned()).chain(numbered);
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}
