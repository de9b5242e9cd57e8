//! The chains that the built-in table and the selection rules permit.
//!
//! A strong vertex must conserve spin, parity, C, charge, strangeness, baryon number, isospin and G parity; the ω may
//! still go to π⁺π⁻. One with a photon need not conserve the last two, and a weak one conserves spin alone. A
//! resonance must lie within a width of its allowed masses.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use argand_core::{Decay, Species, Subset, particle};

use crate::angular_momentum::sign_of;
use crate::partners::{WITH_PARTNERS, partners};
use crate::pool::{PoolState, StatePool, stem};
use crate::syntax::{ChainText, OrbitalWave, VertexText, WaveName};
use crate::table::Flavour;
use crate::waves::TwoBodyVertex;

/// With five or six prompt particles, a resonance that is not the parent's daughter is no heavier than this, in GeV,
/// unless it is a charmonium.
const HEAVIEST_INNER: f64 = 1.55;

/// Which of the allowed chains are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Candidates {
    /// Spins and orbital momenta go up to 3, and each L has its lowest total spin.
    Isobar,
    /// Spins and orbital momenta go up to 4, with every independent wave, and the ω and the φ may go to three pions
    /// directly.
    Helicity,
}

/// A particle or a resonance with its decay.
#[derive(Clone)]
struct CandidateState {
    text: ChainText,
    /// The same with every wave written out.
    full: ChainText,
    /// States that differ only by identical particles have the same key.
    key: String,
    /// The key of its charge conjugate.
    conjugate_key: String,
    species: Species,
    twice_isospin: Option<i8>,
    g_parity: Option<i8>,
    charge: i8,
    /// The lowest mass at which it contributes much.
    lightest: f64,
    /// The highest mass among the light resonances in it.
    heaviest: f64,
}

struct Enumeration<'a> {
    /// The decay to the prompt particles.
    decay: &'a Decay,
    candidates: Candidates,
    pool: &'a StatePool<'a>,
    states: HashMap<Subset, Rc<[CandidateState]>>,
}

/// Lists the ways to part a subset in two, the larger part first.
fn partitions(subset: Subset) -> impl Iterator<Item = [Subset; 2]> {
    let first_leads = |[first, second]: &[Subset; 2]| {
        second.size() > 0 && (first.size(), second.members().next()) > (second.size(), first.members().next())
    };
    subset.subsets().into_iter().map(move |first| [first, subset.without(first)]).filter(first_leads)
}

fn conserves_isospin(
    mother: &CandidateState,
    [left, right]: [&CandidateState; 2],
    wave: OrbitalWave,
) -> bool {
    let (Some(isospin), Some(first), Some(second)) =
        (mother.twice_isospin, left.twice_isospin, right.twice_isospin)
    else {
        return true;
    };
    let in_triangle = ((first - second).abs()..=first + second).contains(&isospin);
    // ⟨1 0; 1 0 | 1 0⟩ is zero.
    let all_neutral_isovectors = [isospin, first, second] == [2; 3] && left.charge == 0 && right.charge == 0;
    let are_partners = left.text.daughters.is_empty()
        && right.text.daughters.is_empty()
        && first == second
        && left.species.spin_parity.twice_spin == right.species.spin_parity.twice_spin;
    let g_parity = match (left.g_parity, right.g_parity) {
        (Some(first), Some(second)) => Some(first * second),
        // Members of a multiplet and of its antiparticles' have G = (−1)^(L+S+I).
        (None, None) if are_partners => {
            Some(sign_of(wave.l as i32 + (wave.spin.0 + i32::from(isospin)) / 2) as i8)
        }
        _ => None,
    };
    let keys = [left.key.as_str(), right.key.as_str()];
    let is_mixing = mother.species.name == "omega(782)" && keys.contains(&"pi+") && keys.contains(&"pi-");
    let is_odd_kaon_pair = keys.contains(&"KS") && keys.contains(&"KL");
    let keeps_g = mother.g_parity.zip(g_parity).is_none_or(|(of_mother, found)| of_mother == found);
    in_triangle
        && !all_neutral_isovectors
        && (keeps_g || is_mixing)
        && !(is_odd_kaon_pair && wave.l.is_multiple_of(2))
}

