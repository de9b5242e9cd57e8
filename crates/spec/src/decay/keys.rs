//! The keys of `decay`. serde cannot both flatten a struct and refuse unknown keys, so each entry repeats those of the
//! quantum numbers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::species::QuantumKeys;
use crate::path::JsonPath;

/// The parent, the final-state particles, and any narrow particles that some of them come from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecaySpec {
    pub(super) parent: ParentSpec,
    #[serde(rename = "final")]
    pub(super) finals: Vec<FinalSpec>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) narrow: Vec<NarrowSpec>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ParentSpec {
    pub(super) particle: String,
    pub(super) mass: Option<f64>,
    /// The spin and parity, such as `3/2-`.
    jp: Option<String>,
    /// The C parity, 1 or -1.
    c: Option<i8>,
    antiparticle: Option<String>,
    /// Whether its decay may violate parity.
    weak: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FinalSpec {
    pub(super) label: String,
    pub(super) particle: String,
    pub(super) mass: Option<f64>,
    /// The spin and parity, such as `3/2-`.
    jp: Option<String>,
    /// The C parity, 1 or -1.
    c: Option<i8>,
    antiparticle: Option<String>,
    /// Whether its decay may violate parity.
    weak: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NarrowSpec {
    pub(super) label: String,
    pub(super) particle: String,
    pub(super) mass: Option<f64>,
    /// The spin and parity, such as `3/2-`.
    jp: Option<String>,
    /// The C parity, 1 or -1.
    c: Option<i8>,
    antiparticle: Option<String>,
    /// Whether its decay may violate parity.
    weak: Option<bool>,
    /// The labels of final particles, or of narrow ones that stand earlier.
    pub(super) daughters: Vec<String>,
    /// What a chain would have in brackets at this decay.
    pub(super) vertex: Option<String>,
}

impl DecaySpec {
    /// Lists the quantum numbers that are written for each particle.
    pub(super) fn quantum_keys(&mut self) -> Vec<QuantumKeys<'_>> {
        macro_rules! keys_of {
            ($entry:expr, $place:expr) => {
                QuantumKeys {
                    place: $place,
                    particle: &$entry.particle,
                    jp: &mut $entry.jp,
                    c: &mut $entry.c,
                    antiparticle: &mut $entry.antiparticle,
                    weak: &mut $entry.weak,
                }
            };
        }
        let place = |key: &str| JsonPath::of(&["decay", key]);
        let finals =
            (0..).zip(&mut self.finals).map(|(index, entry)| keys_of!(entry, place("final").index(index)));
        let narrow =
            (0..).zip(&mut self.narrow).map(|(index, entry)| keys_of!(entry, place("narrow").index(index)));
        [keys_of!(self.parent, place("parent"))].into_iter().chain(finals).chain(narrow).collect()
    }
}
