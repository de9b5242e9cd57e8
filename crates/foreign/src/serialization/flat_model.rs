//! A three-body model multiplied out at its values: each term has one wave at each vertex, and one order of the particles.

use argand_chains::keys::VertexSpec;
use argand_chains::{
    Barrier, ChainSection, ChainText, RegisteredChains, Resonance, SectionKind, SpinFactor, TwoBodyVertex,
    VertexText, WaveMatrix, WaveName, WrittenChain, register, shared_couplings,
};
use argand_core::{CouplingId, Decay, Point, Species};
use argand_spec::{DecaySpec, Domain, Fault, ParameterSpec, Registry, Slot, Spins, build_decay, typed};
use indexmap::IndexMap;
use num_complex::Complex64;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct ModelKeys {
    decay: DecaySpec,
    #[serde(default)]
    parameters: IndexMap<String, ParameterSpec>,
    isobar: Option<ChainSection>,
    helicity: Option<ChainSection>,
}

/// An entry of `vertices` whose parameters are registered.
struct RegisteredVertex {
    spec: VertexSpec,
    /// The couplings that multiply each wave.
    couplings: Vec<Vec<CouplingId>>,
    radius: Option<argand_core::ParameterId>,
}

/// One wave of a vertex.
#[derive(Clone)]
pub(super) struct FlatWave {
    pub(super) wave: WaveMatrix,
    pub(super) barrier: Barrier,
    pub(super) coupling: Complex64,
}

/// One term, with its daughters in the order in which the model writes them.
pub(super) struct FlatTerm<'a> {
    pub(super) component: &'a str,
    pub(super) coupling: Complex64,
    pub(super) spin_factor: SpinFactor,
    pub(super) resonance: &'a Resonance,
    /// The orbital momentum in the resonance's width.
    pub(super) width_l: usize,
    pub(super) pair: [usize; 2],
    pub(super) bachelor: usize,
    pub(super) is_resonance_first: bool,
    pub(super) production: FlatWave,
    pub(super) decay: FlatWave,
}

pub(super) struct FlatModel {
    pub(super) decay: Decay,
    pub(super) chains: RegisteredChains,
    pub(super) point: Point,
    section: ChainSection,
    vertices: IndexMap<String, RegisteredVertex>,
}

fn register_vertices(
    kind: SectionKind,
    section: &mut ChainSection,
    registry: &mut Registry,
) -> Result<IndexMap<String, RegisteredVertex>, Fault> {
    let mut vertices = IndexMap::new();
    for (name, spec) in &mut section.vertices {
        let slot = Slot::new(name, kind.place(&["vertices", name]));
        let waves = spec.waves.iter_mut().flatten();
        let couplings = waves.map(|(key, wave)| {
            shared_couplings(registry, kind, &mut section.couplings, &slot.key(key), wave)
        });
        let couplings = couplings.collect::<Result<_, _>>()?;
        let radius = spec.barrier.as_mut().and_then(|barrier| barrier.radius.as_mut());
        let radius =
            radius.map(|radius| registry.real(&slot.key("radius"), radius, Domain::Radius)).transpose()?;
        vertices.insert(name.clone(), RegisteredVertex { spec: spec.clone(), couplings, radius });
    }
    Ok(vertices)
}

impl FlatModel {
    /// Reads a model file in which every default is written out.
    pub(super) fn new(model: &Value) -> Result<Self, String> {
        let message = |fault: Fault| fault.message;
        let mut keys: ModelKeys = typed(model).map_err(message)?;
        let kind = if keys.isobar.is_some() { SectionKind::Isobar } else { SectionKind::Helicity };
        let mut section =
            keys.isobar.or(keys.helicity).ok_or("only an isobar or a helicity model has chains")?;
        let decay = build_decay(&mut keys.decay, Spins::Any).map_err(message)?;
        if decay.finals.len() != 3 || !decay.narrow.is_empty() {
            return Err("the format is settled only for three final particles, without narrow ones".into());
        }
        let mut registry = Registry::default();
        keys.parameters
            .iter_mut()
            .try_for_each(|(name, parameter)| registry.add_shared(name, parameter))
            .map_err(message)?;
        let chains = register(kind, &mut section, &decay, &mut registry).map_err(message)?;
        let vertices = register_vertices(kind, &mut section, &mut registry).map_err(message)?;
        Ok(Self { decay, chains, point: registry.finish().map_err(message)?.values(), section, vertices })
    }

    pub(super) fn parent(&self) -> Species {
        self.decay.species_of(&self.decay.parent)
    }

    pub(super) fn species(&self, particle: usize) -> Species {
        self.decay.species_of(&self.decay.finals[particle].particle)
    }

