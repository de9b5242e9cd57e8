//! From a section as written to one without shorthands, in which every resonance has a whole entry.

use argand_core::Decay;
use argand_spec::{Fault, typed_at};
use serde_json::{Value, json};

use crate::keys::{ChainSection, ChainSpec, SectionKind};
use crate::partners::{Partner, WITH_PARTNERS, partners, without_partners};
use crate::syntax::{ChainText, VertexText};
use crate::{table, unused_entries};

/// Writes out each component that is given as its chain alone.
pub fn expand_shorthands(section: &mut Value) {
    let components = section.get_mut("components").and_then(Value::as_array_mut).into_iter().flatten();
    components.filter(|component| component.is_string()).for_each(|chain| *chain = json!({ "chain": chain }));
}

impl ChainSection {
    /// Calls `visit` on every vertex of every enabled chain, and writes back those chains that it changes.
    pub(crate) fn rewrite_chains(&mut self, mut visit: impl FnMut(&mut ChainText)) {
        fn descend(text: &mut ChainText, visit: &mut impl FnMut(&mut ChainText)) {
            if !text.daughters.is_empty() {
                visit(text);
                text.daughters.iter_mut().for_each(|daughter| descend(daughter, visit));
            }
        }
        for component in self.components.iter_mut().filter(|component| component.is_enabled()) {
            component.name = Some(component.name().into());
            for written in
                component.chain.iter_mut().chain(component.chains.iter_mut().map(|chain| &mut chain.chain))
            {
                let bare = without_partners(written);
                let ending = if bare.is_some() { WITH_PARTNERS } else { "" };
                let Ok(original) = bare.unwrap_or(written).parse::<ChainText>() else { continue };
                let mut text = original.clone();
                descend(&mut text, &mut visit);
                if text != original {
                    *written = format!("{text}{ending}");
                }
            }
        }
    }

    /// Writes each chain that ends in `+ partners` out as the list of its charge states, and warns of one that has none.
    fn add_partners(&mut self, kind: SectionKind, decay: &Decay) -> Result<Vec<String>, Fault> {
        let mut warnings = Vec::new();
        for (position, component) in self.components.iter_mut().enumerate() {
            let Some(written) = component.chain.as_deref().and_then(without_partners) else { continue };
            let place = kind.component_place(position).key("chain");
            let text: ChainText = written.parse().map_err(|error| place.fault(error))?;
            text.check_labels(decay).map_err(|error| place.fault(error))?;
            let spec = |Partner { weight, chain }| ChainSpec {
                chain: chain.to_string(),
                weight: Some((1e12 * weight).round() / 1e12),
                spin_factor: None,
            };
            component.name = Some(component.name().into());
            component.chains = partners(&text, decay).into_iter().map(spec).collect();
            component.chain = None;
            warnings.extend((component.chains.len() == 1).then(|| {
                format!("`{text}` has no partners in this final state, or its resonances' isospins are not known, so it stands alone")
            }));
        }
        Ok(warnings)
    }

    /// Turns each `[all]` into a vertex that is named after its particles, so that the chains which have that decay
    /// share it.
    fn name_vertices(&mut self, decay: &Decay) {
        let mut names = Vec::new();
        self.rewrite_chains(|text| {
            let species = |daughter: &ChainText| match decay.labelled(&daughter.name) {
                Some(particle) if daughter.daughters.is_empty() => decay.particle(particle).particle,
                _ => daughter.name.clone(),
            };
            if text.vertex == VertexText::All {
                let name = format!(
                    "{}->{}",
                    text.name,
                    Vec::from_iter(text.daughters.iter().map(species)).join(" ")
                );
                text.vertex = VertexText::Named(name.clone());
                names.push(name);
            }
        });
        names.into_iter().for_each(|name| _ = self.vertices.entry(name).or_default());
    }
}

/// Lays the table of resonances under a section as it was written, and returns warnings about that.
pub fn complete(kind: SectionKind, section: &mut Value, decay: &Decay) -> Result<Vec<String>, Fault> {
    // Entries may be partial until the table is laid under them, and that needs the chains.
    let entries = section.get_mut("resonances").and_then(Value::as_object_mut);
    let written = entries.map(std::mem::take).unwrap_or_default();
    let mut spec: ChainSection = typed_at(&kind.place(&[]), section)?;
    spec.check_size(kind)?;
    spec.name_vertices(decay);
    let mut warnings = spec.add_partners(kind, decay)?;
    warnings.extend(unused_entries::check(kind, &spec, decay, &written)?);
    table::separate_charges(&mut spec, decay, &written);
    let resonances = table::complete(kind, &spec, decay, &written)?;
    *section = json!(spec);
    section["resonances"] = resonances.into();
    Ok(warnings)
}
