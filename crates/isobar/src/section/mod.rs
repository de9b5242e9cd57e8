//! The `isobar` section of a model file, and what the program asks of such a model.

mod redundancy;
mod vector_pairs;

use std::sync::Arc;

use argand_chains::{
    Candidates, ChainSection, ChainText, MAX_TERMS, RegisteredChains, SectionKind, StatePool, VertexText,
    WaveName, WrittenChain, allowed_chains, register,
};
use argand_core::{
    AmplitudeSource, Blinding, CouplingId, Decay, ParameterId, Point, SpinParity, particle, pseudoscalar,
};
use argand_propagators::BarrierForm;
use argand_spec::{
    CandidateFilter, CpTerm, Fault, LineshapePoint, Redundancy, Registered, Registry, SourceModel,
    SourceSpec, Spins, VectorPair,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::redundancy::Couplings;
use crate::chain::MAX_L;
use crate::{ComponentDefinition, Isobar, IsobarDefinition, Split, WeightedChain};

const KIND: SectionKind = SectionKind::Isobar;

/// A sum of chains of decays, from a spinless parent to pseudoscalars.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct IsobarSpec(ChainSection);

/// An isobar model whose parameters are registered.
#[derive(Debug)]
struct IsobarModel {
    definition: IsobarDefinition,
    chains: RegisteredChains,
}

/// Whether this crate's tensors cover a section. The helicity amplitudes compute the same covariant tensors more
/// slowly, and take any other: five or six particles, three daughters, higher spins, named vertices and the like.
fn is_plain(section: &ChainSection, decay: &Decay) -> bool {
    let is_plain_vertex = |text: &ChainText| {
        text.daughters.len() == 2
            && matches!(
                text.vertex,
                VertexText::Lowest | VertexText::Wave(WaveName::Orbital { l: ..=MAX_L, spin: None })
            )
    };
    let components = || section.components.iter().filter(|component| component.is_enabled());
    let chains = Vec::from_iter(
        components()
            .flat_map(|component| component.texts())
            .filter_map(|text| text.parse::<ChainText>().ok()),
    );
    let mut resonances =
        chains.iter().flat_map(ChainText::resonances).filter_map(|text| section.resonances.get(&text.name));
    let is_low = |jp: SpinParity| !jp.is_fermion() && jp.twice_spin <= 2 * MAX_L;
    let conventions = &section.conventions;
    decay.finals.len() <= 4
        && chains.iter().flat_map(ChainText::vertices).all(is_plain_vertex)
        && resonances.all(|resonance| {
            resonance.width_l.is_none()
                && resonance.barrier != Some(BarrierForm::PoleNormalised)
                && resonance.jp.parse().ok().is_none_or(is_low)
        })
        && components().all(|component| component.conjugate != Some(true))
        && [&conventions.parent_barrier, &conventions.resonance_barrier]
            .iter()
            .all(|barrier| barrier.form != BarrierForm::PoleNormalised)
        && conventions.q0_daughters.is_none()
        && section.polarisation.is_none()
        && section.frame.is_none()
}

/// Notes each particle that is taken as spinless for want of knowing better.
fn note_unknown_particles(decay: &Decay, registry: &mut Registry) {
    let finals = decay.finals.iter().map(|entry| &entry.particle).filter(|name| pseudoscalar(name).is_none());
    let mut unknown =
        Vec::from_iter(finals.chain(particle(&decay.parent).is_none().then_some(&decay.parent)));
    unknown.dedup();
    for name in unknown {
        registry.note(format!("`{name}` is not in the particle table, and is taken to have spin 0"));
    }
}

fn resolve(
    written: &WrittenChain,
    chains: &RegisteredChains,
    decay: &Decay,
    registry: &mut Registry,
) -> Result<WeightedChain, Fault> {
    let root = Split::resolve(&written.text, decay, &chains.resonances)
        .map_err(|error| written.place.fault(error))?;
    for (index, split) in root.resonances() {
        chains.admit(index, &split.site(decay), &written.place, registry)?;
    }
    let chain = WeightedChain { root, spin_factor: written.spin_factor, weight: written.weight };
    chain.check(&chains.resonances).map_err(|error| written.place.fault(error))?;
    Ok(chain)
}

impl SourceSpec for IsobarSpec {
    fn spins() -> Spins {
        Spins::NoneOfUpToSix
    }

    fn expand_shorthands(section: &mut Value) {
        argand_chains::expand_shorthands(section);
    }

    fn complete(section: &mut Value, decay: &Decay) -> Result<Vec<String>, Fault> {
        argand_chains::complete(KIND, section, decay)
    }

    fn first_candidates(decay: &Decay) -> Option<Vec<String>> {
        let candidates = if decay.finals.len() <= 4 { Candidates::Isobar } else { Candidates::Helicity };
        Some(allowed_chains(
            decay,
            candidates,
            false,
            &[],
            &StatePool::new(&CandidateFilter::default(), &[], &[]),
        ))
    }

    fn build(&mut self, decay: Decay, registry: &mut Registry) -> Result<Arc<dyn SourceModel>, Fault> {
        note_unknown_particles(&decay, registry);
        if !is_plain(&self.0, &decay) {
            return argand_helicity::build(KIND, &mut self.0, decay, registry);
        }
        let chains = register(KIND, &mut self.0, &decay, registry)?;
        let mut components = Vec::new();
        for component in &chains.components {
            let resolved = component.chains.iter().map(|written| resolve(written, &chains, &decay, registry));
            components.push(ComponentDefinition {
                label: component.label.clone(),
                chains: resolved.collect::<Result<_, _>>()?,
                factors: component.factors.clone(),
            });
        }
        let RegisteredChains { parent_barrier, sub_threshold, resonances, groups, .. } = chains.clone();
        let definition =
            IsobarDefinition { decay, parent_barrier, sub_threshold, resonances, components, groups };
        Ok(Arc::new(IsobarModel { definition, chains }))
    }

    fn remove(&mut self, components: &[&str]) -> bool {
        self.0.remove(components);
        true
    }

    fn make_constant(&mut self, subset: argand_core::Subset, decay: &Decay) {
        self.0.make_constant(subset, decay);
    }
}

impl SourceModel for IsobarModel {
    fn compile(&self, point: Point) -> Arc<dyn AmplitudeSource> {
        Arc::new(Isobar::new(self.definition.clone(), point))
    }

    fn describe(&self, component: usize) -> Vec<String> {
        let IsobarDefinition { decay, resonances, components, .. } = &self.definition;
        let text = |chain: &WeightedChain| chain.root.text(decay, resonances).to_string();
        components[component].chains.iter().map(text).collect()
    }

    fn check(&self, registered: &Registered) -> Result<(), Fault> {
        KIND.place(&[]).require(
            Isobar::expanded_size(&self.definition, &registered.jets()) <= MAX_TERMS,
            format!("with the floating coefficients of its lineshapes, the model expands to more than {MAX_TERMS} terms; fix some of them"),
        )?;
        Couplings { model: self, registered }.refuse_duplicates()
    }

    fn missing_reference(&self, registered: &Registered) -> Option<CouplingId> {
        self.chains.missing_reference(registered)
    }

    fn unsized_components(&self) -> Vec<(usize, ParameterId)> {
        self.chains.unsized_components.clone()
    }

    fn redundant(&self, registered: &Registered, is_determined: &dyn Fn(&str) -> bool) -> Vec<Redundancy> {
        let edits = Couplings { model: self, registered }.redundant(is_determined);
        edits.into_iter().map(Redundancy::Undone).collect()
    }

    fn warnings(&self, point: &Point, blinding: Blinding) -> Vec<String> {
        self.definition.resonances_in_use().warnings(point, blinding)
    }

    fn cp_terms(&self) -> &[CpTerm] {
        &self.chains.cp_terms
    }

    fn component_couplings(&self) -> Option<Vec<CouplingId>> {
        self.chains.component_couplings()
    }

    fn candidates(&self, filter: &CandidateFilter) -> Option<Vec<String>> {
        let IsobarDefinition { decay, resonances, .. } = &self.definition;
        let present =
            Vec::from_iter(self.definition.chains().map(|chain| chain.root.text(decay, resonances)));
        Some(allowed_chains(
            decay,
            Candidates::Isobar,
            false,
            &present,
            &StatePool::new(filter, &self.chains.own_states, &present),
        ))
    }

    fn has_strong_phase(&self) -> bool {
        true
    }

    fn resonances(&self) -> Vec<&str> {
        self.definition.resonances.iter().map(|resonance| resonance.name()).collect()
    }

    fn lineshape(&self, resonance: usize, point: &Point) -> Vec<LineshapePoint> {
        self.definition.resonances_in_use().trace(resonance, point)
    }

    fn vector_pairs(&self, point: &Point) -> Vec<VectorPair> {
        vector_pairs::vector_pairs(&self.definition, point)
    }
}