    fn product(&self, couplings: &[CouplingId]) -> Complex64 {
        couplings.iter().map(|id| self.point[*id].number()).product()
    }

    fn waves(
        &self,
        text: &VertexText,
        mother: &Species,
        daughters: [&Species; 2],
        barrier: Barrier,
    ) -> Result<Vec<FlatWave>, String> {
        let entry = if let VertexText::Named(name) = text { self.vertices.get(name) } else { None };
        let is_weak = entry.and_then(|entry| entry.spec.weak).unwrap_or(mother.decays_weakly);
        let rules = TwoBodyVertex {
            mother,
            daughters,
            is_weak,
            are_identical: daughters[0].name == daughters[1].name,
        };
        let Some(RegisteredVertex { spec, couplings, radius }) = entry else {
            let name = if let VertexText::Wave(name) = text { Some(*name) } else { None };
            return Ok(vec![FlatWave {
                wave: rules.wave(name).map_err(|error| error.to_string())?,
                barrier,
                coupling: Complex64::ONE,
            }]);
        };
        let listed = spec.waves.as_ref().ok_or_else(|| format!("the vertex `{text}` has no `waves`"))?;
        let form = spec.barrier.as_ref().and_then(|barrier| barrier.form).unwrap_or(barrier.form);
        let wave =
            |((key, written), couplings): ((&String, &argand_chains::keys::WaveSpec), &Vec<CouplingId>)| {
                let wave = rules.wave(WaveName::parse(key)).map_err(|error| error.to_string())?;
                Ok(FlatWave {
                    wave: WaveMatrix { barrier_l: spec.barrier_l.unwrap_or(wave.barrier_l), ..wave },
                    barrier: Barrier {
                        form: written.barrier.unwrap_or(form),
                        radius: radius.unwrap_or(barrier.radius),
                    },
                    coupling: self.product(couplings),
                })
            };
        listed.iter().zip(couplings).map(wave).collect()
    }

    /// Lists the terms of one chain, for the particles as it labels them.
    fn terms_of<'a>(&'a self, component: &'a str, chain: &WrittenChain) -> Result<Vec<FlatTerm<'a>>, String> {
        let not_two_steps = || format!("`{}` is no sequence of two decays to two", chain.text);
        let [first, second] = &chain.text.daughters[..] else { return Err(not_two_steps()) };
        let is_resonance_first = !first.daughters.is_empty();
        let [inner, outer] = if is_resonance_first { [first, second] } else { [second, first] };
        let position = |text: &ChainText| self.decay.position(&text.name).ok_or_else(not_two_steps);
        let [first, second] = &inner.daughters[..] else { return Err(not_two_steps()) };
        let pair = [position(first)?, position(second)?];
        let bachelor = position(outer)?;
        let resonance = self
            .chains
            .resonances
            .iter()
            .find(|resonance| resonance.name() == inner.name)
            .ok_or_else(not_two_steps)?;

        let recoiling = self.species(bachelor);
        let daughters = if is_resonance_first {
            [&resonance.species, &recoiling]
        } else {
            [&recoiling, &resonance.species]
        };
        let productions =
            self.waves(&chain.text.vertex, &self.parent(), daughters, self.chains.parent_barrier)?;
        let decays = self.waves(
            &inner.vertex,
            &resonance.species,
            pair.map(|particle| self.species(particle)).each_ref(),
            resonance.barrier,
        )?;
        let width_l =
            resonance.width_l.or(decays.iter().map(|decay| decay.wave.barrier_l).min()).unwrap_or(0);
        let term = |production: &FlatWave, decay: &FlatWave| FlatTerm {
            component,
            coupling: production.coupling * decay.coupling * chain.weight,
            spin_factor: chain.spin_factor,
            resonance,
            width_l,
            pair,
            bachelor,
            is_resonance_first,
            production: production.clone(),
            decay: decay.clone(),
        };
        Ok(productions
            .iter()
            .flat_map(|production| decays.iter().map(|decay| term(production, decay)))
            .collect())
    }

    pub(super) fn terms(&self) -> Result<Vec<FlatTerm<'_>>, String> {
        let mut terms = Vec::new();
        for component in &self.chains.components {
            let has_conjugates = self.section.components[component.position].conjugate == Some(true);
            for relabelling in argand_helicity::relabellings(&self.decay, has_conjugates).iter().flatten() {
                for chain in &component.chains {
                    terms.extend(self.terms_of(&component.label.name, chain)?.into_iter().map(|term| {
                        FlatTerm {
                            coupling: term.coupling * self.product(&component.factors) * relabelling.sign,
                            pair: term.pair.map(|particle| relabelling.order[particle]),
                            bachelor: relabelling.order[term.bachelor],
                            ..term
                        }
                    }));
                }
            }
        }
        Ok(terms)
    }
}
