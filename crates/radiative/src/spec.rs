//! The `radiative` section of a model file.

use argand_core::{Decay, ParameterId, hint};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::source::Radiative;

/// Why the section does not fit the model's decay.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("this source needs a meson and two leptons, not {0} particles; correct `decay`")]
    NotThreeBodies(usize),
    #[error("`{name}` is not a label of the decay; {hint}")]
    UnknownLabel { index: usize, name: String, hint: String },
    #[error("`{0}` and `{1}` are not a lepton pair; name a particle and its antiparticle, with equal masses")]
    NotAPair(String, String),
}

impl Error {
    /// The way from the section to the value at fault; empty for the section itself.
    pub fn path(&self) -> String {
        match self {
            Self::NotThreeBodies(_) => String::new(),
            Self::UnknownLabel { index, .. } => format!("leptons[{index}]"),
            Self::NotAPair(..) => "leptons".into(),
        }
    }
}

/// The section, whose parameters are written as `P`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RadiativeSpec<P> {
    leptons: [String; 2],
    d0: P,
    #[serde(skip_serializing_if = "Option::is_none")]
    d1: Option<P>,
    #[serde(skip_serializing_if = "Option::is_none")]
    d2: Option<P>,
}

impl<P> RadiativeSpec<P> {
    /// Checks the section against the decay. `register` gets each parameter's name, its path within the
    /// section, how it is written and the values that it may take.
    pub fn build<E: From<Error>>(
        &self,
        decay: &Decay,
        mut register: impl FnMut(&str, &str, &P, [f64; 2]) -> Result<ParameterId, E>,
    ) -> Result<Radiative, E> {
        if decay.finals.len() != 3 {
            return Err(Error::NotThreeBodies(decay.finals.len()).into());
        }
        let [first, second] = [0, 1].map(|index| {
            let name = &self.leptons[index];
            let unknown =
                || Error::UnknownLabel { index, name: name.clone(), hint: hint(name, &decay.labels()) };
            decay.position(name).ok_or_else(unknown)
        });
        let leptons = [first?, second?];
        let [first, second] = leptons.map(|position| &decay.finals[position]);
        let is_meson = |name: &str| argand_core::particle(name).is_some();
        if first.particle == second.particle || first.mass != second.mass || is_meson(&first.particle) {
            return Err(Error::NotAPair(first.label.clone(), second.label.clone()).into());
        }
        let mut terms = Vec::new();
        for (power, written) in [Some(&self.d0), self.d1.as_ref(), self.d2.as_ref()].into_iter().enumerate() {
            let (Some(written), name) = (written, format!("d{power}")) else { continue };
            terms.push((power, register(&name, &name, written, [f64::NEG_INFINITY, f64::INFINITY])?));
        }
        Ok(Radiative::new(decay.clone(), leptons, terms))
    }
}
