//! Writing files so that they appear whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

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

/// A hidden folder on the destination's file system, so that finished files can be moved by renaming.
/// It is removed, with whatever is left in it, when it is dropped.
pub(crate) fn staging_area(folder: &Path) -> Result<TempDir> {
    tempfile::Builder::new()
        .prefix(".argand-")
        .tempdir_in(nearest_folder(folder)?)
        .map_err(|error| Error::write(folder, error))
}

/// Checks, before any work is done, that `path` may be written and ends in `extension`.
pub(crate) fn admit_file(path: &Path, extension: &str, existing: Existing) -> Result<()> {
    if path.is_dir() || !path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension)) {
        return Err(Error::destination(
            path,
            format!(
                "an output's format follows its extension; give the name of a file that ends in .{extension}"
            ),
        ));
    }
    nearest_folder(path.parent().unwrap_or(path))?;
    existing.admit(path)
}

/// Has `write` fill a temporary file, and then renames that to `path`.
pub(crate) fn write_file(
    path: &Path,
    extension: &str,
    existing: Existing,
    write: impl FnOnce(File) -> Result<()>,
) -> Result<()> {
    admit_file(path, extension, existing)?;
    let (folder, failed) = (path.parent().unwrap_or(path), |error| Error::write(path, error));
    let staging = staging_area(folder)?;
    let staged = staging.path().join("file");
    write(File::create(&staged).map_err(failed)?)?;
    move_file(&staged, path).map_err(failed)
}

fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

/// Makes each move in turn. If one fails, those before it are undone.
pub(crate) fn move_all(moves: &[[PathBuf; 2]]) -> io::Result<()> {
    for (done, [from, to]) in moves.iter().enumerate() {
        if let Err(error) = move_file(from, to) {
            moves[..done].iter().rev().try_for_each(|[from, to]| fs::rename(to, from))?;
            return Err(error);
        }
    }
    Ok(())
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
