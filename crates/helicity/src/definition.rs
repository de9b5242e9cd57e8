//! What a helicity model is made of.

use std::sync::Arc;

use argand_chains::{Barrier, OrbitalWave, RegisteredChains, TwoBodyVertex, WaveName};
use argand_core::tape::Bits;
use argand_core::{ComplexJet, CouplingId, Decay, ParameterId, Point, Species, Subset};
use argand_propagators::BarrierForm;

use crate::polarisation::{Polarisation, floored_root};

/// What a wave is multiplied by.
#[derive(Clone, Debug)]
pub(crate) enum Coefficient {
    /// The product of some couplings, which is 1 if there are none.
    Couplings(Vec<CouplingId>),
    /// The coupling of one helicity of a baryon whose decay has the PDG's α and φ.
    Asymmetry { alpha: ParameterId, phi: ParameterId, is_positive: bool },
}

/// How a wave depends on the daughters' spins and directions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum WaveForm {
    /// The helicity couplings are these constants, row by row.
    Matrix(Vec<Bits>),
    /// The helicity couplings are those of covariant tensors, which depend on the event.
    Covariant(OrbitalWave),
    /// There are three spinless daughters.
    Direct,
}

#[derive(Clone, Debug)]
pub(crate) struct Wave {
    /// A direct decay to three particles has no name, and nor has one to leptons.
    pub(crate) name: Option<WaveName>,
    pub(crate) form: WaveForm,
    /// The power of the momentum that goes with it, which is also the order of its barrier.
    pub(crate) barrier_l: usize,
    /// The form of its barrier, if that is not the vertex's.
    pub(crate) barrier_form: Option<BarrierForm>,
    pub(crate) coefficient: Coefficient,
}

/// One decay in a chain.
#[derive(Debug)]
pub(crate) struct Vertex {
    /// Its name, if it is an entry of `vertices`.
    pub(crate) name: Option<String>,
    pub(crate) mother: Species,
    pub(crate) daughters: Vec<Species>,
    /// The position of the resonance that decays here, if it is one.
    pub(crate) resonance: Option<usize>,
    pub(crate) barrier: Barrier,
    pub(crate) is_weak: bool,
    pub(crate) waves: Vec<Wave>,
}

/// A tree of decays. A chain ends in the positions of prompt particles, and a narrow particle's decay in those of
/// final ones.
#[derive(Clone, Debug)]
pub(crate) enum Tree {
    Particle(usize),
    Decay(Arc<Vertex>, Vec<Tree>),
}

/// The chains of one component, each with its weight.
#[derive(Clone, Debug)]
pub(crate) struct ComponentChains {
    pub(crate) chains: Vec<(f64, Tree)>,
    /// Whether their charge conjugates are added.
    pub(crate) has_conjugates: bool,
}

/// A whole helicity model.
#[derive(Clone, Debug)]
pub(crate) struct HelicityDefinition {
    pub(crate) decay: Decay,
    /// The decay to the prompt particles, which the chains are of.
    pub(crate) prompt: Decay,
    pub(crate) registered: RegisteredChains,
    pub(crate) components: Vec<ComponentChains>,
    /// What becomes of each prompt particle: itself, or a narrow particle's decay.
    pub(crate) endings: Vec<Tree>,
    pub(crate) polarisation: Polarisation,
    /// Whether a resonance's q₀ takes its daughters' nominal masses.
    pub(crate) has_nominal_daughters: bool,
}

impl Coefficient {
    pub(crate) const ONE: Self = Self::Couplings(Vec::new());

    pub(crate) fn value(&self, point: &Point) -> ComplexJet {
        match *self {
            Self::Couplings(ref factors) => {
                factors.iter().fold(ComplexJet::one(), |product, id| &product * &point[*id])
            }
            Self::Asymmetry { alpha, is_positive: true, .. } => {
                floored_root(&((1.0 + &point[alpha]) * 0.5)).into()
            }
            Self::Asymmetry { alpha, phi, .. } => {
                &ComplexJet::turn(&-&point[phi]) * &floored_root(&((1.0 - &point[alpha]) * 0.5))
            }
        }
    }

