//! From a section to the definition of its chains.

use std::sync::Arc;

use argand_chains::keys::ReferenceDaughters;
use argand_chains::{ChainSection, ChainText, SectionKind, SpinFactor, VertexText, WrittenChain, register};
use argand_core::{Decay, Species};
use argand_propagators::{BarrierForm, Site};
use argand_spec::{Fault, Registry};

use super::vertices::{VertexBuilder, VertexRequest};
use super::{narrow_decays, partners, spin_density};
use crate::definition::{ComponentChains, HelicityDefinition, Tree};
use crate::factors::VertexSite;

impl VertexBuilder<'_> {
    /// Looks up one name of a `chain`, and all below it. The labels have been checked.
    fn tree(
        &mut self,
        text: &ChainText,
        chain: &WrittenChain,
        prompt: &Decay,
    ) -> Result<(Tree, Species), Fault> {
        if text.daughters.is_empty() {
            let position = prompt.position(&text.name).unwrap_or_default();
            return Ok((Tree::Particle(position), prompt.species_of(&prompt.finals[position].particle)));
        }
        let daughters = text.daughters.iter().map(|daughter| self.tree(daughter, chain, prompt));
        let (trees, daughters): (Vec<Tree>, Vec<Species>) = daughters.collect::<Result<_, _>>()?;
        let registered = self.registered;
        let is_parent = std::ptr::eq(text, &chain.text);
        let resonance =
            registered.resonances.iter().position(|resonance| !is_parent && resonance.name() == text.name);
        chain.place.require(
            is_parent || resonance.is_some(),
            format!("`{}` is not a resonance of this model", text.name),
        )?;
        let state = resonance.map(|index| &registered.resonances[index]);
        let pole_mass =
            state.map(|state| state.lineshape.nominal_mass().map(|id| self.registry.parameters[id].value));
        let mother = state.map_or_else(|| prompt.species_of(&prompt.parent), |state| state.species.clone());
        let vertex = self.vertex(VertexRequest {
            text: &text.vertex,
            place: &chain.place,
            mother: mother.clone(),
            mass: pole_mass.unwrap_or(Some(prompt.parent_mass)),
            daughters,
            particle_masses: trees
                .iter()
                .map(|tree| matches!(tree, Tree::Particle(_)).then(|| prompt.threshold(tree.subset())))
                .collect(),
            resonance,
            barrier: state.map_or(registered.parent_barrier, |state| state.barrier),
            is_covariant: chain.spin_factor == SpinFactor::Covariant,
        })?;
        Ok((Tree::Decay(Arc::new(vertex), trees), mother))
    }

    fn chain(&mut self, written: &WrittenChain, decay: &Decay, prompt: &Decay) -> Result<(f64, Tree), Fault> {
        written.text.check_labels(decay).map_err(|error| written.place.fault(error))?;
        let (is_known, remedy) = match self.registered.kind {
            SectionKind::Isobar => (
                written.spin_factor == SpinFactor::Covariant,
                "is for three or four bodies in plain chains; use `covariant`",
            ),
            SectionKind::Helicity => (
                matches!(written.spin_factor, SpinFactor::Covariant | SpinFactor::Helicity),
                "belongs to the `isobar` section; use `helicity` or `covariant`",
            ),
        };
        written.place.require(is_known, format!("the spin factor `{}` {remedy}", written.spin_factor))?;
        Ok((written.weight, self.tree(&written.text, written, prompt)?.0))
    }
}

impl Tree {
    /// Writes a chain with the wave of every vertex.
    pub(super) fn text(&self, prompt: &Decay) -> ChainText {
        match self {
            Self::Particle(position) => ChainText::label(&prompt.finals[*position].label),
            Self::Decay(vertex, daughters) => ChainText {
                name: vertex.mother.name.clone(),
                vertex: match &vertex.name {
                    Some(name) => VertexText::Named(name.clone()),
                    None => vertex.waves[0].name.map_or(VertexText::Lowest, VertexText::Wave),
                },
                daughters: daughters.iter().map(|daughter| daughter.text(prompt)).collect(),
            },
        }
    }
}

