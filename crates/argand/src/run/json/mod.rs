//! JSON files as people write them, with errors that point at a line.

mod unique_keys;

use std::io::Read;
use std::path::Path;

use argand_spec::{Fault, JsonPath, PathStep, typed};
use encoding_rs_io::DecodeReaderBytes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::error::Category;
use serde_json::value::RawValue;

use crate::error::{Error, Result};

const MAX_BYTES: u64 = 64 << 20;

/// This holds a file's text, with comments blanked out, and its contents.
#[derive(Debug)]
pub(crate) struct JsonFile {
    pub(crate) name: String,
    text: String,
    pub(crate) value: Value,
    /// This says whether a program gave it in memory, so that it has no lines that a message could point at.
    pub(crate) is_held: bool,
}

/// Reads a small text file, in any of Unicode's encodings.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut text = String::new();
    let read = std::fs::File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(MAX_BYTES + 1).read_to_string(&mut text));
    let message = match read {
        Ok(length) if length as u64 <= MAX_BYTES => return Ok(text.trim_start_matches('\u{feff}').into()),
        Ok(_) => format!(
            "the file is larger than the limit of {} MB; check that it is the JSON file that you meant",
            MAX_BYTES >> 20
        ),
        Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            "this is not UTF-8 text; if it is the JSON file that you meant, save it as UTF-8".into()
        }
        Err(error) => format!("cannot be read: {error}; check the path"),
    };
    Err(Error::file(path.display(), message))
}

impl JsonFile {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::parse(&path.display().to_string(), &read_text(path)?)
    }

    pub(crate) fn parse(name: &str, text: &str) -> Result<Self> {
        let text = without_comments(text.trim_start_matches('\u{feff}'));
        if text.trim().is_empty() {
            return Err(Error::file(
                name,
                "the file is empty; `argand models NAME` prints a model to start from",
            ));
        }
        let parsed =
            serde_json::from_str::<unique_keys::UniqueKeys>(&text).and_then(|_| serde_json::from_str(&text));
        let value = parsed.map_err(|error| Error::Document {
            file: name.into(),
            line: Some(error.line()),
            key: None,
            message: syntax_fault(&error),
        })?;
        Ok(Self { name: name.into(), text, value, is_held: false })
    }

    /// Wraps a document that argand has made, and that goes by this name in messages.
    pub(crate) fn of_value(name: String, value: Value) -> Self {
        Self { name, text: pretty(&value), value, is_held: false }
    }

    /// Wraps a document that the calling program holds.
    pub(crate) fn held(name: &str, value: Value) -> Self {
        Self { is_held: true, ..Self::of_value(name.into(), value) }
    }

    /// Counts the steps of `place` that exist in this file, and finds the line of the last that does.
    pub(crate) fn find(&self, place: &JsonPath) -> (usize, usize) {
        let mut depth = 0;
        let mut text = self.text.trim();
        for step in &place.0 {
            let inner: Option<&RawValue> = match step {
                PathStep::Key(key) => serde_json::from_str::<indexmap::IndexMap<String, _>>(text)
                    .ok()
                    .and_then(|map| map.get(key).copied()),
                PathStep::Index(index) => {
                    serde_json::from_str::<Vec<_>>(text).ok().and_then(|list| list.get(*index).copied())
                }
            };
            let Some(inner) = inner else { break };
            depth += 1;
            text = inner.get();
        }
        let offset = text.as_ptr().addr() - self.text.as_ptr().addr();
        (depth, 1 + self.text[..offset].matches('\n').count())
    }

    pub(crate) fn error(&self, fault: Fault) -> Error {
        let key = Some(fault.place.to_string()).filter(|key| !key.is_empty());
        Error::Document {
            file: self.name.clone(),
            line: (!self.is_held).then(|| self.find(&fault.place).1),
            key,
            message: fault.message,
        }
    }

    /// Refuses a file from a later release before its keys are looked at.
    pub(crate) fn require_format(&self, format: u64) -> Result<()> {
        match self.value.get("format") {
            Some(found) if found.as_f64() != Some(format as f64) => {
                let message = format!(
                    "this release reads format {format}, not {found}; write \"format\": {format}, or update argand if a later release wrote the file"
                );
                Err(self.error(JsonPath::default().key("format").fault(message)))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn typed<T: DeserializeOwned>(&self) -> Result<T> {
        typed(&self.value).map_err(|fault| self.error(fault))
    }
}

/// Says what is wrong with a text that is not JSON, and how to mend it.
fn syntax_fault(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    let cause = error.to_string().replace(&position, "");
    match error.classify() {
        Category::Eof => format!("the file ends too early ({cause}); it is cut short, or a closing brace is missing"),
        Category::Data => cause,
        _ if cause.contains("recursion limit") => "lists and objects are nested more than 127 deep, which is the limit; check that it is the JSON file that you meant".into(),
        _ => format!("not valid JSON at column {}: {cause}; look for a missing comma or a pasted no-break space, and use straight double quotes, true, false and numbers like 0.5", error.column()),
    }
}

/// Blanks out comments and trailing commas, keeping the line breaks inside comments so that lines still count.
fn without_comments(text: &str) -> String {
    let mut stripped = text.as_bytes().to_vec();
    // Whatever stops the stripping stops the parser too, which knows the line.
    let _ = json_strip_comments::strip_slice(&mut stripped);
    stripped
        .iter_mut()
        .zip(text.bytes())
        .filter(|(_, original)| *original == b'\n')
        .for_each(|(byte, _)| *byte = b'\n');
    String::from_utf8_lossy(&stripped).into()
}

/// Writes indented JSON that ends in a newline.
pub(crate) fn pretty(value: &impl serde::Serialize) -> String {
    // Serialising fails only for maps whose keys are not strings, and there are none.
    serde_json::to_string_pretty(value).unwrap_or_default() + "\n"
}

/// Lists the warnings of a result that is held as JSON.
pub(crate) fn warnings_of(result: &Value) -> impl Iterator<Item = &str> {
    result["warnings"].as_array().into_iter().flatten().filter_map(Value::as_str)
}
