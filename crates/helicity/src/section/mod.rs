//! The `helicity` section of a model file, and what the program asks of such a model.

mod advice;
mod asymmetries;
mod candidates;
mod dead_ends;
mod flat_directions;
mod narrow_decays;
mod partners;
mod resolve;
mod spin_density;
mod term_checks;
mod vertices;

use std::sync::Arc;

use argand_chains::{ChainSection, ResonanceUse, ResonancesInUse, SectionKind, StatePool};
use argand_core::{AmplitudeSource, Blinding, CouplingId, Decay, ParameterId, Point};
use argand_spec::{
    AsymmetryParameter, CandidateFilter, CpTerm, EventCheck, Exchange, Fault, LineshapePoint, Redundancy,
    Registered, Registry, SourceModel, SourceSpec, Spins,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::narrow_decays::STRAY_NARROW;
use crate::definition::{HelicityDefinition, Tree, Vertex};
use crate::source::Helicity;

/// A sum of chains of decays, among particles of any spin.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct HelicitySpec(ChainSection);

/// A helicity model whose parameters are registered.
#[derive(Debug)]
struct HelicityModel {
    definition: Arc<HelicityDefinition>,
}

/// Builds the chains of either `kind` of section with this crate's amplitudes.
pub fn build(
    kind: SectionKind,
    section: &mut ChainSection,
    decay: Decay,
    registry: &mut Registry,
) -> Result<Arc<dyn SourceModel>, Fault> {
    Ok(Arc::new(HelicityModel { definition: Arc::new(resolve::define(kind, section, decay, registry)?) }))
}

impl SourceSpec for HelicitySpec {
    fn spins() -> Spins {
        Spins::Any
    }

    fn expand_shorthands(section: &mut Value) {
        argand_chains::expand_shorthands(section);
    }

    fn complete(section: &mut Value, decay: &Decay) -> Result<Vec<String>, Fault> {
        argand_chains::complete(SectionKind::Helicity, section, decay)
    }

    fn first_candidates(decay: &Decay) -> Option<Vec<String>> {
        Some(candidates::lacking(
            &decay.to_prompt(),
            SectionKind::Helicity,
            &[],
            &StatePool::new(&CandidateFilter::default(), &[], &[]),
        ))
    }

    fn build(&mut self, decay: Decay, registry: &mut Registry) -> Result<Arc<dyn SourceModel>, Fault> {
        build(SectionKind::Helicity, &mut self.0, decay, registry)
    }

    fn remove(&mut self, components: &[&str]) -> bool {
        self.0.remove(components);
        true
    }

    fn make_constant(&mut self, subset: argand_core::Subset, decay: &Decay) {
        self.0.make_constant(subset, decay);
    }
}

impl HelicityDefinition {
    fn resonances_in_use(&self) -> ResonancesInUse<'_> {
        let used = |(vertex, daughters): (&Vertex, &[Tree])| {
            Some(ResonanceUse {
                resonance: vertex.resonance?,
                l: self.width_l(vertex),
                daughters: daughters
                    .iter()
                    .map(|daughter| (daughter.subset(), daughter.resonance()))
                    .collect(),
            })
        };
        ResonancesInUse {
            decay: &self.prompt,
            resonances: &self.registered.resonances,
            sub_threshold: self.registered.sub_threshold,
            uses: self.vertices().filter_map(used).collect(),
        }
    }
}

impl SourceModel for HelicityModel {
    fn compile(&self, point: Point) -> Arc<dyn AmplitudeSource> {
        Arc::new(Helicity::new(self.definition.clone(), point))
    }

    fn compile_integrand(&self, point: Point) -> Option<Arc<dyn AmplitudeSource>> {
        let decay = &self.definition.decay;
        (decay.is_oriented() || !decay.narrow.is_empty()).then_some(())?;
        Some(Arc::new(Helicity::new(Arc::new(self.definition.of_prompt_particles()), point)))
    }

    fn describe(&self, component: usize) -> Vec<String> {
        let component = &self.definition.components[component];
        let ending = if component.has_conjugates { argand_chains::WITH_CONJUGATE } else { "" };
        component
            .chains
            .iter()
            .map(|(_, chain)| format!("{}{ending}", chain.text(&self.definition.prompt)))
            .collect()
    }

    fn check(&self, registered: &Registered) -> Result<(), Fault> {
        spin_density::check(&self.definition, &registered.jets())?;
        term_checks::check(&self.definition, registered)
    }

    fn missing_reference(&self, registered: &Registered) -> Option<CouplingId> {
        self.definition.registered.missing_reference(registered)
    }

    fn unsized_components(&self) -> Vec<(usize, ParameterId)> {
        self.definition.registered.unsized_components.clone()
    }

    fn redundant(&self, registered: &Registered, is_determined: &dyn Fn(&str) -> bool) -> Vec<Redundancy> {
        flat_directions::to_fix(&self.definition, registered, is_determined)
    }

    fn exchanges(
        &self,
        registered: &Registered,
        fixed: &[ParameterId],
        may_fix: &dyn Fn(ParameterId) -> bool,
    ) -> Vec<Exchange> {
        dead_ends::exchanges(&self.definition, registered, fixed, may_fix).unwrap_or_default()
    }

    fn warnings(&self, point: &Point, blinding: Blinding) -> Vec<String> {
        let mut warnings = self.definition.resonances_in_use().warnings(point, blinding);
        warnings.extend(advice::warnings(&self.definition, point));
        warnings
    }

    fn cp_terms(&self) -> &[CpTerm] {
        &self.definition.registered.cp_terms
    }

    fn component_couplings(&self) -> Option<Vec<CouplingId>> {
        self.definition.registered.component_couplings()
    }

    fn wave_couplings(&self, component: usize) -> Vec<CouplingId> {
        let vertices =
            self.definition.components[component].chains.iter().flat_map(|(_, chain)| chain.vertices());
        let waves = vertices.flat_map(|(vertex, _)| &vertex.waves);
        waves.flat_map(|wave| wave.coefficient.couplings()).copied().collect()
    }

    fn asymmetry_parameters(&self, point: &Point) -> Vec<AsymmetryParameter> {
        asymmetries::of_model(&self.definition, point)
    }

    fn unmeasurable_asymmetries(&self, registered: &Registered) -> Vec<String> {
        let all = self.asymmetry_parameters(&registered.values());
        let values =
            |point: &Point| self.asymmetry_parameters(point).iter().map(|found| found.value).collect();
        let positions =
            (!all.is_empty()).then(|| flat_directions::unmeasurable(&self.definition, registered, values));
        positions.flatten().into_iter().flatten().map(|position| all[position].name.clone()).collect()
    }

    fn candidates(&self, filter: &CandidateFilter) -> Option<Vec<String>> {
        Some(candidates::beside(&self.definition, filter))
    }

    fn has_strong_phase(&self) -> bool {
        let species = [self.definition.decay.species_of(&self.definition.decay.parent)];
        let mut all = species.into_iter().chain(crate::definition::final_species(&self.definition.decay));
        self.definition.decay.narrow.is_empty() && all.all(|species| species.spin_parity.twice_spin == 0)
    }

    fn event_check(&self) -> Option<EventCheck> {
        (!self.definition.decay.narrow.is_empty()).then_some(narrow_decays::stray_masses)
    }

    fn resonances(&self) -> Vec<&str> {
        self.definition.registered.resonances.iter().map(|resonance| resonance.name()).collect()
    }

    fn lineshape(&self, resonance: usize, point: &Point) -> Vec<LineshapePoint> {
        self.definition.resonances_in_use().trace(resonance, point)
    }
}
