//! Phase space as a tree of two-body decays, with masses drawn on a model's peaks.

use crate::decay::{Decay, Subset};

/// A Breit-Wigner peak to sample on, in GeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    pub mass: f64,
    pub width: f64,
}

/// One way to sample phase space: a tree of isotropic two-body decays, in which each intermediate squared
/// mass follows a peak, or is uniform. A narrow particle keeps its own mass.
#[derive(Clone, Debug, PartialEq)]
pub enum SamplingChannel {
    /// The final-state particle at this position.
    Particle(usize),
    /// A two-body decay, whose mass follows the `peak` if it has one.
    Split { peak: Option<Peak>, daughters: Box<[SamplingChannel; 2]> },
}

impl SamplingChannel {
    /// Makes a channel without peaks.
    pub fn flat(decay: &Decay) -> Self {
        Self::one_by_one(&decay.prompt(), decay)
    }

    /// Makes the channel of a final particle, or of a narrow one with its decay.
    pub fn of_particle(particle: Subset, decay: &Decay) -> Self {
        match decay.narrow_at(particle) {
            Some(narrow) => Self::one_by_one(&narrow.daughters, decay),
            None => Self::Particle(particle.members().next().unwrap_or_default()),
        }
    }

    fn one_by_one(particles: &[Subset], decay: &Decay) -> Self {
        let channels = particles.iter().map(|particle| Self::of_particle(*particle, decay));
        let tree =
            channels.reduce(|tree, next| Self::Split { peak: None, daughters: Box::new([tree, next]) });
        tree.unwrap_or(Self::Particle(0))
    }

    /// Returns how many random numbers fix an event. Its orientation counts only if the decay depends on that.
    pub fn dimensions(decay: &Decay) -> usize {
        let fixed = if decay.is_oriented() { 4 } else { 7 };
        (3 * decay.finals.len()).saturating_sub(fixed + decay.narrow.len())
    }

    /// Returns the final-state particles that the channel ends in.
    pub fn subset(&self) -> Subset {
        match self {
            Self::Particle(index) => Subset::of([*index]),
            Self::Split { daughters, .. } => daughters[0].subset().union(daughters[1].subset()),
        }
    }

    /// Lists each peak, with the particles whose mass it is in.
    pub fn peaks(&self) -> Vec<(Subset, Peak)> {
        match self {
            Self::Particle(_) => Vec::new(),
            Self::Split { peak, daughters } => peak
                .map(|peak| (self.subset(), peak))
                .into_iter()
                .chain(daughters.iter().flat_map(Self::peaks))
                .collect(),
        }
    }
}
