//! Writes several files, all or none: each is staged beside its target, and renamed over it only
//! when every one is complete.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use soft_canonicalize::soft_canonicalize;
use tempfile::{Builder, NamedTempFile, TempPath};

/// The maximum number of symbolic links to follow, as in Linux.
const MAX_LINKS: usize = 40;

const TEMPORARY_PREFIX: &str = ".triptych-";

/// The paths of the temporary files that may exist. The lock is held while one is created, and
/// while staged files are renamed into place.
static TEMPORARIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn lock_temporaries() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Deletes the temporary files of unfinished writes and calls `exit`, which must end the process.
/// Files that are already being renamed into place are finished first, and no others can begin.
pub fn abandon_writes(exit: impl FnOnce()) {
    let temporaries = lock_temporaries();
    temporaries.iter().for_each(|path| _ = fs::remove_file(path));
    exit();
}

/// Checks, leaving no trace, that `path` can be written, and returns it with its links resolved.
pub fn check_writable(path: &Path) -> Result<PathBuf> {
    check(path).with_context(|| cannot_write(path))
}

/// The start of every message about a failed write.
pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn check(path: &Path) -> Result<PathBuf> {
    let target = Target::of(path)?;
    let nearest = target.folder.ancestors().find(|folder| folder.exists());
    temporary_in(nearest.unwrap_or(&target.folder), &mut lock_temporaries())?;
    Ok(target.path)
}

/// The file that writing to `path` would create or replace, with no link or `..` left in its path.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    // `canonicalize` alone would fail on a link to a file that does not exist yet.
    let follow = |link: &PathBuf| Some(link.with_file_name(fs::read_link(link).ok()?));
    let links = std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS);
    let path = links.last().unwrap_or_default();
    let names_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    let file_name = path.file_name().filter(|_| !names_a_folder).context("it is a folder")?;
    let parent = path.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
    let folder = match parent.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => soft_canonicalize(parent),
        folder => folder,
    };
    Ok(folder?.join(file_name))
}

/// Creates a temporary file in `folder`. It is opened here, since `tempfile` would let only the
/// owner read it, and would put the temporary name into errors.
fn temporary_in(folder: &Path, temporaries: &mut Vec<PathBuf>) -> Result<NamedTempFile> {
    let create = |path: &Path| File::create_new(path);
    let file = Builder::new().prefix(TEMPORARY_PREFIX).make_in(folder, create)?;
    temporaries.retain(|path| path.exists());
    temporaries.push(file.path().to_owned());
    Ok(file)
}

pub fn write_all(files: &[(&Path, Vec<u8>)]) -> Result<()> {
    let mut taken = HashSet::new();
    let staged = files.iter().map(|(name, bytes)| {
        let mut stage = || {
            let staged = Staged::new(name, bytes)?;
            ensure!(taken.insert(staged.target.path.clone()), "two outputs go to this one file");
            Ok(staged)
        };
        stage().with_context(|| cannot_write(name))
    });
    commit(staged.collect::<Result<_>>()?)
}

/// Renames each file into place. If one rename fails, the earlier ones are rolled back.
fn commit(files: Vec<Staged>) -> Result<()> {
    let (count, mut temporaries) = (files.len(), lock_temporaries());
    let mut done = Vec::new();
    for Staged { name, target, file } in files {
        let can_be_undone = done.len() + 1 < count;
        let replace = || -> Result<_> {
            let backup = if can_be_undone { target.backup(&mut temporaries)? } else { None };
            file.persist(&target.path).map_err(|failure| failure.error)?;
            Ok(backup)
        };
        match replace() {
            Ok(backup) => done.push((target.path, backup)),
            Err(error) => {
                done.into_iter().for_each(|(path, backup)| undo(&path, backup));
                return Err(error.context(cannot_write(name)));
            }
        }
    }
    Ok(())
}

fn undo(path: &Path, backup: Option<TempPath>) {
    let Some(backup) = backup else {
        if let Err(error) = fs::remove_file(path) {
            log::warn!("cannot remove {}: {error}", path.display());
        }
        return;
    };
    if let Err(mut failure) = backup.persist(path) {
        failure.path.disable_cleanup(true);
        log::warn!("the former {} is now {}", path.display(), failure.path.display());
    }
}

/// A complete file under a temporary name, which is deleted on drop.
struct Staged<'a> {
    /// The target's path as the user gave it, for messages.
    name: &'a Path,
    target: Target,
    file: TempPath,
}

