//! The user's pass files in the viewer: reloading them when they are saved, and keeping the last that worked.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Instant, SystemTime};

use super::Waker;
use super::notices::Notices;
use super::watch::Watch;
use crate::flags::name_flags;
use crate::passes::user::Pass;
use crate::render::Settings;

pub struct PassFiles {
    pub entries: Vec<Entry>,
    /// Whether the time and the frame number stand still.
    pub is_paused: bool,
    last_tick: Option<Instant>,
    /// The files that are watched, and their watch.
    watch: Option<(Vec<PathBuf>, Option<Watch>)>,
    waker: Waker,
}

pub struct Entry {
    pub path: PathBuf,
    pub is_enabled: bool,
    /// The pass, with the values of its sliders. `None` until a version has worked.
    pub pass: Option<Pass>,
    /// The pass as it was in the last frame that was drawn with it.
    last_good: Option<Pass>,
    /// The files of the last version that was loaded, each with the time of its last change before that.
    stamps: Vec<(PathBuf, Option<SystemTime>)>,
    loading: Option<Receiver<crate::Result<Pass>>>,
    /// The error that is shown for this file, to be cleared once it is fixed.
    error: Option<String>,
}

/// The name and the value of each parameter that is not at its default.
pub fn changed_params(pass: &Pass) -> impl Iterator<Item = (&str, &[f64])> {
    let params = pass.params().zip(&pass.program.block.params);
    params.filter_map(|((name, value), param)| (param.default != value).then_some((name, value)))
}

fn stamp(path: &Path) -> (PathBuf, Option<SystemTime>) {
    (path.into(), path.metadata().and_then(|metadata| metadata.modified()).ok())
}

impl Entry {
    fn new(files: &[PathBuf], pass: Option<Pass>) -> Self {
        let (path, stamps) = (files[0].clone(), files.iter().map(|file| stamp(file)).collect());
        Self { path, is_enabled: true, pass, last_good: None, stamps, loading: None, error: None }
    }

    fn start_loading(&mut self, waker: Waker) {
        self.stamps.iter_mut().for_each(|file| *file = stamp(&file.0));
        let ((send, loading), path) = (channel(), self.path.clone());
        self.loading = Some(loading);
        std::thread::spawn(move || send.send(Pass::load(path)).inspect(|()| waker.wake()).ok());
    }

    /// Takes a new version. A parameter keeps a value that the user has set, if that still suits it.
    fn adopt(&mut self, mut new: Pass) {
        self.pass
            .iter()
            .flat_map(changed_params)
            .for_each(|(name, value)| _ = new.set(name, value));
        let known = |file: &PathBuf| {
            self.stamps
                .iter()
                .find(|(path, _)| path == file)
                .cloned()
                .unwrap_or_else(|| stamp(file))
        };
        (self.stamps, self.pass) = (new.files().iter().map(known).collect(), Some(new));
    }
}

impl PassFiles {
    pub fn new(passes: &[Pass], waker: Waker) -> Self {
        let entries =
            passes.iter().map(|pass| Entry::new(pass.files(), Some(pass.clone()))).collect();
        Self { entries, is_paused: false, last_tick: None, watch: None, waker }
    }

    /// Whether a file is a pass, by its extension.
    pub fn accepts(path: &Path) -> bool {
        ["glsl", "slang", "spv"].iter().any(|known| {
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(known))
        })
    }

    /// Adds a file after the others. If it fails to load, it is still watched.
    pub fn add(&mut self, path: &Path) {
        let mut files = vec![path.to_owned()];
        files.extend(
            path.extension()
                .is_some_and(|extension| extension == "spv")
                .then(|| path.with_extension("toml")),
        );
        let mut entry = Entry::new(&files, None);
        entry.start_loading(self.waker.clone());
        self.entries.push(entry);
    }

    pub fn running(&self) -> impl Iterator<Item = &Pass> {
        self.entries.iter().filter(|entry| entry.is_enabled).filter_map(|entry| entry.pass.as_ref())
    }

    pub fn is_animated(&self) -> bool {
        self.running().any(|pass| pass.program.block.is_animated)
    }

    pub fn reads_mouse(&self) -> bool {
        self.running().any(|pass| pass.program.reads_mouse)
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.last_tick.or_else(|| self.watch()?.due())
    }

    fn watch(&self) -> Option<&Watch> {
        self.watch.as_ref()?.1.as_ref()
    }

    /// Adopts the versions that have been compiled, and starts to compile the files that have been saved.
    pub fn poll(&mut self, notices: &mut Notices) {
        let has_changed = self.watch().is_some_and(Watch::take_change);
        for entry in &mut self.entries {
            if let Some(loaded) = entry.loading.as_ref().and_then(|loading| loading.try_recv().ok())
            {
                notices.dismiss_error(entry.error.take());
                match loaded {
                    Ok(pass) => {
                        log::info!("loaded {}", entry.path.display());
                        entry.adopt(pass);
                    }
                    Err(error) => {
                        entry.error = Some(name_flags(&error));
                        notices.report_error(error);
                    }
                }
            }
        }

        let files = Vec::from_iter(
            self.entries.iter().flat_map(|entry| &entry.stamps).map(|(path, _)| path.clone()),
        );
        let needs_new_watch =
            !files.is_empty() && self.watch.as_ref().is_none_or(|(watched, _)| *watched != files);
        if needs_new_watch {
            let watch = Watch::new(&files, self.waker.clone())
                .inspect_err(|error| notices.report_error(error))
                .ok();
            self.watch = Some((files, watch));
        }
        // A new watch knows nothing of a change that the old one had yet to report.
        for entry in self.entries.iter_mut().filter(|_| has_changed || needs_new_watch) {
            if entry.stamps.iter().any(|known| stamp(&known.0) != *known) {
                entry.start_loading(self.waker.clone());
            }
        }
    }

    /// Moves the time and the frame number on, if a pass is animated.
    pub fn tick(&mut self, settings: &mut Settings) {
        let now = (self.is_animated() && !self.is_paused).then(Instant::now);
        if let Some((then, now)) = std::mem::replace(&mut self.last_tick, now).zip(now) {
            settings.time += (now - then).as_secs_f32();
            settings.frame = settings.frame.wrapping_add(1);
        }
    }

    /// Notes that a frame has been drawn with the passes as they are.
    pub fn keep(&mut self) {
        self.entries
            .iter_mut()
            .filter(|entry| entry.is_enabled)
            .for_each(|entry| entry.last_good.clone_from(&entry.pass));
    }

    /// Goes back to the passes of the last frame that was drawn, after one that has failed. Returns whether any differed.
    pub fn revert(&mut self, error: &str) -> bool {
        let changed = self
            .entries
            .iter_mut()
            .filter(|entry| entry.is_enabled && entry.pass != entry.last_good);
        changed
            .map(|entry| (entry.pass, entry.error) = (entry.last_good.clone(), Some(error.into())))
            .count()
            > 0
    }
}
