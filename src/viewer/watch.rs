//! Watches files for changes: a model's under `--watch`, the user's passes, or the shaders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

use super::Waker;

/// How long watched files must stay unchanged before a reload. An exporter writes several files,
/// each in several steps.
const DEBOUNCE: Duration = Duration::from_millis(150);

pub struct Watch {
    changed_at: Arc<Mutex<Option<Instant>>>,
    _watcher: RecommendedWatcher,
}

impl Watch {
    /// Watches `files`, of which the first names them in an error. It watches their folders, since most
    /// programs save by replacing the file.
    pub fn new(files: &[PathBuf], waker: Waker) -> Result<Self> {
        let context = || format!("cannot watch {}", files[0].display());
        let names: BTreeSet<PathBuf> = files.iter().flat_map(|file| event_paths(file)).collect();
        let folders: BTreeSet<PathBuf> =
            names.iter().filter_map(|name| name.parent()).map(Into::into).collect();
        let is_watched = move |path: &PathBuf| names.contains(path);
        Self::start(folders, RecursiveMode::NonRecursive, is_watched, waker).with_context(context)
    }

    /// Watches everything in a folder, recursively.
    pub fn folder(folder: &Path, waker: Waker) -> Result<Self> {
        Self::start([folder.into()].into(), RecursiveMode::Recursive, |_| true, waker)
            .with_context(|| format!("cannot watch {}", folder.display()))
    }

    fn start(
        folders: BTreeSet<PathBuf>,
        mode: RecursiveMode,
        is_watched: impl Fn(&PathBuf) -> bool + Send + 'static,
        waker: Waker,
    ) -> Result<Self> {
        let changed_at = Arc::<Mutex<Option<Instant>>>::default();
        let noted = changed_at.clone();
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            // Reading the model raises access events, which are not changes.
            let Some(event) = event.ok().filter(|event| !event.kind.is_access()) else { return };
            // After its queue has overflowed, the system cannot say which files have changed.
            if event.need_rescan() || event.paths.iter().any(&is_watched) {
                *noted.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
                waker.wake();
            }
        })?;
        for folder in folders {
            watcher.watch(&folder, mode)?;
        }
        Ok(Self { changed_at, _watcher: watcher })
    }

    /// The time at which a pending file change has been debounced, or `None` if none is pending.
    pub fn due(&self) -> Option<Instant> {
        self.changed_at.lock().unwrap_or_else(PoisonError::into_inner).map(|at| at + DEBOUNCE)
    }

    /// Whether the watched files have changed and the debounce time has passed. Each change is
    /// reported once.
    pub fn take_change(&self) -> bool {
        let mut changed_at = self.changed_at.lock().unwrap_or_else(PoisonError::into_inner);
        changed_at.take_if(|at| at.elapsed() >= DEBOUNCE).is_some()
    }
}

/// The paths that file-system events may report for a file, which need not exist: its own, and its
/// target's if it is a symbolic link.
fn event_paths(file: &Path) -> impl Iterator<Item = PathBuf> {
    let own = || {
        let file = std::path::absolute(file).ok()?;
        Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
    };
    own().into_iter().chain(file.canonicalize().ok())
}
