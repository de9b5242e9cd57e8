//! From one distribution of a file to a `helicity` model, which must meet the file's checksums.

use argand_chains::{ChainText, OrbitalWave, SectionKind, VertexText, WaveName};
use argand_core::{HalfInteger, SpinParity, hint, particle};
use argand_spec::{JsonPath, typed, typed_at};
use indexmap::IndexMap;
use serde_json::Value;

use super::checksums::Checksums;
use super::functions::Functions;
use super::keys::{Chain, Distribution, State, Vertex, Workspace};
use super::three_body::Topology;
use crate::draft::{
    Component, Draft, MAX_CHAINS, NamedVertex, Particle, Resonance, VertexBarrier, Wave, WeightedChain,
};
use crate::parameters::Real;
use crate::particles::{distinct_particle, label, parity_of};
use crate::remarks::{Refusal, Remarks, some_of};
use crate::{Format, Imported, Source, yaml};

/// argand gives a particle all its helicities only if it has a mass. This one, in GeV, changes nothing else.
const NEGLIGIBLE_MASS: f64 = 1e-7;

/// One reading of a distribution.
struct Translation<'a> {
    workspace: &'a Workspace,
    distribution: &'a Distribution,
    functions: Functions<'a>,
    finals: Vec<SpinParity>,
    draft: Draft,
    remarks: Remarks,
}

/// A vertex as a chain writes it.
struct WrittenVertex {
    text: VertexText,
    constant: f64,
    /// The product of the three parities, if the vertex conserves parity.
    parity: Option<i8>,
}

/// Reads the distribution that is wanted, or the only one.
fn choose(workspace: &Workspace, wanted: Option<&str>) -> Result<Distribution, String> {
    let names = Vec::from_iter(
        workspace.distributions.iter().map(|distribution| distribution["name"].as_str().unwrap_or_default()),
    );
    let index = match (wanted, &names[..]) {
        (_, []) => return Err("`distributions` is empty".into()),
        (None, [_]) => 0,
        (None, _) => {
            return Err(format!(
                "the file has several distributions; say which with `--distribution`: {}",
                some_of(&names)
            ));
        }
        (Some(wanted), _) => names
            .iter()
            .position(|name| *name == wanted)
            .ok_or_else(|| format!("the file has no distribution `{wanted}`; {}", hint(wanted, &names)))?,
    };
    let kind = &workspace.distributions[index]["type"];
    if kind != "HadronicUnpolarizedIntensity" {
        return Err(format!(
            "the type {kind} is not one that argand can import, which is `HadronicUnpolarizedIntensity`"
        ));
    }
    typed_at(&JsonPath::of(&["distributions"]).index(index), &workspace.distributions[index])
        .map_err(|fault| format!("{}: {}", fault.place, fault.message))
}

pub(crate) fn import(source: &Source<'_>) -> Result<Imported, Refusal> {
    let file: Value =
        serde_json::from_str(source.text).map_err(|error| format!("this is not valid JSON: {error}"))?;
    let workspace: Workspace = typed(&file).map_err(|fault| format!("{}: {}", fault.place, fault.message))?;
    let distribution = choose(&workspace, source.options.distribution.as_deref())?;
    let functions = Functions { all: &workspace.functions, has_old_channels: false };
    let read = |functions| {
        let translation = Translation {
            workspace: &workspace,
            distribution: &distribution,
            functions,
            finals: Vec::new(),
            draft: Draft::default(),
            remarks: Remarks::default(),
        };
        translation.checked_model(source)
    };
    read(functions).or_else(|refusal| {
        let as_old = functions
            .has_sums_over_channels()
            .then(|| read(Functions { has_old_channels: true, ..functions }).ok());
        as_old.flatten().ok_or(refusal)
    })
}

impl<'a> Translation<'a> {
    /// Finds a particle's mass, which the old layout has beside its spin and the current one in a domain.
    fn mass(&self, state: &State) -> Result<f64, String> {
        let in_domain = |domain: &Value| {
            let mut states =
                crate::yaml::items(&domain["final_state"]).iter().chain([&domain["initial_state"]]);
            states.find(|other| other["index"] == state.index)?["mass"].as_f64()
        };
        let own = self
            .checksum_domain()
            .and_then(|name| self.workspace.domains.iter().find(|domain| domain["name"] == name));
        let mass = state.mass.or_else(|| own.into_iter().chain(&self.workspace.domains).find_map(in_domain));
        mass.ok_or_else(|| format!("`{}` has no mass, in `kinematics` or in `domains`", state.name))
    }

