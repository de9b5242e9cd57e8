//! Parts of a model file that have no effect, and so are probably misspelt.

use argand_core::{Decay, NarrowParticle, hint};
use argand_spec::Fault;
use serde_json::{Map, Value};

use crate::keys::{ChainSection, SectionKind};
use crate::syntax::{ChainText, VertexText};

fn floats_something(value: &Value) -> bool {
    match value {
        Value::Object(object) => {
            object.get("free") == Some(&Value::Bool(true)) || object.values().any(floats_something)
        }
        Value::Array(list) => list.iter().any(floats_something),
        _ => false,
    }
}

/// Refuses changes to a component or a resonance that does not exist. Returns a warning for each whole
/// resonance that floats a parameter but is in no chain, and for each vertex that is in none.
pub(crate) fn check(
    kind: SectionKind,
    spec: &ChainSection,
    decay: &Decay,
    resonances: &Map<String, Value>,
) -> Result<Vec<String>, Fault> {
    let components = &spec.components;
    let mut used = Vec::new();
    let of_narrow = |narrow: &NarrowParticle| {
        narrow.vertex.as_deref().map_or(Some(VertexText::Named(narrow.label.clone())), VertexText::parse)
    };
    let mut vertices = Vec::from_iter(decay.narrow.iter().filter_map(of_narrow));
    for (index, component) in components.iter().enumerate() {
        let chains: Vec<&String> = component.texts().collect();
        if chains.is_empty() {
            let others: Vec<&str> = components
                .iter()
                .map(|other| other.name())
                .filter(|name| *name != component.name())
                .collect();
            let message = format!(
                "`{}` needs a `chain`, unless it is meant to change an inherited component; {}",
                component.name(),
                hint(component.name(), &others)
            );
            return Err(kind.component_place(index).fault(message));
        }
        // A chain that does not parse is refused later, for that.
        let Ok(chains) = chains.iter().map(|chain| chain.parse()).collect::<Result<Vec<ChainText>, _>>()
        else {
            return Ok(Vec::new());
        };
        used.extend(chains.iter().flat_map(ChainText::resonances).map(|text| text.name.clone()));
        vertices.extend(chains.iter().flat_map(ChainText::vertices).map(|text| text.vertex.clone()));
    }
    used.sort();
    used.dedup();
    let mut warnings = Vec::new();
    for (name, entry) in resonances.iter().filter(|(name, _)| !used.contains(name)) {
        let message =
            format!("no chain has a resonance `{name}`, so its entry has no effect; {}", hint(name, &used));
        kind.place(&["resonances", name]).require(entry.get("jp").is_some(), &message)?;
        warnings.extend(floats_something(entry).then_some(message));
    }
    let unused = spec.vertices.keys().filter(|name| !vertices.contains(&VertexText::Named((*name).clone())));
    warnings.extend(unused.map(|name| {
        format!("nothing has `@{name}` as its vertex, so that entry of `vertices` has no effect")
    }));
    Ok(warnings)
}
