//! JSON Schemas, by which editors complete and check model and analysis files.
//!
//! The types here stand for values that have several forms. Nothing is read into them.
#![expect(dead_code, reason = "these types only describe a file's forms")]

use argand_spec::ParameterSpec;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::figures::FigureSpec;
use super::spec::{AnalysisSpec, Texts};
use super::yields::Yields;
use crate::model::ModelSpec;
use crate::run::json::pretty;

/// A path, an embedded model's name, or a model written in place.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum ModelOrPath {
    Path(String),
    Written(Box<ModelSpec>),
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum NumberOrText {
    Number(f64),
    Text(String),
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum CountForms {
    One(f64),
    Each(Vec<f64>),
}

/// The yields, or the path of their file.
#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum YieldsForms {
    Path(String),
    Written(Box<Yields>),
}

#[derive(JsonSchema)]
#[serde(untagged)]
pub(super) enum FiguresForms {
    Styled(Box<FigureSpec>),
    Listed(Vec<FigureSpec>),
}

/// A share of the data: a number, a text such as `0.9+-0.01` or `free`, a parameter's object, or a column.
#[derive(JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum ShareForms {
    Parameter(ParameterSpec),
    PerEvent { column: String },
}

/// What is known of the other meson of a pair: its flavour, its CP content, or its model.
#[derive(JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub(super) enum TagForms {
    Flavour { name: Option<String>, r: ParameterSpec, coherence: ParameterSpec, phase: ParameterSpec },
    Cp { name: Option<String>, cp_even_fraction: ParameterSpec },
    Modelled { model: ModelOrPath, conjugate_model: Option<ModelOrPath> },
}

#[derive(JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BadEvents")]
enum BadEventsForms {
    Error,
    Drop,
}

#[derive(JsonSchema)]
pub(super) struct ReadingKeys {
    /// Where particles are, as in `Kp=p4[7]`.
    map: Option<Value>,
    /// The order of components that have no names, such as `E,px,py,pz`.
    order: Option<Texts>,
    /// `GeV` or `MeV`.
    units: Option<String>,
    weight: Option<NumberOrText>,
    charge: Option<NumberOrText>,
    cut: Option<Texts>,
    veto: Option<Texts>,
    bad_events: Option<BadEventsForms>,
}

/// A model that `extends` another may leave out any key. A lineshape's one key, which says its kind, stays needed.
fn allow_partial(schema: &mut schemars::Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    if object.get("properties").and_then(Value::as_object).is_some_and(|keys| keys.len() > 1) {
        object.shift_remove("required");
    }
    object.shift_remove("format");
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(allow_partial));
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Writes the text of `schemas/model.json`.
pub(crate) fn model_schema() -> String {
    let mut schema = schema_of::<ModelSpec>();
    schema["title"] = "argand model".into();
    pretty(&schema)
}

/// Writes the text of `schemas/analysis.json`.
pub(crate) fn analysis_schema() -> String {
    let mut schema = schema_of::<AnalysisSpec>();
    schema["properties"]["$schema"] = json!({"type": "string"});
    pretty(&schema)
}
