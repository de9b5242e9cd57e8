//! The forms in which arguments and results pass between Python and the library.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use argand::{Derivation, Existing, Inputs};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::Value;

/// Keys of an analysis file, each with its value as JSON.
pub(crate) type Keys = BTreeMap<String, String>;

/// A result as JSON, and as the command prints it.
pub(crate) type Answer = (String, String);

/// The fields of a [`Derivation`], in their order.
pub(crate) type Derive = (Vec<(String, String)>, Vec<u64>, Option<PathBuf>, Option<usize>, Option<String>);

pub(crate) fn derivation(fields: Derive) -> Derivation {
    let mut how = Derivation::default();
    (how.expressions, how.generated, how.yields, how.bins, how.binning) = fields;
    how
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::json!(value).to_string()
}

pub(crate) fn answer(result: &(impl Serialize + Display)) -> Answer {
    (to_json(result), result.to_string())
}

pub(crate) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text)
        .map_err(|error| exception("InputError", format!("an argument cannot be read: {error}")))
}

pub(crate) fn inputs(keys: &Keys) -> PyResult<Inputs> {
    keys.iter()
        .try_fold(Inputs::default(), |inputs, (key, value)| Ok(inputs.with(key, from_json::<Value>(value)?)))
}

pub(crate) fn existing(force: bool) -> Existing {
    if force { Existing::Replace } else { Existing::Keep }
}

/// One of the package's exceptions, with the message in the terms of a Python caller.
pub(crate) fn exception(class: &str, message: impl Display) -> PyErr {
    Python::attach(|py| {
        let messages = py.import("argand._messages")?;
        let message = messages.call_method1("translated", (message.to_string(),))?;
        Ok(PyErr::from_value(messages.call_method1(class, (message,))?))
    })
    .unwrap_or_else(|error| error)
}

pub(crate) fn raised(error: argand::Error) -> PyErr {
    exception(if error.is_bad_input() { "InputError" } else { "WriteError" }, error)
}
