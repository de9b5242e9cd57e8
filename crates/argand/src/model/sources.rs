//! The list of amplitude sources, and the model file that has a section for each. No other file names them all.

use argand_core::Decay;
use argand_spec::{DecaySpec, Fault, JsonPath, ParameterSpec, SourceSpec, Spins};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// This says what can be asked of a source before its section is read.
pub(super) struct SourceKind {
    /// This is the key of its section.
    pub(super) key: &'static str,
    pub(super) spins: fn() -> Spins,
    expand_shorthands: fn(&mut Value),
    pub(super) complete: fn(&mut Value, &Decay) -> Result<Vec<String>, Fault>,
    pub(super) first_candidates: fn(&Decay) -> Option<Vec<String>>,
}

/// Each entry is the key of a section, and the [`SourceSpec`] that reads it.
macro_rules! sources {
    ($($key:ident: $spec:ty,)*) => {
        pub(super) static SOURCES: &[SourceKind] = &[$(SourceKind {
            key: stringify!($key),
            spins: <$spec>::spins,
            expand_shorthands: <$spec>::expand_shorthands,
            complete: <$spec>::complete,
            first_candidates: <$spec>::first_candidates,
        }),*];

        /// The keys of a model file. `docs/model-files.md` says what they mean.
        #[serde_with::skip_serializing_none]
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct ModelSpec {
            format: u64,
            #[serde(rename = "$schema")]
            schema: Option<String>,
            pub(super) title: Option<String>,
            pub(super) reference: Option<String>,
            /// The model that this one changes.
            extends: Option<String>,
            #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
            pub(super) parameters: IndexMap<String, ParameterSpec>,
            pub(super) decay: DecaySpec,
            $($key: Option<$spec>,)*
        }

        impl ModelSpec {
            /// Returns the section that the model has.
            pub(super) fn section(&mut self) -> Option<&mut dyn SourceSpec> {
                None$(.or(self.$key.as_mut().map(|section| section as &mut dyn SourceSpec)))*
            }
        }
    };
}

sources! {
    isobar: argand_isobar::IsobarSpec,
    helicity: argand_helicity::HelicitySpec,
    semileptonic: argand_semileptonic::SemileptonicSpec,
    finite_width: argand_two_body::FiniteWidthSpec,
    radiative: argand_radiative::RadiativeSpec,
}

/// Returns the fault of a model that has no section, or several.
pub(super) fn not_one_section() -> Fault {
    let keys = Vec::from_iter(SOURCES.iter().map(|source| format!("`{}`", source.key)));
    let (last, others) = keys.split_last().map_or(("", &keys[..]), |(last, others)| (last, others));
    JsonPath::default().fault(format!(
        "a model needs exactly one of the keys {} and {last}; `argand models NAME` prints one to start from",
        others.join(", ")
    ))
}

impl SourceKind {
    /// Lists those whose section a document has.
    pub(super) fn all_in(document: &Value) -> Vec<&'static Self> {
        SOURCES.iter().filter(|source| !document[source.key].is_null()).collect()
    }
}

/// Writes out the shorthands of any section in one model file.
pub(super) fn expand_shorthands(document: &mut Value) {
    for source in SourceKind::all_in(document) {
        (source.expand_shorthands)(&mut document[source.key]);
    }
}
