//! A model file while an importer puts it together.

use argand_chains::SectionKind;
use argand_propagators::BarrierForm;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;

use crate::parameters::{Coupling, ParameterRef, ParameterTable};
use crate::particles::{plain_name, unused_name};

/// An importer stops at so many chains, which no model can have.
pub(crate) const MAX_CHAINS: usize = argand_chains::MAX_TERMS;

/// The parent, a final particle or a narrow one.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Particle {
    pub(crate) label: Option<String>,
    pub(crate) particle: String,
    pub(crate) mass: f64,
    pub(crate) jp: Option<String>,
    pub(crate) weak: Option<bool>,
    pub(crate) daughters: Option<Vec<String>>,
    pub(crate) vertex: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Particles {
    pub(crate) parent: Particle,
    #[serde(rename = "final")]
    pub(crate) finals: Vec<Particle>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) narrow: Vec<Particle>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Resonance {
    pub(crate) jp: String,
    pub(crate) lineshape: Value,
    pub(crate) barrier: Option<BarrierForm>,
    pub(crate) radius: Option<ParameterRef>,
    pub(crate) width_l: Option<usize>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct VertexBarrier {
    pub(crate) form: Option<BarrierForm>,
    pub(crate) radius: Option<f64>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Wave {
    /// A wave without a coupling of its own is fixed at 1.
    #[serde(flatten)]
    pub(crate) coupling: Option<Coupling>,
    pub(crate) fixed: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) times: Vec<String>,
    pub(crate) barrier: Option<BarrierForm>,
}

impl Wave {
    pub(crate) const ONE: Self = Self { coupling: None, fixed: Some(true), times: Vec::new(), barrier: None };
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct NamedVertex {
    pub(crate) waves: IndexMap<String, Wave>,
    pub(crate) weak: Option<bool>,
    pub(crate) barrier_l: Option<usize>,
    pub(crate) barrier: Option<VertexBarrier>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
pub(crate) struct WeightedChain {
    pub(crate) chain: String,
    pub(crate) weight: f64,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Component {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) only_chain: Option<WeightedChain>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) chains: Vec<WeightedChain>,
    pub(crate) spin_factor: Option<argand_chains::SpinFactor>,
    #[serde(flatten)]
    pub(crate) coupling: Option<Coupling>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) times: Vec<String>,
    pub(crate) conjugate: Option<bool>,
}

/// The keys of an `isobar` or a `helicity` section.
#[skip_serializing_none]
#[derive(Debug, Default, Serialize)]
pub(crate) struct Section {
    pub(crate) conventions: Option<Value>,
    pub(crate) polarisation: Option<Value>,
    pub(crate) frame: Option<Value>,
    resonances: IndexMap<String, Resonance>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    vertices: IndexMap<String, NamedVertex>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) couplings: IndexMap<String, Coupling>,
    pub(crate) components: Vec<Component>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) groups: IndexMap<String, Vec<String>>,
}

/// Adds an entry under the first of two names that is free or has it already, or else under the second with a number.
fn entered<Entry: PartialEq>(
    entries: &mut IndexMap<String, Entry>,
    names: [&str; 2],
    entry: Entry,
) -> String {
    let is_taken = |name: &str| entries.get(name).is_some_and(|other| *other != entry);
    let [short, long] = names.map(plain_name);
    let name = if is_taken(&short) { unused_name(&long, is_taken) } else { short };
    entries.insert(name.clone(), entry);
    name
}

impl Section {
    /// Adds a resonance, and returns its name. A `state` that has several forms gives several resonances, and each
    /// after the first is also named by its `variant`.
    pub(crate) fn resonance(&mut self, state: &str, variant: &str, resonance: Resonance) -> String {
        entered(&mut self.resonances, [state, &format!("{state}:{variant}")], resonance)
    }

    /// Adds a vertex, and returns its name.
    pub(crate) fn vertex(&mut self, name: &str, vertex: NamedVertex) -> String {
        entered(&mut self.vertices, [name, name], vertex)
    }

    /// Returns a name that no component, group or coupling has yet.
    pub(crate) fn unused_name(&self, name: &str) -> String {
        unused_name(name, |name| {
            self.components.iter().any(|other| other.name == name)
                || self.groups.contains_key(name)
                || self.couplings.contains_key(name)
        })
    }
}

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub(crate) decay: Particles,
    pub(crate) section: Section,
    pub(crate) parameters: ParameterTable,
}

impl Draft {
    /// Writes the model file. `origin` says what it was imported from.
    pub(crate) fn finish(self, kind: SectionKind, origin: String) -> Value {
        let (shared, section) = self.parameters.write_into(json!(self.section));
        let mut model =
            json!({"format": 1, "reference": format!("Imported from {origin}"), "decay": self.decay});
        if !shared.is_empty() {
            model["parameters"] = shared.into();
        }
        model[kind.key()] = section;
        model
    }
}
