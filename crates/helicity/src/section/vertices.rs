//! From what a chain has in brackets to the waves of a vertex.

use std::collections::HashMap;
use std::f64::consts::SQRT_2;

use argand_chains::keys::{VertexSpec, WaveSpec};
use argand_chains::{
    Barrier, ChainSection, HelicityMatrix, OrbitalWave, RegisteredChains, TwoBodyVertex, VertexText,
    WaveMatrix, WaveName, direct_wave, shared_couplings,
};
use argand_core::tape::Bits;
use argand_core::{CouplingId, HalfInteger, ParameterId, Species, hint};
use argand_propagators::HIGHEST_L;
use argand_spec::{Domain, Fault, JsonPath, Registry, Slot};
use indexmap::IndexMap;

use crate::definition::{Coefficient, Vertex, Wave, WaveForm};

/// A decay whose waves are wanted.
pub(super) struct VertexRequest<'a> {
    pub(super) text: &'a VertexText,
    /// Where the chain or the narrow particle is written.
    pub(super) place: &'a JsonPath,
    pub(super) mother: Species,
    /// The mother's nominal mass, if it has one.
    pub(super) mass: Option<f64>,
    pub(super) daughters: Vec<Species>,
    /// The mass of each daughter that is no resonance.
    pub(super) particle_masses: Vec<Option<f64>>,
    pub(super) resonance: Option<usize>,
    pub(super) barrier: Barrier,
    pub(super) is_covariant: bool,
}

/// What an entry of `vertices` couples to.
#[derive(Clone)]
enum EntryWaves {
    /// Each wave has its place in the file, and the couplings whose product it is multiplied by.
    Listed(Vec<(WaveName, JsonPath, Vec<CouplingId>)>),
    Asymmetry {
        alpha: ParameterId,
        phi: ParameterId,
    },
    Leptons,
}

/// An entry of `vertices` whose parameters are registered.
#[derive(Clone)]
struct RegisteredEntry {
    waves: EntryWaves,
    radius: Option<ParameterId>,
}

/// This builds vertices, and registers each named one at its first use.
pub(super) struct VertexBuilder<'a> {
    pub(super) section: &'a mut ChainSection,
    pub(super) registered: &'a RegisteredChains,
    pub(super) registry: &'a mut Registry,
    entries: HashMap<String, RegisteredEntry>,
}

fn constant_form(matrix: &HelicityMatrix) -> WaveForm {
    WaveForm::Matrix(matrix.iter().map(|entry| Bits::of(*entry)).collect())
}

impl VertexRequest<'_> {
    fn wave(&self, wave: WaveMatrix, coefficient: Coefficient) -> Result<Wave, Fault> {
        let species = || self.daughters.iter().chain([&self.mother]);
        let form = match wave.name {
            _ if !self.is_covariant => constant_form(&wave.matrix),
            WaveName::Orbital { l, spin: Some(spin) }
                if species().all(|species| !species.spin_parity.is_fermion() && !species.is_massless) =>
            {
                WaveForm::Covariant(OrbitalWave { l, spin })
            }
            _ => {
                return Err(self.place.fault(format!(
                    "`covariant` tensors need whole spins, L-S waves and no photon, which the decay of {} does not have; use the spin factor `helicity`",
                    self.mother.name
                )));
            }
        };
        Ok(Wave { name: Some(wave.name), form, barrier_l: wave.barrier_l, barrier_form: None, coefficient })
    }

    /// Gives a baryon's two helicities the couplings that the PDG's α and φ stand for.
    fn asymmetry_waves(
        &self,
        rules: &TwoBodyVertex<'_>,
        alpha: ParameterId,
        phi: ParameterId,
    ) -> Result<Vec<Wave>, Fault> {
        let spins = rules.daughters.map(|daughter| daughter.spin_parity.twice_spin as i32);
        self.place.require(
            self.mother.spin_parity.twice_spin == 1 && spins[0] + spins[1] == 1,
            format!("`alpha` describes a decay of spin ½ to spin ½ and spin 0, which that of {} is not; give the vertex `waves`", self.mother.name),
        )?;
        let wave = |sign: i32| {
            let helicities = WaveName::Helicities(spins.map(|spin| HalfInteger(sign * spin)));
            let wave = rules.wave(Some(helicities)).map_err(|error| self.place.fault(error))?;
            self.wave(wave, Coefficient::Asymmetry { alpha, phi, is_positive: sign > 0 })
        };
        [1, -1].into_iter().map(wave).collect()
    }

    /// Builds the one wave of a vector's decay to two leptons.
    fn lepton_wave(&self, rules: &TwoBodyVertex<'_>) -> Result<Wave, Fault> {
        let is_vector_to_fermions = self.mother.spin_parity.twice_spin == 2
            && rules.daughters.iter().all(|daughter| daughter.spin_parity.twice_spin == 1)
            && !self.is_covariant;
        let masses = self.particle_masses[0].zip(self.mass).filter(|_| is_vector_to_fermions);
        let (lepton_mass, mass) = masses.ok_or_else(|| {
            self.place.fault(format!(
                "`leptons` describes, in helicity amplitudes, a vector with a mass that decays to two particles of spin ½, which {} is not; give the vertex `waves`",
                self.mother.name
            ))
        })?;
        let flipped = SQRT_2 * lepton_mass / mass;
        let barrier_l = rules.wave(None).map_err(|error| self.place.fault(error))?.barrier_l;
        let form = constant_form(&ndarray::arr2(&[[flipped, 1.0], [1.0, flipped]]));
        Ok(Wave { name: None, form, barrier_l, barrier_form: None, coefficient: Coefficient::ONE })
    }

    fn listed_waves(
        &self,
        rules: &TwoBodyVertex<'_>,
        listed: Vec<(WaveName, JsonPath, Vec<CouplingId>)>,
    ) -> Result<Vec<Wave>, Fault> {
        let mut waves = Vec::<Wave>::new();
        for (name, place, couplings) in listed {
            let wave = rules.wave(Some(name)).map_err(|error| place.fault(error))?;
            let partner = match wave.name {
                WaveName::Helicities(pair) if !rules.is_weak => {
                    WaveName::Helicities(pair.map(|helicity| HalfInteger(-helicity.0)))
                }
                name => name,
            };
            if let Some(earlier) = waves
                .iter()
                .filter_map(|wave| wave.name)
                .find(|earlier| [wave.name, partner].contains(earlier))
            {
                return Err(place.fault(format!("this is the wave `{earlier}` again, or its parity partner, which that holds already; remove one")));
            }
            waves.push(self.wave(wave, Coefficient::Couplings(couplings))?);
        }
        Ok(waves)
    }
}