impl HelicityDefinition {
    /// Checks that each lineshape and barrier of a chain can stand where it does.
    fn admit(&self, chain: &Tree, written: &WrittenChain, registry: &mut Registry) -> Result<(), Fault> {
        for (vertex, daughters) in chain.vertices() {
            let site = VertexSite::new(vertex, daughters);
            let name = &vertex.mother.name;
            let lacks_mass = |resonance: Option<usize>| {
                resonance
                    .is_some_and(|index| self.registered.resonances[index].lineshape.nominal_mass().is_none())
            };
            let lacks_q0 = lacks_mass(vertex.resonance)
                || self.takes_nominal_daughters(&site)
                    && site.sides.iter().any(|(_, resonance)| lacks_mass(*resonance));
            let divides_by_q0 = vertex.waves.iter().any(|wave| {
                wave.barrier_l > 0 && vertex.barrier_of(wave).form == BarrierForm::PoleNormalised
            });
            written.place.require(
                !(lacks_q0 && divides_by_q0),
                format!("the barrier of `{name}` is `pole_normalised`, but it or a daughter has no nominal mass; name the vertex, and give it a `barrier` of the form `pole`"),
            )?;
            let Some(index) = vertex.resonance else { continue };
            written.place.require(
                daughters.len() == 2 || !self.registered.resonances[index].lineshape.has_running_width(),
                format!("the width of `{name}` runs as in a decay to two, but it has three daughters; give it a `constant_width`"),
            )?;
            let site = Site {
                l: self.width_l(vertex),
                particles: site.subset().size(),
                range: self.prompt.mass_range(site.subset()),
            };
            self.registered.admit(index, &site, &written.place, registry)?;
        }
        Ok(())
    }

    /// Notes the vertices of a first model at which only the lowest of several waves was taken.
    fn note_lowest_waves(&self, registry: &mut Registry) {
        let mut taken = Vec::new();
        for (component, _) in &self.registered.unsized_components {
            let written =
                self.registered.components[*component].chains.iter().flat_map(|chain| chain.text.vertices());
            let resolved = self.components[*component].chains.iter().flat_map(|(_, chain)| chain.vertices());
            for (text, (vertex, daughters)) in written.zip(resolved) {
                let count = vertex.two_body(daughters).map_or(1, |rules| rules.independent().len());
                let wave = vertex.waves[0].name.filter(|_| text.vertex == VertexText::Lowest && count > 1);
                taken.extend(wave.map(|wave| format!("[{wave}] of {count} in {}", vertex.describe())));
            }
        }
        taken.dedup();
        if !taken.is_empty() {
            registry.note(format!(
                "a vertex without brackets has only its lowest wave: {}; write `[all]` after a name to fit all of its waves",
                taken.join(", ")
            ));
        }
    }
}

/// Builds a section, and writes into it all that is settled for the user.
pub(super) fn define(
    kind: SectionKind,
    section: &mut ChainSection,
    mut decay: Decay,
    registry: &mut Registry,
) -> Result<HelicityDefinition, Fault> {
    let registered = register(kind, section, &decay, registry)?;
    let prompt = decay.to_prompt();
    let mut builder = VertexBuilder::new(section, &registered, registry);
    let mut components = Vec::new();
    for component in &registered.components {
        let chains = component.chains.iter().map(|chain| builder.chain(chain, &decay, &prompt));
        components.push(ComponentChains { chains: chains.collect::<Result<_, _>>()?, has_conjugates: false });
    }
    let endings =
        decay.prompt().into_iter().map(|particle| narrow_decays::ending(&mut builder, particle, &decay));
    let endings = endings.collect::<Result<_, _>>()?;
    let polarisation = spin_density::build(kind, section, &mut decay, registry)?;
    let has_nominal_daughters = section.conventions.q0_daughters == Some(ReferenceDaughters::Nominal);
    let mut definition = HelicityDefinition {
        decay,
        prompt,
        registered,
        components,
        endings,
        polarisation,
        has_nominal_daughters,
    };
    for (component, written) in definition.components.iter().zip(&definition.registered.components) {
        for ((_, chain), written) in component.chains.iter().zip(&written.chains) {
            definition.admit(chain, written, registry)?;
        }
    }
    partners::settle(&mut definition, section, registry)?;
    definition.note_lowest_waves(registry);
    Ok(definition)
}
