//! Hot reload: a shader that is saved is compiled and audited as build.rs would, and swapped in.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use anyhow::{Result, ensure};
use triptych_spirv::Module;
use triptych_spirv::glsl::{Compiler, Declarations, Layouts, Sources};

use super::Waker;
use super::notices::Notices;
use super::viewport::Viewport;
use super::watch::Watch;
use crate::gpu::shaders::{BUILT, FOR_DEBUGGER};
use crate::gpu::{Shader, Shaders};

/// The environment variable that overrides the shader folder that the program was built from.
const FOLDER_VARIABLE: &str = "TRIPTYCH_SHADERS";

/// The source fingerprint of each running shader, by name.
type Fingerprints = HashMap<String, u64>;

/// Compiled shaders, with the fingerprints of their sources.
type Batch = Vec<(Arc<Shader>, u64)>;

pub struct Reload {
    folder: PathBuf,
    watch: Option<Watch>,
    waker: Waker,
    is_stale: bool,
    running: Fingerprints,
    batches: Option<Receiver<Result<Batch>>>,
    /// The last reload error that was shown, to be cleared once it is fixed.
    shown_error: Option<String>,
}

impl Reload {
    pub fn new(waker: Waker) -> Self {
        let named = std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from);
        let is_stale = named.is_some();
        let folder = named.unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"));
        // A path relative to the working folder keeps messages short.
        let relative = std::env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok());
        let folder = relative.filter(|relative| relative.is_dir()).unwrap_or(&folder).to_owned();
        let watch = Watch::folder(&folder, waker.clone());
        let watch = watch.inspect_err(|error| log::warn!("no hot reload: {error:#}")).ok();
        Self {
            is_stale: is_stale && watch.is_some(),
            running: BUILT
                .shaders
                .iter()
                .map(|&(name, fingerprint)| (name.to_owned(), fingerprint))
                .collect(),
            folder,
            watch,
            waker,
            batches: None,
            shown_error: None,
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.watch.as_ref()?.due()
    }

    /// Swaps in the shaders that have been recompiled, and starts a rebuild if a source has
    /// changed.
    pub fn poll(&mut self, viewport: &mut Viewport, notices: &mut Notices) {
        while let Some(batch) = self.batches.as_ref().and_then(|batches| batches.try_recv().ok()) {
            notices.error.take_if(|shown| Some(&*shown) == self.shown_error.as_ref());
            match batch.and_then(|batch| self.swap(batch, viewport)) {
                Ok(None) => {}
                Ok(Some(names)) => {
                    log::info!("reloaded {names}");
                    notices.toast(format!("Reloaded {names}"));
                }
                Err(error) => {
                    notices.report_error(error);
                    (self.shown_error, self.batches) = (notices.error.clone(), None);
                }
            }
        }
        if std::mem::take(&mut self.is_stale) | self.watch.as_ref().is_some_and(Watch::take_change)
        {
            // Without Vulkan, there are no shaders.
            viewport
                .renderer
                .vulkan_mut()
                .into_iter()
                .for_each(|vulkan| self.start(vulkan.executor.pipelines.shaders_in_use()));
        }
    }

    /// Replaces running shaders with the recompiled ones in `batch`. Returns the shader's name or
    /// their count, for a message, or `None` if the batch is empty.
    fn swap(&mut self, batch: Batch, viewport: &mut Viewport) -> Result<Option<String>> {
        let fingerprints: Vec<_> =
            batch.iter().map(|(new, fingerprint)| (new.name.clone(), *fingerprint)).collect();
        let names = match &fingerprints[..] {
            [] => return Ok(None),
            [(only, _)] => only.to_owned(),
            _ => format!("{} shaders", fingerprints.len()),
        };
        viewport
            .renderer
            .vulkan_mut()?
            .replace_shaders(&Vec::from_iter(batch.into_iter().map(|(new, _)| new)))?;
        viewport.restart();
        self.running.extend(fingerprints);
        Ok(Some(names))
    }

    /// Starts a thread that recompiles the changed shaders, those `in_use` first. An earlier thread
    /// stops after its current batch, which is discarded.
    fn start(&mut self, in_use: BTreeSet<String>) {
        let (send, batches) = channel();
        self.batches = Some(batches);
        let (folder, running, waker) =
            (self.folder.clone(), self.running.clone(), self.waker.clone());
        std::thread::spawn(move || {
            let deliver = |batch| send.send(batch).inspect(|()| waker.wake()).is_ok();
            if let Err(error) = rebuild(&folder, &running, &in_use, |batch| deliver(Ok(batch))) {
                deliver(Err(error));
            }
        });
    }
}

/// Recompiles the changed shaders in two batches, those `in_use` first, since an include may affect
/// all. Stops if `deliver` returns false.
fn rebuild(
    folder: &Path,
    running: &Fingerprints,
    in_use: &BTreeSet<String>,
    deliver: impl Fn(Batch) -> bool,
) -> Result<()> {
    let sources = Sources::read(folder)?;
    let declarations = Declarations::read(&sources)?;
    let shared = declarations.fingerprints();
    let [built, current] = [BUILT.shared, &shared].map(BTreeSet::from_iter);
    ensure_unchanged(built.symmetric_difference(&current).map(|(name, _)| *name).collect())?;

    let scratch = FOR_DEBUGGER.then(tempfile::tempdir).transpose()?;
    let compiler = match &scratch {
        Some(scratch) => Compiler::for_debugger(scratch.path()),
        None => Compiler::optimising()?,
    };
    let mut built_in = Shaders::built_in();
    let all = built_in.iter_mut().map(|shader| (&*shader, sources.fingerprint(&shader.name)));
    let (urgent, others): (Vec<_>, Vec<_>) = all
        .filter(|(shader, fingerprint)| running[&shader.name] != *fingerprint)
        .partition(|(shader, _)| in_use.contains(&shader.name));
    for stale in [urgent, others] {
        let names: Vec<_> = stale.iter().map(|&(shader, _)| &*shader.name).collect();
        let mut batch = Batch::new();
        for ((shader, fingerprint), words) in
            stale.into_iter().zip(compiler.build_all(&sources, &names)?)
        {
            ensure_unchanged(moved_structs(shader, &words)?)?;
            batch.push((shader.with_words(&words), fingerprint));
        }
        if !deliver(batch) {
            break;
        }
    }
    Ok(())
}

/// The `SHARED` structs whose layout differs between `shader` and its recompiled SPIR-V, `words`. A
/// macro or a layout qualifier can move a member without changing its declaration.
fn moved_structs(shader: &Shader, words: &[u32]) -> Result<BTreeSet<&'static str>> {
    let (mut built, mut current) = (Layouts::default(), Layouts::default());
    built.read(&Module::read(&shader.words())?);
    current.read(&Module::read(words)?);
    let has_moved =
        |name: &&str| built.get(name).zip(current.get(name)).is_some_and(|(a, b)| a.contradicts(b));
    Ok(BUILT.shared.iter().map(|(name, _)| *name).filter(has_moved).collect())
}

fn ensure_unchanged(changed: BTreeSet<&str>) -> Result<()> {
    ensure!(
        changed.is_empty(),
        "the shaders are not reloaded, since the program shares what has changed: {}. \
         Build it again and restart it.",
        Vec::from_iter(changed).join(", ")
    );
    Ok(())
}
