//! The samples and models that an analysis names.

use std::path::Path;

use argand_samples::BadEvents;

use super::keys::{Entry, Scope};
use crate::error::Result;
use crate::model::Model;
use crate::sample::Sample;

/// The keys that say how a sample is read. They may stand beside its `path`, or further out.
pub(super) const READING_KEYS: [&str; 1] = ["bad_events"];

/// A path, or `{path, …}`.
pub(super) fn sample(entry: &Entry, scope: &Scope, model: &Model) -> Result<Sample> {
    let (path, scope) = if entry.value.is_object() {
        entry.allow(&[&["path"], &READING_KEYS[..]].concat())?;
        (
            entry.get("path").ok_or_else(|| entry.error("the key `path` is missing; add it"))?,
            scope.within(entry),
        )
    } else {
        (entry.clone(), scope.clone())
    };
    let bad_events = match scope.get("bad_events") {
        None => BadEvents::Error,
        Some(fate) if fate.value == "error" => BadEvents::Error,
        Some(fate) if fate.value == "drop" => BadEvents::Drop,
        Some(fate) => return Err(fate.error("write \"error\" or \"drop\"")),
    };
    Sample::open(path.path()?, model, bad_events).map_err(|error| path.trail(error))
}

/// A path, an embedded model's name, or a model written in place.
pub(super) fn model(entry: &Entry) -> Result<Model> {
    let model = if entry.value.is_object() {
        Model::written_in(&entry.value, &entry.folder)
    } else {
        Model::load_from(Path::new(&entry.typed::<String>()?), &entry.folder)
    };
    model.map_err(|error| entry.trail(error))
}

/// What two entries have in common if they name one model.
pub(super) fn model_identity(entry: &Entry) -> String {
    let file = entry.path().ok().map(|path| if path.is_dir() { path.join("model.json") } else { path });
    file.and_then(|file| file.canonicalize().ok())
        .map_or_else(|| entry.value.to_string(), |file| file.display().to_string())
}