/// Describes a particle of the decay, with what the particle table knows of it.
fn of_particle(decay: &Decay, name: &str, label: &str, mass: f64) -> CandidateState {
    let known = particle(name);
    CandidateState {
        text: ChainText::label(label),
        full: ChainText::label(label),
        key: name.into(),
        conjugate_key: decay.species_of(name).antiparticle.unwrap_or(name.into()),
        species: decay.species_of(name),
        twice_isospin: known.and_then(|known| known.twice_isospin),
        g_parity: known.and_then(|known| known.g_parity()),
        charge: known.map_or(0, |known| known.charge),
        lightest: mass,
        heaviest: 0.0,
    }
}

impl Enumeration<'_> {
    /// With five or six particles the choices multiply into millions, so only the likeliest are listed: spins up to 2,
    /// the lowest wave in each resonance's decay, and no heavy resonance inside another.
    fn is_pruned(&self) -> bool {
        self.decay.finals.len() > 4
    }

    /// A new state is sought in the lowest wave of each vertex alone.
    fn most_waves(&self) -> usize {
        if self.pool.filter.new_state.is_some() { 1 } else { usize::MAX }
    }

    fn highest_spin(&self) -> usize {
        match self.candidates {
            _ if self.is_pruned() => 2,
            Candidates::Isobar => 3,
            Candidates::Helicity => 4,
        }
    }

    fn key(&self, name: &str, vertex: &VertexText, mut daughters: Vec<String>) -> String {
        daughters.sort_unstable();
        let vertex = match vertex {
            VertexText::Wave(WaveName::Orbital { l, .. }) if self.candidates == Candidates::Isobar => {
                &VertexText::orbital(*l)
            }
            vertex => vertex,
        };
        format!("{name}{vertex}{{{}}}", daughters.join(","))
    }

    /// Returns the key of a chain whose waves are all written out, or of its charge conjugate.
    fn key_of(&self, text: &ChainText, is_conjugate: bool) -> String {
        if text.daughters.is_empty() {
            let name =
                self.decay.position(&text.name).map_or("", |position| &self.decay.finals[position].particle);
            return self.decay.species_of(name).antiparticle.filter(|_| is_conjugate).unwrap_or(name.into());
        }
        let name = stem(&text.name);
        self.key(
            name,
            &text.vertex,
            text.daughters.iter().map(|daughter| self.key_of(daughter, is_conjugate)).collect(),
        )
    }

    /// Lists each wave in which a `mother` decays to a pair, written as briefly as it can be and in full.
    fn waves(&self, mother: &CandidateState, [left, right]: [&CandidateState; 2]) -> Vec<[VertexText; 2]> {
        let is_weak = mother.species.decays_weakly;
        let parities = [mother, left, right].map(|state| state.species.c_parity);
        if !is_weak && parities.into_iter().product::<Option<i8>>() == Some(-1) {
            return Vec::new();
        }
        let daughters = [&left.species, &right.species];
        let vertex = TwoBodyVertex {
            mother: &mother.species,
            daughters,
            is_weak,
            are_identical: left.key == right.key,
        };
        let mut waves = vertex.independent();
        waves.retain(|wave| {
            wave.l <= self.highest_spin().min(self.pool.filter.highest_wave.unwrap_or(usize::MAX))
        });
        if self.candidates == Candidates::Isobar {
            waves.dedup_by_key(|wave| wave.l);
        }
        // Two resonances that are alike are not known to be so when the chain is read.
        let as_read =
            TwoBodyVertex { are_identical: vertex.are_identical && left.text.daughters.is_empty(), ..vertex }
                .allowed();
        let written = |wave: &OrbitalWave| {
            let full = VertexText::Wave((*wave).into());
            let is_alone_in_l = waves.iter().filter(|other| other.l == wave.l).count() == 1;
            let brief = match as_read.iter().find(|first| first.l == wave.l) == Some(wave) && is_alone_in_l {
                true if waves.len() == 1 && as_read[0] == *wave => VertexText::Lowest,
                true => VertexText::orbital(wave.l),
                false => full.clone(),
            };
            [brief, full]
        };
        waves
            .iter()
            .filter(|wave| is_weak || conserves_isospin(mother, [left, right], **wave))
            .map(written)
            .collect()
    }

    /// Describes the state of a resonance that has the flavour of `subset`, without its decay.
    fn of_resonance(
        &self,
        resonance: &PoolState,
        subset: Subset,
        flavour: Option<&Flavour>,
    ) -> Option<CandidateState> {
        let state = resonance.state(flavour)?;
        let spin_parity = resonance.spin_parity_of(state);
        let [lightest, _] = resonance.reach();
        let is_listed = spin_parity.twice_spin <= 2 * self.highest_spin();
        let charge = flavour.map_or(0, |flavour| flavour.charge);
        let text = ChainText::label(self.pool.name_of(resonance, state));
        (is_listed && lightest < self.decay.mass_range(subset)[1]).then(|| CandidateState {
            full: text.clone(),
            text,
            key: String::new(),
            conjugate_key: String::new(),
            species: Species {
                name: resonance.name.clone(),
                spin_parity,
                c_parity: resonance.family.and_then(|family| family.c_parity()).filter(|_| charge == 0),
                antiparticle: None,
                decays_weakly: false,
                is_massless: false,
            },
            twice_isospin: resonance.family.map(|family| family.twice_isospin),
            g_parity: resonance.family.and_then(|family| family.g_parity),
            charge,
            lightest: lightest.max(self.decay.threshold(subset)),
            heaviest: resonance.mass().filter(|mass| *mass < 2.9).unwrap_or(0.0),
        })
    }

    fn with_decay(
        &self,
        mother: &CandidateState,
        [brief, full]: [VertexText; 2],
        daughters: &[&CandidateState],
    ) -> CandidateState {
        let mut state = mother.clone();
        let key = |of: fn(&CandidateState) -> &String| {
            self.key(
                &mother.species.name,
                &full,
                daughters.iter().map(|daughter| of(daughter).clone()).collect(),
            )
        };
        state.key = key(|daughter| &daughter.key);
        state.conjugate_key = key(|daughter| &daughter.conjugate_key);
        state.full.vertex = full;
        state.full.daughters = daughters.iter().map(|daughter| daughter.full.clone()).collect();
        state.text.vertex = brief;
        state.text.daughters = daughters.iter().map(|daughter| daughter.text.clone()).collect();
        state
    }

    /// Finds a π⁺, a π⁻ and a π⁰, if they make up the subset and may come from one vertex.
    fn three_pions(&mut self, subset: Subset) -> Option<[CandidateState; 3]> {
        (subset.size() == 3 && self.candidates == Candidates::Helicity).then_some(())?;
        let finals = &self.decay.finals;
        let positions = ["pi+", "pi-", "pi0"]
            .map(|pion| subset.members().find(|member| finals[*member].particle == pion));
        Some(
            [positions[0]?, positions[1]?, positions[2]?]
                .map(|position| self.states(Subset::of([position]))[0].clone()),
        )
    }

    /// Lists every state that can decay to the particles of `subset`, with each way in which it can.
    fn states(&mut self, subset: Subset) -> Rc<[CandidateState]> {
        if !self.states.contains_key(&subset) {
            let found = match subset.size() {
                1 => {
                    let entry = self.decay.particle(subset);
                    vec![of_particle(self.decay, &entry.particle, &entry.label, entry.mass)]
                }
                _ => self.resonances(subset),
            };
            self.states.insert(subset, found.into());
        }
        self.states[&subset].clone()
    }

    fn resonances(&mut self, subset: Subset) -> Vec<CandidateState> {
        let flavour = Flavour::of(self.decay, subset);
        let lists = self.parted(subset);
        let pions = self.three_pions(subset);
        let mut found = Vec::new();
        for resonance in &self.pool.states {
            let Some(mother) = self.of_resonance(resonance, subset, flavour.as_ref()) else { continue };
            let heaviest_inner = HEAVIEST_INNER.min(resonance.mass().unwrap_or(f64::INFINITY));
            if let (Some(pions), "omega(782)" | "phi(1020)") = (&pions, resonance.name.as_str()) {
                found.push(self.with_decay(&mother, Default::default(), &pions.each_ref()));
            }
            for pair in pairs(&lists, resonance.reach()[1]) {
                if self.is_pruned() && pair.iter().any(|daughter| daughter.heaviest > heaviest_inner) {
                    continue;
                }
                let waves = self.waves(&mother, pair).into_iter().take(if self.is_pruned() {
                    1
                } else {
                    self.most_waves()
                });
                found.extend(waves.map(|wave| self.with_decay(&mother, wave, &pair)));
            }
        }
        found
    }

    /// Lists the states on both sides of each way to part a subset.
    fn parted(&mut self, subset: Subset) -> Vec<[Rc<[CandidateState]>; 2]> {
        partitions(subset).map(|parts| parts.map(|part| self.states(part))).collect()
    }

    /// Lists the parent's decays.
    fn chains(&mut self, parent: &CandidateState) -> Vec<CandidateState> {
        let lists = self.parted(self.decay.all());
        let mut seen = HashSet::new();
        let mut chains = Vec::new();
        for pair in pairs(&lists, self.decay.parent_mass) {
            let states = self
                .waves(parent, pair)
                .into_iter()
                .take(self.most_waves())
                .map(|wave| self.with_decay(parent, wave, &pair));
            chains.extend(states.filter(|state| seen.insert(state.key.clone())));
        }
        chains
    }
}

