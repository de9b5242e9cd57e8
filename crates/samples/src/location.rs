//! From `PATH[:TREE]`, where PATH may be a pattern, to files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Problem, SampleError};

/// One file of a sample.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) path: PathBuf,
    pub(crate) tree: Option<String>,
}

impl Location {
    pub(crate) fn error(&self, problem: Problem) -> SampleError {
        SampleError { path: self.path.clone(), problem }
    }

    /// The same for every way to write one file's path.
    pub(crate) fn resolved(&self) -> Self {
        Self { path: self.path.canonicalize().unwrap_or_else(|_| self.path.clone()), tree: self.tree.clone() }
    }

    /// As [`locate`] reads it, from any folder.
    pub(crate) fn absolute(&self) -> String {
        let path = std::path::absolute(&self.path).unwrap_or_else(|_| self.path.clone());
        self.tree.iter().fold(path.display().to_string(), |path, tree| format!("{path}:{tree}"))
    }
}

/// The files in the order given, and each pattern's matches in the order of their names.
pub(crate) fn locate(paths: &[PathBuf]) -> Result<Vec<Location>, SampleError> {
    let mut locations = Vec::new();
    for written in paths {
        let (path, tree) = split(written);
        let files = expand(path).map_err(|problem| SampleError { path: path.into(), problem })?;
        locations.extend(files.into_iter().map(|path| Location { path, tree: tree.map(Into::into) }));
    }
    let mut seen = HashSet::new();
    match locations.iter().find(|location| !seen.insert(location.resolved())) {
        Some(again) => Err(again.error(Problem::Repeated)),
        None if locations.is_empty() => Err(SampleError { path: "[]".into(), problem: Problem::NoMatch }),
        None => Ok(locations),
    }
}

/// A colon starts a tree's name only after a file's name, so those of drives and folders stay.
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

fn expand(path: &Path) -> Result<Vec<PathBuf>, Problem> {
    // The folders that exist as written are no patterns, whatever signs their names hold.
    let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new(""));
    let rest = path.strip_prefix(folder).unwrap_or(path);
    if !rest.to_string_lossy().contains(['*', '?', '[']) {
        return Ok(vec![path.into()]);
    }
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(rest);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let matches = glob::glob_with(&pattern.to_string_lossy(), options).map_err(|_| Problem::NoMatch)?;
    let mut files: Vec<PathBuf> =
        matches.collect::<Result<_, _>>().map_err(|error| Problem::Open(error.into()))?;
    files.retain(|file| !file.is_dir());
    if files.is_empty() { Err(Problem::NoMatch) } else { Ok(files) }
}
