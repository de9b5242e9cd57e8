//! The kinds of amplitude source that a model file can describe.

use std::sync::Arc;

use argand_core::{AmplitudeSource, Point};
use argand_isobar::Isobar;
use argand_radiative::Radiative;
use argand_semileptonic::Semileptonic;
use argand_two_body::FiniteWidthDefinition;

/// What a model's source section says, apart from the values of its parameters.
#[derive(Debug)]
pub(crate) enum Physics {
    Isobar(argand_isobar::Definition),
    Semileptonic(Box<argand_semileptonic::Definition>),
    FiniteWidth(FiniteWidthDefinition),
    Radiative(Radiative),
}

impl Physics {
    /// The source for points like this one: it holds the fixed values, and its derivatives show what floats.
    pub(crate) fn compiled(&self, point: Point) -> Arc<dyn AmplitudeSource> {
        match self {
            Self::Isobar(definition) => Arc::new(Isobar::new(definition.clone(), point)),
            Self::Semileptonic(definition) => Arc::new(Semileptonic::new((**definition).clone(), point)),
            Self::FiniteWidth(definition) => Arc::new(definition.source(&point)),
            Self::Radiative(source) => Arc::new(source.clone()),
        }
    }

    pub(crate) fn isobar(&self) -> Option<&argand_isobar::Definition> {
        if let Self::Isobar(definition) = self { Some(definition) } else { None }
    }

    /// What one component is: its chains, or a few words.
    pub(super) fn describe(&self, component: usize) -> Vec<String> {
        match self {
            Self::Isobar(own) => own.components[component]
                .chains
                .iter()
                .map(|chain| chain.root.text(&own.decay, &own.resonances).to_string())
                .collect(),
            Self::Semileptonic(definition) => vec![definition.descriptions()[component].into()],
            Self::FiniteWidth(_) => vec!["P V mode".into()],
            Self::Radiative(_) => vec!["virtual photon".into()],
        }
    }
}