    /// Names the domain of this distribution's points, since a file may have one for each distribution.
    fn checksum_domain(&self) -> Option<&str> {
        let mut checksums = self.workspace.misc.amplitude_model_checksums.iter();
        let own = checksums.find(|checksum| checksum.distribution == self.distribution.name)?;
        self.workspace.point(&own.point).ok()?.domain.as_deref()
    }

    /// Whether a massless particle has other helicities than a photon, which an `ls` wave gives it.
    fn has_inner_helicities(&self, state: &State) -> bool {
        let is_inner = |vertex: &Vertex, side: usize| {
            vertex.node[side] == state.index
                && vertex.helicities.is_none_or(|pair| pair[side].twice() < state.spin.twice())
        };
        let mut vertices =
            self.distribution.decay_description.chains.iter().flat_map(|chain| &chain.vertices);
        state.spin.twice() != 2 || vertices.any(|vertex| is_inner(vertex, 0) || is_inner(vertex, 1))
    }

    /// Returns a particle. The format has no parities, so one that argand's table lacks gets the usual one.
    fn particle(&mut self, state: &State, taken: &[String]) -> Result<(Particle, SpinParity), String> {
        let twice_spin = state.spin.twice();
        let usual = SpinParity { twice_spin, parity: if twice_spin % 2 == 1 { 1 } else { -1 } };
        let mut mass = self.mass(state)?;
        if mass == 0.0 && self.has_inner_helicities(state) {
            mass = NEGLIGIBLE_MASS;
            self.remarks.note(format!("the file sums every helicity of the massless `{}`, so the model gives it a mass of {mass:e} GeV", state.name));
        }
        let name = distinct_particle(&state.name, mass, usual, taken)?;
        let spin_parity = particle(&name).map_or(usual, |known| known.spin_parity);
        Ok((
            Particle { particle: name, mass, jp: Some(spin_parity.to_string()), ..Particle::default() },
            spin_parity,
        ))
    }

    fn add_decay(&mut self) -> Result<(), String> {
        let kinematics = &self.distribution.decay_description.kinematics;
        if kinematics.final_state.len() != 3 {
            return Err(format!(
                "the decay has {} final particles, and this format can be imported only for three",
                kinematics.final_state.len()
            ));
        }
        self.draft.decay.parent =
            Particle { weak: Some(true), ..self.particle(&kinematics.initial_state, &[])?.0 };
        let mut names = vec![self.draft.decay.parent.particle.clone()];
        let mut labels = Vec::new();
        for index in 1..=3 {
            let state = kinematics
                .final_state
                .iter()
                .find(|state| state.index == index)
                .ok_or("`final_state` needs the indices 1, 2 and 3")?;
            let (particle, spin_parity) = self.particle(state, &names)?;
            names.push(particle.particle.clone());
            labels.push(label(&state.name.replace('+', "p").replace('-', "m"), &labels));
            self.finals.push(spin_parity);
            self.draft.decay.finals.push(Particle { label: labels.last().cloned(), ..particle });
        }
        self.draft.section.polarisation = Some("none".into());
        Ok(())
    }

    /// Reads a vertex's wave. `twice_spins` are those of the mother and her daughters.
    fn wave(vertex: &Vertex, twice_spins: [usize; 3]) -> Result<(WaveName, Option<i8>), String> {
        let [mother, first, second] = twice_spins.map(|twice| twice as i32);
        match (
            vertex.kind.as_str(),
            vertex.l.zip(vertex.s),
            vertex.helicities.map(|pair| pair.map(|helicity| helicity.0)),
        ) {
            ("ls", Some((l, spin)), _) => {
                Ok((OrbitalWave { l: l.twice() / 2, spin: spin.0 }.into(), Some(parity_of(l.0.0 / 2))))
            }
            ("helicity", _, Some(pair)) => Ok((WaveName::Helicities(pair), None)),
            ("parity", _, Some(pair)) => {
                let written = vertex.parity_factor.clone().unwrap_or_default();
                let is_odd = match (written.as_str().map(str::trim), yaml::number(&written)) {
                    (Some("-" | "−"), _) | (_, Some(-1.0)) => true,
                    (Some("+"), _) | (_, Some(1.0)) => false,
                    _ => {
                        return Err(format!(
                            "a `parity` vertex has the `parity_factor` {written}; write \"+\" or \"-\""
                        ));
                    }
                };
                let factor = if is_odd && pair != [HalfInteger(0); 2] { -1 } else { 1 };
                Ok((WaveName::Helicities(pair), Some(factor * parity_of((mother - first - second) / 2))))
            }
            (kind, ..) => Err(format!(
                "a vertex of the type `{kind}` is not known, or lacks its `l` and `s` or its `helicities`"
            )),
        }
    }