impl<'a> VertexBuilder<'a> {
    pub(super) fn new(
        section: &'a mut ChainSection,
        registered: &'a RegisteredChains,
        registry: &'a mut Registry,
    ) -> Self {
        Self { section, registered, registry, entries: HashMap::new() }
    }

    /// Registers an entry's parameters. One that says nothing of its waves gets all the independent ones.
    fn register(
        &mut self,
        name: &str,
        rules: &TwoBodyVertex<'_>,
        place: &JsonPath,
    ) -> Result<RegisteredEntry, Fault> {
        let kind = self.registered.kind;
        let slot = Slot::new(name, kind.place(&["vertices", name]));
        let ChainSection { vertices, couplings, .. } = &mut *self.section;
        let entry = &mut vertices[name];
        let has_leptons = entry.leptons == Some(true);
        slot.place.require(
            [entry.waves.is_some(), entry.alpha.is_some(), has_leptons].iter().filter(|is_given| **is_given).count() < 2,
            "a vertex has only one of `waves`, `alpha` and `leptons`; remove the others, or set inherited ones to null",
        )?;
        slot.place.key("phi").require(
            entry.phi.is_none() || entry.alpha.is_some(),
            "`phi` goes with `alpha`; add that, or remove this",
        )?;
        slot.place.key("barrier_l").require(
            entry.barrier_l.is_none_or(|l| l <= HIGHEST_L),
            format!("an orbital momentum is at most {HIGHEST_L}"),
        )?;
        let waves = if let Some(alpha) = &mut entry.alpha {
            EntryWaves::Asymmetry {
                alpha: self.registry.real(&slot.key("alpha"), alpha, Domain::UpToOne)?,
                phi: self.registry.real(
                    &slot.key("phi"),
                    entry.phi.get_or_insert(0.0.into()),
                    Domain::Angle,
                )?,
            }
        } else if has_leptons {
            EntryWaves::Leptons
        } else {
            if entry.waves.is_none() {
                rules.wave(None).map_err(|error| place.fault(error))?;
                let names = Vec::from_iter(
                    rules.independent().into_iter().map(|wave| WaveName::from(wave).to_string()),
                );
                self.registry
                    .note(format!("the vertex `{name}` has every independent wave: [{}]", names.join("] [")));
                entry.waves = Some(names.into_iter().map(|name| (name, WaveSpec::default())).collect());
            }
            let mut listed = Vec::new();
            for (key, spec) in entry.waves.iter_mut().flatten() {
                let slot = slot.inside("waves").key(key);
                let wave = WaveName::parse(key).ok_or_else(|| {
                    slot.place.fault(format!("`{key}` is no wave; write {}", WaveName::FORMS))
                })?;
                listed.push((
                    wave,
                    slot.place.clone(),
                    shared_couplings(self.registry, kind, couplings, &slot, spec)?,
                ));
            }
            slot.place.key("waves").require(
                !listed.is_empty(),
                "list at least one wave, or leave `waves` out to have them all",
            )?;
            EntryWaves::Listed(listed)
        };
        let radius = entry.barrier.as_mut().and_then(|barrier| barrier.radius.as_mut());
        let radius = radius
            .map(|radius| self.registry.real(&slot.inside("barrier").key("radius"), radius, Domain::Radius));
        Ok(RegisteredEntry { waves, radius: radius.transpose()? })
    }

