//! The models that an analysis names.

use std::path::Path;

use super::keys::Entry;
use crate::error::Result;
use crate::model::Model;

/// A path, an embedded model's name, or a model written in place.
pub(super) fn load(entry: &Entry) -> Result<Model> {
    let model = if entry.value.is_object() {
        Model::written_in(&entry.value, &entry.folder)
    } else {
        Model::load_from(Path::new(&entry.typed::<String>()?), &entry.folder)
    };
    model.map_err(|error| entry.trail(error))
}

/// What two entries have in common if they name one model.
pub(super) fn identity(entry: &Entry) -> String {
    let file = entry.path().ok().map(|path| if path.is_dir() { path.join("model.json") } else { path });
    file.and_then(|file| file.canonicalize().ok())
        .map_or_else(|| entry.value.to_string(), |file| file.display().to_string())
}
