//! A section for a fit in one slice of a mass, where each wave of that subsystem is a constant.

use std::collections::HashSet;

use argand_core::{Decay, Subset};
use argand_spec::CouplingSpec;

use crate::keys::{ChainSection, CouplingKeys};
use crate::syntax::VertexText;

impl ChainSection {
    /// Puts a nonresonant term of its spin and parity in the place of each resonance that ends in `subset`. Components
    /// that then have the same chains become one, which is named after its first chain and has a coupling of its own.
    pub fn make_constant(&mut self, subset: Subset, decay: &Decay) {
        let before = self.clone();
        self.rewrite_chains(|text| {
            let resonance = before
                .resonances
                .get(&text.name)
                .filter(|_| text.subset(decay) == subset && !text.name.starts_with("NR"));
            resonance.into_iter().for_each(|resonance| text.name = format!("NR({})", resonance.jp));
        });
        for (component, old) in self.components.iter_mut().zip(&before.components) {
            if component.texts().ne(old.texts()) {
                let first_chain = component.texts().next().cloned();
                component.name = first_chain;
                component.latex = None;
                component.times.clear();
                component.set_coupling(CouplingSpec::default());
                self.groups.clear();
            }
        }
        // Named vertices have all the waves that their particles allow, whatever their names.
        let mut unnamed = self.clone();
        unnamed.rewrite_chains(|text| {
            if matches!(text.vertex, VertexText::Named(_)) {
                text.vertex = VertexText::All;
            }
        });
        let mut seen = HashSet::new();
        let mut are_new = unnamed
            .components
            .iter()
            .map(|component| component.is_enabled() && seen.insert(Vec::from_iter(component.texts())));
        self.components.retain(|_| are_new.next() == Some(true));
    }
}