    fn named_waves(
        &mut self,
        name: &str,
        request: &mut VertexRequest<'_>,
        rules: &TwoBodyVertex<'_>,
    ) -> Result<Vec<Wave>, Fault> {
        if !self.entries.contains_key(name) {
            let entry = self.register(name, rules, request.place)?;
            self.entries.insert(name.into(), entry);
        }
        let RegisteredEntry { waves, radius } = self.entries[name].clone();
        let mut waves = match waves {
            EntryWaves::Asymmetry { alpha, phi } => request.asymmetry_waves(rules, alpha, phi)?,
            EntryWaves::Leptons => vec![request.lepton_wave(rules)?],
            EntryWaves::Listed(listed) => request.listed_waves(rules, listed)?,
        };
        let spec = &self.section.vertices[name];
        waves.iter_mut().for_each(|wave| wave.barrier_l = spec.barrier_l.unwrap_or(wave.barrier_l));
        for (wave, written) in waves.iter_mut().zip(spec.waves.iter().flat_map(IndexMap::values)) {
            wave.barrier_form = written.barrier;
        }
        request.barrier.form =
            spec.barrier.as_ref().and_then(|barrier| barrier.form).unwrap_or(request.barrier.form);
        request.barrier.radius = radius.unwrap_or(request.barrier.radius);
        Ok(waves)
    }

    /// Finds the entry of `vertices` that a request names, if it names one.
    fn entry<'b>(&self, request: &VertexRequest<'b>) -> Result<Option<(&'b String, &VertexSpec)>, Fault> {
        let VertexText::Named(name) = request.text else { return Ok(None) };
        let vertices = &self.section.vertices;
        let spec = vertices.get(name).ok_or_else(|| {
            request.place.fault(format!(
                "`{name}` is not an entry of `{}.vertices`; {} For a vertex that has every wave, write `[all]`",
                self.registered.kind.key(),
                hint(name, &Vec::from_iter(vertices.keys())).replace(" more", " more.")
            ))
        })?;
        Ok(Some((name, spec)))
    }

    /// Builds a vertex, and checks its waves against the selection rules.
    pub(super) fn vertex(&mut self, mut request: VertexRequest<'_>) -> Result<Vertex, Fault> {
        let entry = self.entry(&request)?;
        let name = entry.map(|(name, _)| name.clone());
        let mother = request.mother.clone();
        let daughters = request.daughters.clone();
        let place = request.place;
        let is_weak = entry.map_or(mother.decays_weakly, |(_, spec)| {
            spec.alpha.is_some() || spec.weak.unwrap_or(mother.decays_weakly)
        });
        let waves = if let [first, second] = &daughters[..] {
            let are_identical =
                first.name == second.name && request.particle_masses.iter().all(Option::is_some);
            let rules = TwoBodyVertex { mother: &mother, daughters: [first, second], is_weak, are_identical };
            match (&name, request.text) {
                (Some(name), _) => self.named_waves(name, &mut request, &rules)?,
                (None, text) => {
                    let wave = if let VertexText::Wave(wave) = text { Some(*wave) } else { None };
                    vec![
                        request
                            .wave(rules.wave(wave).map_err(|error| place.fault(error))?, Coefficient::ONE)?,
                    ]
                }
            }
        } else {
            place.require(
                *request.text == VertexText::Lowest,
                format!("the decay of {} to three has only one wave; remove the brackets", mother.name),
            )?;
            direct_wave(&mother, &Vec::from_iter(&daughters)).map_err(|error| place.fault(error))?;
            vec![Wave {
                name: None,
                form: WaveForm::Direct,
                barrier_l: 0,
                barrier_form: None,
                coefficient: Coefficient::ONE,
            }]
        };
        Ok(Vertex {
            name,
            mother,
            daughters,
            resonance: request.resonance,
            barrier: request.barrier,
            is_weak,
            waves,
        })
    }
}