/// Lists every pair of states that is lighter than `available`.
fn pairs(lists: &[[Rc<[CandidateState]>; 2]], available: f64) -> impl Iterator<Item = [&CandidateState; 2]> {
    let all = lists.iter().flat_map(|[first, second]| {
        first.iter().flat_map(|left| second.iter().map(move |right| [left, right]))
    });
    all.filter(move |[left, right]| left.lightest + right.lightest < available)
}

/// Lists the allowed chains that are not `present`, each once however the identical particles are assigned, and with its
/// charge states unless some of those are present. The `decay` is that to the prompt particles, and the present chains have all their waves written out. With
/// `pairs_conjugates`, a chain stands for its charge conjugate too.
pub fn allowed_chains(
    decay: &Decay,
    candidates: Candidates,
    pairs_conjugates: bool,
    present: &[ChainText],
    pool: &StatePool<'_>,
) -> Vec<String> {
    let mut enumeration = Enumeration { decay, candidates, pool, states: HashMap::new() };
    let mut parent = of_particle(decay, &decay.parent, &decay.parent, decay.parent_mass);
    parent.species.name = stem(&decay.parent).into();
    // Beside a photon, a decay that breaks isospin can be the largest, as J/ψ → ωπ⁰ is in J/ψ → γπ⁰π⁰.
    let has_photon = decay.finals.iter().any(|entry| decay.species_of(&entry.particle).is_massless);
    parent.twice_isospin = parent.twice_isospin.filter(|_| !has_photon);
    let mut chains = enumeration.chains(&parent);
    if chains.is_empty() && !parent.species.decays_weakly {
        // The decay as a whole breaks isospin, as J/ψ → ηπ⁺π⁻ does.
        chains = enumeration.chains(&CandidateState { twice_isospin: None, ..parent });
    }
    let keys = |text: &ChainText| {
        [false, pairs_conjugates].map(|is_conjugate| enumeration.key_of(text, is_conjugate))
    };
    let mut seen: HashSet<String> = present.iter().flat_map(keys).collect();
    let mut listed = Vec::new();
    for chain in chains.into_iter().filter(|chain| pool.wants(&chain.text)) {
        if seen.contains(&chain.key) {
            continue;
        }
        let others = Vec::from_iter(
            partners(&chain.full, decay).iter().skip(1).flat_map(|partner| keys(&partner.chain)),
        );
        let is_sum = !others.is_empty() && others.iter().all(|key| !seen.contains(key));
        seen.extend(others.into_iter().filter(|_| is_sum));
        seen.insert(chain.key);
        seen.extend(pairs_conjugates.then_some(chain.conjugate_key));
        listed.push(format!("{}{}", chain.text, if is_sum { WITH_PARTNERS } else { "" }));
    }
    listed
}