    pub(crate) fn couplings(&self) -> &[CouplingId] {
        if let Self::Couplings(factors) = self { factors } else { &[] }
    }
}

impl Vertex {
    pub(crate) fn barrier_of(&self, wave: &Wave) -> Barrier {
        Barrier { form: wave.barrier_form.unwrap_or(self.barrier.form), ..self.barrier }
    }

    /// Returns the selection rules of a decay to two `daughters`.
    pub(crate) fn two_body(&self, daughters: &[Tree]) -> Option<TwoBodyVertex<'_>> {
        let [first, second] = &self.daughters[..] else { return None };
        let are_identical =
            first.name == second.name && daughters.iter().all(|daughter| daughter.resonance().is_none());
        Some(TwoBodyVertex {
            mother: &self.mother,
            daughters: [first, second],
            is_weak: self.is_weak,
            are_identical,
        })
    }

    /// Writes the decay as `a → b c`.
    pub(crate) fn describe(&self) -> String {
        let daughters = Vec::from_iter(self.daughters.iter().map(|daughter| daughter.name.as_str()));
        format!("{} → {}", self.mother.name, daughters.join(" "))
    }
}

impl Tree {
    /// Returns the particles that it ends in.
    pub(crate) fn subset(&self) -> Subset {
        match self {
            Self::Particle(position) => Subset::of([*position]),
            Self::Decay(_, daughters) => daughters.iter().map(Self::subset).collect(),
        }
    }

    /// Returns the position of the resonance that it starts with.
    pub(crate) fn resonance(&self) -> Option<usize> {
        if let Self::Decay(vertex, _) = self { vertex.resonance } else { None }
    }

    /// Lists each vertex with its daughters, every mother before her daughters.
    pub(crate) fn vertices(&self) -> Vec<(&Vertex, &[Self])> {
        let Self::Decay(vertex, daughters) = self else { return Vec::new() };
        [(&**vertex, &daughters[..])].into_iter().chain(daughters.iter().flat_map(Self::vertices)).collect()
    }

    /// Lists every way to take one wave at each of the [`Self::vertices`].
    pub(crate) fn wave_choices(&self) -> Vec<Vec<usize>> {
        argand_chains::combinations(
            self.vertices().iter().map(|(vertex, _)| (0..vertex.waves.len()).collect()),
        )
    }

    /// Puts particle `order[i]` in the place of each particle i.
    pub(crate) fn relabelled(&self, order: &[usize]) -> Self {
        match self {
            Self::Particle(position) => Self::Particle(order[*position]),
            Self::Decay(vertex, daughters) => Self::Decay(
                vertex.clone(),
                daughters.iter().map(|daughter| daughter.relabelled(order)).collect(),
            ),
        }
    }
}

impl HelicityDefinition {
    /// Lists every chain of every component.
    pub(crate) fn chains(&self) -> impl Iterator<Item = &Tree> {
        self.components.iter().flat_map(|component| &component.chains).map(|(_, chain)| chain)
    }

    /// Lists the vertices of all chains, and then those of the narrow decays.
    pub(crate) fn vertices(&self) -> impl Iterator<Item = (&Vertex, &[Tree])> {
        self.chains().chain(&self.endings).flat_map(Tree::vertices)
    }

    /// Returns the model of an unpolarised parent's decay to the prompt particles, which has the same fractions.
    pub(crate) fn of_prompt_particles(&self) -> Self {
        Self {
            decay: self.prompt.clone(),
            endings: (0..self.prompt.finals.len()).map(Tree::Particle).collect(),
            polarisation: Polarisation::None,
            ..self.clone()
        }
    }
}

/// Lists the species of each of a decay's final particles.
pub(crate) fn final_species(decay: &Decay) -> Vec<Species> {
    decay.finals.iter().map(|entry| decay.species_of(&entry.particle)).collect()
}
