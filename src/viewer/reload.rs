//! Hot reload: a shader that is saved is compiled and audited as build.rs would, and swapped in.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Waker;
use super::notices::Notices;
use super::watch::Watch;
use crate::glsl::{Compiler, Declarations, Layouts, Sources};
use crate::gpu::shaders::{BUILT, FOR_DEBUGGER};
use crate::gpu::{Replacement, Shader};
use crate::render::live::Live;
use crate::spirv::Module;

/// Names another folder than the one that the program was built from.
const FOLDER_VARIABLE: &str = "TRIPTYCH_SHADERS";

/// By shader, that of the source of what is running.
type Fingerprints = HashMap<&'static str, u64>;

/// Shaders that are ready, with the fingerprints of their sources.
type Batch = Vec<(Replacement, u64)>;

pub struct Reload {
    folder: PathBuf,
    watch: Option<Watch>,
    waker: Waker,
    is_stale: bool,
    running: Fingerprints,
    batches: Option<Receiver<Result<Batch>>>,
    /// What the window was last told, to be taken back once it is mended.
    complaint: Option<String>,
}

impl Reload {
    pub fn new(waker: Waker) -> Self {
        let named = std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from);
        let is_stale = named.is_some();
        let folder = named.unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders"));
        // Messages are shorter with a path from here.
        let near = std::env::current_dir().ok().and_then(|here| folder.strip_prefix(here).ok());
        let folder = near.filter(|near| near.is_dir()).unwrap_or(&folder).to_owned();
        let watch = Watch::folder(&folder, waker.clone());
        let watch = watch.inspect_err(|error| log::warn!("no hot reload: {error:#}")).ok();
        Self {
            is_stale: is_stale && watch.is_some(),
            running: BUILT.shaders.iter().map(|&(shader, print)| (shader.name, print)).collect(),
            folder,
            watch,
            waker,
            batches: None,
            complaint: None,
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.watch.as_ref()?.due()
    }

    /// Swaps in what is ready, and starts on what has been saved since.
    pub fn poll(&mut self, live: &mut Live, notices: &mut Notices) {
        while let Some(batch) = self.batches.as_ref().and_then(|it| it.try_recv().ok()) {
            notices.error.take_if(|shown| Some(&*shown) == self.complaint.as_ref());
            match batch.and_then(|batch| self.swap(batch, live)) {
                Ok(None) => {}
                Ok(Some(names)) => {
                    log::info!("reloaded {names}");
                    notices.remark(format!("Reloaded {names}"));
                }
                Err(error) => {
                    notices.fail(error);
                    (self.complaint, self.batches) = (notices.error.clone(), None);
                }
            }
        }
        if std::mem::take(&mut self.is_stale) | self.watch.as_ref().is_some_and(Watch::take_change)
        {
            // Without Vulkan, there are no shaders.
            live.vulkan().into_iter().for_each(|it| self.start(it.pipelines().shaders_in_use()));
        }
    }

    /// Returns what to call the batch, unless it is empty.
    fn swap(&mut self, batch: Batch, live: &mut Live) -> Result<Option<String>> {
        let prints: Vec<_> = batch.iter().map(|(new, print)| (new.name, *print)).collect();
        let names = match prints[..] {
            [] => return Ok(None),
            [(only, _)] => only.to_owned(),
            _ => format!("{} shaders", prints.len()),
        };
        live.replace_shaders(batch.into_iter().map(|(new, _)| new).collect())?;
        self.running.extend(prints);
        Ok(Some(names))
    }

    /// An earlier thread loses its listener, and stops after the batch that it is on.
    fn start(&mut self, in_use: BTreeSet<&'static str>) {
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

/// An include may reach every shader, so those that the picture is waiting for go first.
fn rebuild(
    folder: &Path,
    running: &Fingerprints,
    in_use: &BTreeSet<&str>,
    deliver: impl Fn(Batch) -> bool,
) -> Result<()> {
    let sources = Sources::read(folder)?;
    let declarations = Declarations::read(&sources)?;
    let shared = declarations.fingerprints();
    let [then, now] = [BUILT.shared, &shared].map(BTreeSet::from_iter);
    ensure_unchanged(then.symmetric_difference(&now).map(|(name, _)| *name).collect())?;

    let scratch = FOR_DEBUGGER.then(tempfile::tempdir).transpose()?;
    let compiler = match &scratch {
        Some(scratch) => Compiler::for_debugger(scratch.path()),
        None => Compiler::optimising()?,
    };
    let all = BUILT.shaders.iter().map(|&(shader, _)| (shader, sources.fingerprint(shader.name)));
    let (urgent, others): (Vec<_>, Vec<_>) = all
        .filter(|(shader, print)| running[shader.name] != *print)
        .partition(|(shader, _)| in_use.contains(shader.name));
    for stale in [urgent, others] {
        let names: Vec<_> = stale.iter().map(|(shader, _)| shader.name).collect();
        let mut batch = Batch::new();
        for ((shader, print), words) in stale.into_iter().zip(compiler.build_all(&sources, &names)?)
        {
            ensure_unchanged(moved_structs(shader, &words)?)?;
            batch.push((Replacement { name: shader.name, words }, print));
        }
        if !deliver(batch) {
            break;
        }
    }
    Ok(())
}

/// A macro or a layout qualifier can move a member, though its declaration reads as it did.
fn moved_structs(shader: &Shader, words: &[u32]) -> Result<BTreeSet<&'static str>> {
    let (mut then, mut now) = (Layouts::default(), Layouts::default());
    then.read(&Module::read(&shader.words())?);
    now.read(&Module::read(words)?);
    let has_moved =
        |name: &&str| then.get(name).zip(now.get(name)).is_some_and(|(a, b)| a.contradicts(b));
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
