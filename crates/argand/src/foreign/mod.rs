//! `import` and `export`: other programs' models and analyses in, and ours out.

mod export;
mod import;
mod samples;

pub use export::{Exported, export_evtgen, export_hepdata, export_serialization};
pub use import::{ImportSummary, ImportedModel};
use serde_json::Value;

use crate::error::Error;
use crate::model::Model;

/// Loads a model file that was made here. Its lines are not the user's, so a message names only the key.
fn load(model: &Value) -> Result<Model, String> {
    Model::written_in(model, "".as_ref()).map_err(|error| match error {
        Error::Document { key: Some(key), message, .. } => {
            format!("argand cannot take the model that it stands for, at `{key}`: {message}")
        }
        other => other.to_string(),
    })
}

fn intensities(model: &Value, momenta: &[[f64; 4]]) -> Result<Vec<f64>, String> {
    load(model)?.intensities(momenta).map_err(|error| error.to_string())
}