    fn vertex(
        &mut self,
        vertex: &Vertex,
        twice_spins: [usize; 3],
        owner: &str,
        is_parent: bool,
    ) -> Result<WrittenVertex, String> {
        let (wave, parity) = Self::wave(vertex, twice_spins)?;
        let form_factor = self.functions.form_factor(&vertex.formfactor)?;
        let mut waves = IndexMap::from([(wave.to_string(), Wave::ONE)]);
        // The parent has no one parity, so the mirror image of its wave is written out.
        if let (WaveName::Helicities(pair), Some(parity), true) = (wave, parity, is_parent) {
            let [mother, first, second] = twice_spins.map(|twice| twice as i32);
            let factor = f64::from(parity * parity_of((mother - first - second) / 2));
            let coupling = self.draft.parameters.coupling(
                &format!("parity of {owner} {wave} {factor}"),
                [factor, 0.0].map(Real::fixed),
                true,
            );
            let mirrored = WaveName::Helicities(pair.map(|helicity| HalfInteger(-helicity.0)));
            waves.entry(mirrored.to_string()).or_insert(Wave {
                coupling: Some(coupling),
                fixed: None,
                ..Wave::ONE
            });
        }
        let is_plain = form_factor.l == 0 && matches!(wave, WaveName::Orbital { l: 0, .. });
        let named = NamedVertex {
            waves,
            weak: Some(is_parent || parity.is_none()),
            barrier_l: Some(form_factor.l),
            barrier: (form_factor.l > 0)
                .then_some(VertexBarrier { form: Some(form_factor.form), radius: form_factor.radius }),
        };
        let text = if is_plain {
            VertexText::Wave(wave)
        } else {
            VertexText::Named(self.draft.section.vertex(&format!("{owner} {wave}"), named))
        };
        Ok(WrittenVertex { text, constant: form_factor.constant, parity })
    }

    fn chain(&mut self, chain: &Chain) -> Result<WeightedChain, String> {
        let topology = Topology::ALL.into_iter().find(|topology| topology.node() == chain.topology);
        let topology = topology.ok_or_else(|| {
            format!(
                "the topology {} of `{}` is not cyclic, as [[1,2],3], [[2,3],1] and [[3,1],2] are",
                chain.topology, chain.name
            )
        })?;
        let vertex_at = |node: Value| chain.vertices.iter().find(|vertex| vertex.node == node);
        let ([propagator], Some(production), Some(decay)) =
            (&chain.propagators[..], vertex_at(topology.node()), vertex_at(topology.pair_node()))
        else {
            return Err(format!(
                "`{}` needs one propagator, and a vertex for each node of its topology",
                chain.name
            ));
        };
        let [first, second] = topology.pair().map(|particle| self.finals[particle]);
        let twice_spin = propagator.spin.twice();
        let parent_spin = self.distribution.decay_description.kinematics.initial_state.spin.twice();
        let lineshape = self.functions.lineshape(&propagator.parametrization);
        let production = self.vertex(
            production,
            [parent_spin, twice_spin, self.finals[topology.bachelor].twice_spin],
            &format!("{} production", chain.name),
            true,
        )?;
        let decay = self.vertex(
            decay,
            [twice_spin, first.twice_spin, second.twice_spin],
            &format!("{} decay", chain.name),
            false,
        )?;
        let parity = decay.parity.unwrap_or(parity_of(twice_spin as i32 / 2)) * first.parity * second.parity;
        let resonance = Resonance {
            jp: SpinParity { twice_spin, parity }.to_string(),
            lineshape: lineshape?,
            ..Resonance::default()
        };
        let state =
            if propagator.parametrization.is_empty() { "constant" } else { &propagator.parametrization };
        let name = self.draft.section.resonance(state, &resonance.jp.clone(), resonance);

        let leaf = |particle: usize| {
            ChainText::label(self.draft.decay.finals[particle].label.clone().unwrap_or_default())
        };
        let pair = ChainText { name, vertex: decay.text, daughters: topology.pair().map(leaf).into() };
        let text = ChainText {
            name: self.draft.decay.parent.particle.clone(),
            vertex: production.text,
            daughters: vec![pair, leaf(topology.bachelor)],
        };
        // The format sums over the parent's spins, where argand takes their mean.
        let of_spins = ((twice_spin + 1) as f64 * (parent_spin + 1) as f64).sqrt();
        let sign = topology.alignment_sign([0, 1, 2].map(|particle| self.finals[particle].twice_spin));
        Ok(WeightedChain {
            chain: text.to_string(),
            weight: sign * of_spins * production.constant * decay.constant,
        })
    }

