//! From `PATH[:TREE]`, where PATH may be a pattern or a data set's folder, to files.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{SampleError, SampleProblem};
use crate::memory::MemoryTable;
use crate::table::assignment;

/// A location is one file of a sample, or one table in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    /// The file's path, or the name of the table in memory.
    pub(crate) path: PathBuf,
    pub(crate) tree: Option<String>,
    pub(crate) memory: Option<MemoryTable>,
}

impl Location {
    pub(crate) fn in_memory(table: &MemoryTable) -> Self {
        Self { path: table.name().into(), tree: None, memory: Some(table.clone()) }
    }

    pub(crate) fn error(&self, problem: SampleProblem) -> SampleError {
        SampleError { path: self.path.clone(), problem }
    }

    /// Returns a location that is the same for every way to write one file's path.
    pub(crate) fn resolved(&self) -> Self {
        let canonical = self.memory.is_none().then(|| self.path.canonicalize().ok()).flatten();
        Self { path: canonical.unwrap_or_else(|| self.path.clone()), ..self.clone() }
    }

    /// Spells the location so that [`locate`] finds it from any folder. A table in memory has only its name.
    pub(crate) fn absolute(&self) -> String {
        if self.memory.is_some() {
            return self.to_string();
        }
        let path = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        self.tree.iter().fold(path.display().to_string(), |path, tree| format!("{path}:{tree}"))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.tree.iter().try_for_each(|tree| write!(f, ":{tree}"))
    }
}

/// Finds the files in the order given, and each pattern's matches in the order of their names.
pub(crate) fn locate(paths: &[PathBuf]) -> Result<Vec<Location>, SampleError> {
    let mut locations = Vec::new();
    for written in paths {
        let (path, tree) = split(written);
        let files = expand(path).map_err(|problem| SampleError { path: path.into(), problem })?;
        locations.extend(files.into_iter().map(|path| Location {
            path,
            tree: tree.map(Into::into),
            memory: None,
        }));
    }
    require_distinct(locations)
}

/// Refuses a list that is empty, or that names a file or a table twice.
pub(crate) fn require_distinct(locations: Vec<Location>) -> Result<Vec<Location>, SampleError> {
    let mut seen = HashSet::new();
    match locations.iter().find(|location| !seen.insert(location.resolved())) {
        Some(again) => Err(again.error(SampleProblem::Repeated)),
        None if locations.is_empty() => {
            Err(SampleError { path: "[]".into(), problem: SampleProblem::NoMatch })
        }
        None => Ok(locations),
    }
}

/// Splits `PATH:TREE`. A colon starts a tree's name only after a file's name, so the colons of drives and folders
/// stay.
fn split(written: &Path) -> (&Path, Option<&str>) {
    let follows_file = |(path, _): &(&str, &str)| {
        let path = Path::new(path);
        path.is_file()
            || path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("root"))
            || path.to_string_lossy().ends_with('*')
    };
    match written.to_str().and_then(|text| text.rsplit_once(':')).filter(follows_file) {
        Some((path, tree)) if !written.exists() => {
            (Path::new(path), Some(tree.trim()).filter(|tree| !tree.is_empty()))
        }
        _ => (written, None),
    }
}

fn expand(path: &Path) -> Result<Vec<PathBuf>, SampleProblem> {
    // The folders that exist as written are no patterns, whatever signs their names hold.
    let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new(""));
    let rest = path.strip_prefix(folder).unwrap_or(path);
    if !rest.to_string_lossy().contains(['*', '?', '[']) {
        return Ok(data_set(path)?.unwrap_or_else(|| vec![path.into()]));
    }
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(rest);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let matches = glob::glob_with(&pattern.to_string_lossy(), options).map_err(|_| SampleProblem::NoMatch)?;
    let mut files = Vec::new();
    for found in matches {
        let found = found.map_err(|error| SampleProblem::Open(error.into()))?;
        if found.is_dir() {
            files.extend(data_set(&found)?.into_iter().flatten());
        } else if !is_marker(&found) {
            files.push(found);
        }
    }
    if files.is_empty() { Err(SampleProblem::NoMatch) } else { Ok(files) }
}

/// Whether a file is one of those that Spark and Dask leave beside a data set's events.
fn is_marker(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["_SUCCESS", "_metadata", "_common_metadata", "_started_", "_committed_"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Whether a file has the name that Spark, Arrow, Dask or DuckDB give to a part of a data set.
fn is_part(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let number = ["part-", "part.", "data_"].iter().find_map(|start| name.strip_prefix(start));
    number.is_some_and(|number| number.starts_with(|sign: char| sign.is_ascii_digit()))
}

/// Returns what a folder holds, by name, without the hidden files and the markers such as `_SUCCESS`.
fn contents(folder: &Path) -> Result<Vec<PathBuf>, SampleProblem> {
    let entries =
        folder.read_dir().and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(SampleProblem::Open)?;
    let is_data = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.') && (!name.starts_with('_') || assignment(path).is_some())
    };
    let mut paths: Vec<PathBuf> = entries.iter().map(std::fs::DirEntry::path).filter(is_data).collect();
    paths.sort();
    Ok(paths)
}

/// Returns the files of a folder that is one data set: a partition such as `charge=1`, a folder of only such or of
/// numbered parts, or one that is called as a Parquet file is.
fn data_set(path: &Path) -> Result<Option<Vec<PathBuf>>, SampleProblem> {
    if !path.is_dir() {
        return Ok(None);
    }
    let contents = contents(path)?;
    let is_partition = |path: &Path| path.is_dir() && assignment(path).is_some();
    let is_one = is_partition(path)
        || path.extension().is_some_and(|extension| extension == "parquet")
        || contents.iter().all(|inner| is_partition(inner))
        || contents.iter().all(|inner| is_part(inner));
    if !is_one {
        return Ok(None);
    }
    let mut files = Vec::new();
    for inner in contents {
        if is_partition(&inner) {
            files.extend(data_set(&inner)?.into_iter().flatten());
        } else {
            files.push(inner);
        }
    }
    Ok(Some(files).filter(|files| !files.is_empty()))
}
