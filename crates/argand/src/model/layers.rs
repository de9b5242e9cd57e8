//! A model file together with the models that it extends.

use std::path::{Path, PathBuf};

use argand_core::hint;
use argand_foreign::Format;
use argand_spec::{Fault, JsonPath, PathStep, component_name, merge};
use serde_json::Value;

use super::embedded;
use super::sources::{SOURCES, expand_shorthands};
use crate::error::{Error, Result};
use crate::run::json::{JsonFile, read_text};
use crate::run::memory::InMemory;

/// This is the format of model files.
pub(super) const FORMAT: u64 = 1;
const MAX_LAYERS: usize = 16;

/// These are the files of a model. The one that was named comes first, and each extends the next.
#[derive(Debug)]
pub(super) struct ModelLayers {
    files: Vec<JsonFile>,
    /// These are the names of the merged components, by which an index is traced back to a file.
    components: Vec<Value>,
}

/// Says whether a JSON file describes an analysis rather than a model.
pub(crate) fn is_analysis(file: &Value) -> bool {
    ["datasets", "model", "data"].iter().any(|key| file.get(key).is_some())
}

/// Reads a document in memory, a file, a fit's folder or an embedded model, and says where relative paths in it start.
pub(crate) fn open(path: &Path, folder: &Path, memory: &InMemory) -> Result<(JsonFile, PathBuf)> {
    if let Some(document) = memory.document(path) {
        return Ok((document, PathBuf::new()));
    }
    let name = path.to_string_lossy();
    let mut file = folder.join(path);
    // A fit's folder may well be called after the embedded model that it is run on.
    if let Some(text) = embedded::text(&name).filter(|_| !file.is_file()) {
        return Ok((JsonFile::parse(&name, text)?, folder.into()));
    }
    if file.is_dir() {
        file.push("model.json");
    } else if !file.exists() {
        let embedded = if path.extension().is_none() {
            format!(", or an embedded model: {}", hint(&name, &embedded::MODELS.map(|(name, _)| name)))
        } else {
            String::new()
        };
        return Err(Error::file(
            file.display(),
            format!("no such file; give the path of a model file{embedded}"),
        ));
    }
    Ok((read_unless_foreign(&file)?, file.parent().unwrap_or(folder).into()))
}

/// Reads a JSON file, and says what to do with one that holds another program's model.
fn read_unless_foreign(path: &Path) -> Result<JsonFile> {
    let name = path.display().to_string();
    let text = read_text(path)?;
    let parsed = JsonFile::parse(&name, &text);
    let may_be_foreign = !parsed.as_ref().is_ok_and(|file| file.value.get("distributions").is_none());
    match may_be_foreign.then(|| Format::of(&text)).flatten() {
        Some(format) => Err(Error::file(
            &name,
            format!(
                "this is a model in the format of {format}; run `argand import {name} --out model.json`, and give that file here"
            ),
        )),
        None => parsed,
    }
}

pub(super) fn components_of(model: &Value) -> &[Value] {
    SOURCES.iter().find_map(|source| model[source.key]["components"].as_array()).map_or(&[], Vec::as_slice)
}

/// Refuses a JSON file that is no model of this release's format.
fn require_model(file: &JsonFile) -> Result<()> {
    if !file.value.is_object() {
        let message = "a model is an object in { }; `argand models NAME` prints one to start from";
        return Err(file.error(JsonPath::default().fault(message)));
    }
    file.require_format(FORMAT)?;
    if is_analysis(&file.value) {
        let message = "this is an analysis file, which `fit` and `check` take; give a model here";
        return Err(Error::file(&file.name, message));
    }
    Ok(())
}

/// Opens the model that `file` extends, if it extends one. So many files as `depth` extend `file` already.
fn base_of(
    file: &JsonFile,
    folder: &Path,
    depth: usize,
    memory: &InMemory,
) -> Result<Option<(JsonFile, PathBuf)>> {
    let fault = |message: String| file.error(JsonPath::of(&["extends"]).fault(message));
    match file.value.get("extends") {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(_)) if depth == MAX_LAYERS => Err(fault(format!(
            "more than {MAX_LAYERS} models extend each other; check that they do not form a circle"
        ))),
        Some(Value::String(base)) => open(Path::new(base), folder, &memory.as_seen_from(file))
            .map(Some)
            .map_err(|error| fault(error.to_string())),
        Some(_) => Err(fault("write the path of a model file, or the name of an embedded model".into())),
    }
}

impl ModelLayers {
    /// Follows `extends` from `file`, and returns the merged model too.
    pub(super) fn new(file: JsonFile, folder: PathBuf, memory: &InMemory) -> Result<(Self, Value)> {
        let mut files = Vec::new();
        let mut next = Some((file, folder));
        while let Some((mut file, folder)) = next {
            require_model(&file)?;
            expand_shorthands(&mut file.value);
            next = base_of(&file, &folder, files.len(), memory)?;
            files.push(file);
        }
        let mut merged = Value::Null;
        files.iter().rev().for_each(|file| merge(&mut merged, &file.value));
        merged["format"] = FORMAT.into();
        merged.as_object_mut().map(|model| model.shift_remove("extends"));
        let components = components_of(&merged).iter().map(component_name).cloned().collect();
        Ok((Self { files, components }, merged))
    }

    pub(super) fn name(&self) -> &str {
        &self.files[0].name
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|file| !file.is_held).map(|file| file.name.as_str())
    }

    /// Blames the file that holds most of the fault's place.
    pub(super) fn error(&self, fault: Fault) -> Error {
        let in_file = |file: &JsonFile| {
            let mut place = fault.place.clone();
            if let ([_, PathStep::Key(key), PathStep::Index(index), ..], 2..) =
                (place.0.as_mut_slice(), self.files.len())
                && key == "components"
            {
                *index = components_of(&file.value)
                    .iter()
                    .position(|component| Some(component_name(component)) == self.components.get(*index))?;
            }
            Some(place)
        };
        let candidates = self.files.iter().rev().filter_map(|file| Some((file, in_file(file)?)));
        let (file, place) = candidates
            .max_by_key(|(file, place)| file.find(place).0)
            .unwrap_or((&self.files[0], fault.place.clone()));
        file.error(place.fault(&fault.message))
    }
}