    /// Returns the sign between two chains if they are one term with two identical particles exchanged.
    fn exchange_sign(&self, first: &'a Chain, second: &'a Chain) -> Option<f64> {
        let bachelor = |chain: &Chain| {
            let mut finals = self.distribution.decay_description.kinematics.final_state.iter();
            finals.find(|state| chain.topology[1] == state.index).map(|state| &state.name)
        };
        // Each pair's function may have a name of its own.
        let resonances = |chain: &'a Chain| {
            let propagators = chain.propagators.iter();
            Vec::from_iter(propagators.map(|one| (one.spin, self.functions.lineshape(&one.parametrization))))
        };
        let is_exchange = first.name == second.name
            && resonances(first) == resonances(second)
            && bachelor(first) == bachelor(second);
        [1.0, -1.0].into_iter().find(|sign| is_exchange && first.weight.0 == second.weight.0 * sign)
    }

    fn add_components(&mut self) {
        let chains = &self.distribution.decay_description.chains;
        if chains.len() > MAX_CHAINS {
            return self
                .remarks
                .refuse(format!("the model has more than {MAX_CHAINS} chains, which is the limit"));
        }
        // Each term has the chains that are exchanges of each other, as the file and as the model write them.
        let mut terms = Vec::<(Vec<&Chain>, Vec<WeightedChain>)>::new();
        for chain in chains {
            let written = self.chain(chain);
            let Some(written) = self.remarks.kept(written) else { continue };
            let with_sign = terms.iter_mut().find_map(|term| {
                let is_new = term.0.iter().all(|other| other.topology != chain.topology);
                Some((self.exchange_sign(term.0[0], chain).filter(|_| is_new)?, term))
            });
            match with_sign {
                Some((sign, (members, all))) => {
                    members.push(chain);
                    all.push(WeightedChain { weight: sign * written.weight, ..written });
                }
                None => terms.push((vec![chain], vec![written])),
            }
        }
        let terms = Vec::from_iter(terms.into_iter().map(|(members, written)| (members[0], written)));
        let mut groups = IndexMap::<&str, Vec<String>>::new();
        for (chain, written) in &terms {
            let members = groups.entry(&chain.name).or_default();
            let is_alone = terms.iter().filter(|(other, _)| other.name == chain.name).count() == 1;
            let name = self.draft.section.unused_name(&if is_alone {
                chain.name.clone()
            } else {
                format!("{} ({})", chain.name, members.len() + 1)
            });
            members.push(name.clone());
            let coupling = self.draft.parameters.coupling(
                &name,
                [chain.weight.0.re, chain.weight.0.im].map(Real::free),
                true,
            );
            self.draft.section.components.push(Component {
                name,
                chains: written.clone(),
                coupling: Some(coupling),
                conjugate: Some(false),
                ..Component::default()
            });
        }
        for (name, members) in groups.into_iter().filter(|(_, members)| members.len() > 1) {
            self.draft.section.groups.insert(self.draft.section.unused_name(name), members);
        }
    }

    fn checked_model(mut self, source: &Source<'_>) -> Result<Imported, Refusal> {
        self.add_decay().map_err(|reason| self.remarks.ending_with(reason))?;
        self.add_components();
        self.remarks.require_no_refusal()?;
        let checksums =
            Checksums::read(self.workspace, self.distribution, self.functions, &self.draft.decay)?;
        let Self { distribution, functions, draft, mut remarks, .. } = self;
        let model =
            draft.finish(SectionKind::Helicity, format!("`{}` of {}", distribution.name, source.file_name()));
        checksums.require_met_by(&model, source.intensities, &mut remarks)?;
        if functions.has_old_channels {
            remarks.note("the checksums are met only if a sum over channels has a further factor of the mass, as in files from before August 2024, so the model has that");
        }
        let samples = Err("this format names no samples; import the model without `--analysis`".into());
        Ok(remarks.beside(Format::Serialization, model, samples))
    }
}