impl<'a> Staged<'a> {
    fn new(name: &'a Path, bytes: &[u8]) -> Result<Self> {
        let target = Target::of(name)?;
        fs::create_dir_all(&target.folder)
            .with_context(|| format!("cannot make the folder {}", target.folder.display()))?;
        let mut file = temporary_in(&target.folder, &mut lock_temporaries())?;
        file.as_file_mut().write_all(bytes)?;
        if let Some(permissions) = &target.existing {
            // Some file systems have no permissions to keep.
            file.as_file().set_permissions(permissions.clone()).ok();
        }
        Ok(Self { name, target, file: file.into_temp_path() })
    }
}

/// The file that a write creates or replaces, once symbolic links are followed.
struct Target {
    folder: PathBuf,
    path: PathBuf,
    /// The permissions of the file already at `path`, or `None` if there is no such file.
    existing: Option<Permissions>,
}

impl Target {
    fn of(name: &Path) -> Result<Self> {
        let path = resolve(name)?;
        let folder = path.parent().unwrap_or(&path).to_owned();
        let existing = match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            metadata => {
                let metadata = metadata?;
                ensure!(!metadata.is_dir(), "it is a folder");
                // A rename would replace a device, a pipe or a read-only file without asking.
                ensure!(metadata.is_file(), "it is not a regular file");
                File::options().write(true).open(&path)?;
                Some(metadata.permissions())
            }
        };
        Ok(Self { folder, path, existing })
    }

    /// Backs up the file at the target with a hard link, or with a copy where there are no hard
    /// links. Returns `None` if there is no file yet.
    fn backup(&self, temporaries: &mut Vec<PathBuf>) -> Result<Option<TempPath>> {
        if self.existing.is_none() {
            return Ok(None);
        }
        let link = |path: &Path| fs::hard_link(&self.path, path);
        if let Ok(linked) = Builder::new().prefix(TEMPORARY_PREFIX).make_in(&self.folder, link) {
            return Ok(Some(linked.into_temp_path()));
        }
        let copy = temporary_in(&self.folder, temporaries)?.into_temp_path();
        fs::copy(&self.path, &copy)?;
        Ok(Some(copy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names in a folder, hidden ones too.
    fn listing(folder: &Path) -> std::collections::BTreeSet<String> {
        let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        names.map(|name| name.into_string().unwrap()).collect()
    }

    #[test]
    fn a_failed_rename_takes_back_the_earlier_ones() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["old", "new", "blocked"].map(|name| folder.path().join(name));
        fs::write(&paths[0], "before").unwrap();
        let staged = paths.iter().map(|path| Staged::new(path, b"after").unwrap()).collect();
        fs::create_dir(&paths[2]).unwrap();

        assert!(commit(staged).unwrap_err().to_string().ends_with("blocked"));
        assert_eq!(fs::read_to_string(&paths[0]).unwrap(), "before");
        assert_eq!(Vec::from_iter(listing(folder.path())), ["blocked", "old"]);
    }

    #[cfg(unix)]
    mod unix {
        use std::os::unix::fs::{PermissionsExt, symlink};
        use std::os::unix::net::UnixListener;

        use super::*;

        #[test]
        fn new_files_follow_the_umask_and_old_ones_keep_their_permissions() {
            let folder = tempfile::tempdir().unwrap();
            let [plain, new, old] = ["plain", "new", "old"].map(|name| folder.path().join(name));
            fs::write(&plain, "").unwrap();
            fs::write(&old, "").unwrap();
            fs::set_permissions(&old, Permissions::from_mode(0o604)).unwrap();
            write_all(&[(&old, vec![1]), (&new, vec![2])]).unwrap();

            let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
            assert_eq!((mode(&new), mode(&old)), (mode(&plain), 0o604));
            assert_eq!(Vec::from_iter(listing(folder.path())), ["new", "old", "plain"]);
        }

        #[test]
        fn a_link_stays_and_its_target_is_written() {
            let folder = tempfile::tempdir().unwrap();
            let link = folder.path().join("link");
            fs::create_dir(folder.path().join("inner")).unwrap();
            symlink("inner/real", &link).unwrap();
            for content in [b"created", b"changed"] {
                write_all(&[(&link, content.to_vec())]).unwrap();
                assert!(link.is_symlink());
                assert_eq!(fs::read(folder.path().join("inner/real")).unwrap(), content);
            }
        }

        #[test]
        fn special_files_and_looping_links_are_not_replaced() {
            let folder = tempfile::tempdir().unwrap();
            let [socket, looping] = ["socket", "loop"].map(|name| folder.path().join(name));
            let _listener = UnixListener::bind(&socket).unwrap();
            symlink("loop", &looping).unwrap();
            assert_eq!(check(&socket).unwrap_err().to_string(), "it is not a regular file");
            assert!(write_all(&[(&looping, vec![1])]).is_err() && looping.is_symlink());
        }
    }
}
