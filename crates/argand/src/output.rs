//! Writing files so that they appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

use crate::error::{Error, Result};

/// What to do where an output exists already.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// Refuse to write.
    #[default]
    Keep,
    /// Replace it, but only once the new output is complete.
    Replace,
}

impl Existing {
    pub(crate) fn admit(self, path: &Path) -> Result<()> {
        if self == Self::Keep && path.symlink_metadata().is_ok() {
            return Err(Error::destination(
                path,
                "exists already; choose another `--out`, or replace it with `--force`",
            ));
        }
        Ok(())
    }
}

/// Refuses a path that runs through a file, and returns the nearest folder on it that exists.
pub(crate) fn nearest_folder(path: &Path) -> Result<&Path> {
    match path.ancestors().find(|ancestor| ancestor.exists()) {
        Some(found) if !found.is_dir() => {
            Err(Error::destination(found, "this is a file, where a folder is needed; choose another `--out`"))
        }
        found => Ok(found.unwrap_or(Path::new("."))),
    }
}

/// The staging areas in use. Files are made in one, or moved out of it, only under this lock.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every output that is not finished, and ends the process with `status`. An output that is being moved
/// into place is finished first. This is for a program's answer to Ctrl-C.
pub(crate) fn exit_cleanly(status: i32) -> ! {
    let areas = unfinished();
    areas.iter().for_each(|area| drop(fs::remove_dir_all(area)));
    std::process::exit(status)
}

/// A hidden folder on the destination's file system, so that finished files can be moved by renaming.
/// It is removed, with whatever is left in it, when it is dropped.
struct Staging(TempDir);

impl Staging {
    fn new(folder: &Path) -> Result<Self> {
        let mut areas = unfinished();
        let area = tempfile::Builder::new()
            .prefix(".argand-")
            .tempdir_in(nearest_folder(folder)?)
            .map_err(|error| Error::write(folder, error))?;
        areas.push(area.path().into());
        Ok(Self(area))
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn create(path: &Path) -> io::Result<File> {
        let _lock = unfinished();
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut areas = unfinished();
        drop(fs::remove_dir_all(self.path()));
        areas.retain(|area| area != self.path());
    }
}

/// Checks, before any work is done, that `path` may be written. `is_known` says whether it ends in one of the `extensions`.
pub(crate) fn admit_file(path: &Path, is_known: bool, extensions: &str, existing: Existing) -> Result<()> {
    if path.is_dir() || !is_known {
        return Err(Error::destination(
            path,
            format!(
                "an output's format follows its extension; give the name of a file that ends in {extensions}"
            ),
        ));
    }
    nearest_folder(path.parent().unwrap_or(path))?;
    existing.admit(path)
}

/// As [`admit_file`], where there is one format.
pub(crate) fn admit_extension(path: &Path, extension: &str, existing: Existing) -> Result<()> {
    admit_file(
        path,
        path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)),
        &format!(".{extension}"),
        existing,
    )
}

/// Has `write` fill a temporary file, and then renames that to `path`.
pub(crate) fn write_file<T>(path: &Path, write: impl FnOnce(File) -> Result<T>) -> Result<T> {
    let (staging, failed) = (Staging::new(path.parent().unwrap_or(path))?, |error| Error::write(path, error));
    let staged = staging.path().join("file");
    let written = write(Staging::create(&staged).map_err(failed)?)?;
    move_all(&[[staged, path.into()]]).map(|()| written).map_err(failed)
}

pub(crate) fn write_svg(path: &Path, svg: &str, existing: Existing) -> Result<()> {
    admit_extension(path, "svg", existing)?;
    write_file(path, |mut file| file.write_all(svg.as_bytes()).map_err(|error| Error::write(path, error)))
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

/// Makes each move in turn. If one fails, those before it are undone.
fn move_all(moves: &[[PathBuf; 2]]) -> io::Result<()> {
    let _lock = unfinished();
    for (done, [from, to]) in moves.iter().enumerate() {
        if let Err(error) = move_file(from, to) {
            moves[..done].iter().rev().try_for_each(|[from, to]| fs::rename(to, from))?;
            return Err(error);
        }
    }
    Ok(())
}

/// Files that are written aside, and then moved into a folder together.
pub(crate) struct Replacement {
    folder: PathBuf,
    staging: Staging,
    /// From the folder, in the order in which they are moved.
    names: Vec<PathBuf>,
}

impl Replacement {
    pub(crate) fn new(
        folder: &Path,
        files: impl IntoIterator<Item = (PathBuf, impl AsRef<[u8]>)>,
    ) -> Result<Self> {
        let mut this = Self { folder: folder.into(), staging: Staging::new(folder)?, names: Vec::new() };
        for (name, text) in files {
            Staging::create(&this.staged(&name))
                .and_then(|mut file| file.write_all(text.as_ref()))
                .map_err(|error| Error::write(folder, error))?;
            this.names.push(name);
        }
        Ok(this)
    }

    fn staged(&self, name: &Path) -> PathBuf {
        self.staging.path().join("new").join(name)
    }

    /// Where to write one more file, which is moved in before the others.
    pub(crate) fn make_room(&mut self, name: PathBuf) -> PathBuf {
        self.names.insert(0, name);
        self.staged(&self.names[0])
    }

    /// Adds a copy of a file, which is moved in before the others.
    pub(crate) fn copy(&mut self, file: &Path, name: PathBuf) -> Result<()> {
        let copy = Staging::create(&self.make_room(name));
        let copied = copy.and_then(|mut copy| io::copy(&mut File::open(file)?, &mut copy));
        copied.map(drop).map_err(|error| Error::write(&self.folder, error))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &PathBuf> {
        self.names.iter()
    }

    /// Moves the files in, and the `outdated` ones out. If that fails the folder is as it was.
    pub(crate) fn finish(self, existing: Existing, outdated: &[PathBuf]) -> Result<()> {
        let failed = |error| Error::write(&self.folder, error);
        if !self.folder.exists() {
            return move_all(&[[self.staging.path().join("new"), self.folder.clone()]]).map_err(failed);
        }
        self.names.iter().try_for_each(|name| existing.admit(&self.folder.join(name)))?;
        let leaving: std::collections::BTreeSet<&PathBuf> =
            self.names.iter().chain(outdated).filter(|name| self.folder.join(name).is_file()).collect();
        let out =
            leaving.iter().map(|name| [self.folder.join(name), self.staging.path().join("old").join(name)]);
        move_all(
            &out.chain(self.names.iter().map(|name| [self.staged(name), self.folder.join(name)]))
                .collect::<Vec<_>>(),
        )
        .map_err(failed)
    }
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// `path` from the root, so that it means the same from any folder.
pub(crate) fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or_else(|_| path.into()).display().to_string()
}

/// The names in characters that every file system and shell takes, numbered where they would then be alike,
/// also on file systems that ignore case.
pub(crate) fn distinct_stems<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let stem = |name: &str| {
        let spelled = name.replace('*', "star").replace('\'', "prime");
        let words = spelled
            .split(|c: char| !c.is_alphanumeric() && !"+-".contains(c))
            .filter(|word| !word.is_empty());
        let plain: String = words.collect::<Vec<_>>().join("_").chars().take(60).collect();
        let mut candidates =
            (1..).map(|number: u32| if number == 1 { plain.clone() } else { format!("{plain}_{number}") });
        candidates.find(|stem| !stem.is_empty() && taken.insert(stem.to_lowercase())).unwrap_or_default()
    };
    names.into_iter().map(stem).collect()
}
