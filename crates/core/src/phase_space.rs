//! Phase space as a tree of two-body decays, with masses drawn on a model's peaks.

use std::f64::consts::TAU;

use crate::column::Column;
use crate::decay::{Decay, Subset};
use crate::events::EventBlock;
use crate::kinematics::{dot, open_breakup_squared, open_breakups_squared};

/// A Breit-Wigner peak to sample on, in GeV.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    pub mass: f64,
    pub width: f64,
}

impl Peak {
    fn angle(&self, s: f64) -> f64 {
        ((s - self.mass * self.mass) / (self.mass * self.width)).atan()
    }
}

/// One way to sample phase space: a tree of isotropic two-body decays, in which each intermediate squared
/// mass follows a peak, or is uniform.
#[derive(Clone, Debug, PartialEq)]
pub enum Channel {
    Particle(usize),
    Split { peak: Option<Peak>, daughters: Box<[Channel; 2]> },
}

impl Channel {
    /// A channel without peaks.
    pub fn flat(decay: &Decay) -> Self {
        (1..decay.finals.len()).fold(Self::Particle(0), |tree, next| Self::Split {
            peak: None,
            daughters: Box::new([tree, Self::Particle(next)]),
        })
    }

    /// How many random numbers fix an event, apart from its orientation.
    pub fn dimensions(decay: &Decay) -> usize {
        3 * decay.finals.len() - 7
    }

    pub fn subset(&self) -> Subset {
        match self {
            Self::Particle(index) => Subset::of([*index]),
            Self::Split { daughters, .. } => daughters[0].subset().union(daughters[1].subset()),
        }
    }

    /// Each peak, with the particles whose mass it is in.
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

    /// Maps [`Self::dimensions`] numbers in (0, 1) to momenta in the parent's rest frame.
    pub fn event(&self, decay: &Decay, uniform: &[f64], momenta: &mut [[f64; 4]]) {
        let mut sampler = Sampler { decay, uniform: uniform.iter(), angles_skipped: 0, momenta };
        sampler.split(self, decay.parent_mass, [decay.parent_mass, 0.0, 0.0, 0.0]);
    }

    /// The density of this channel's events, relative to phase space. The normalisation of phase space
    /// is the same for all channels of a decay. `s` gives the squared mass of a subset.
    pub fn density(&self, decay: &Decay, s: &mut impl FnMut(Subset) -> Column) -> Column {
        let Self::Split { daughters, .. } = self else {
            return Column::ONE;
        };
        let mut squared = |channel: &Self| match channel.subset() {
            subset if subset == decay.all() => Column::Uniform(decay.parent_mass.powi(2)),
            subset if subset.size() == 1 => Column::Uniform(decay.threshold(subset).powi(2)),
            subset => s(subset),
        };
        let (total, parts) = (squared(self), daughters.each_ref().map(squared));
        let (mass, masses) = (total.map(f64::sqrt), parts.each_ref().map(|part| part.map(f64::sqrt)));
        let q2 = open_breakups_squared(&total, &masses[0], &masses[1]);
        let mut density = Column::combine([&total, &q2], |[s, q2]| (s / q2.max(1e-200)).sqrt());
        // The first daughter's mass was drawn before the second's was known.
        let taken = [Column::Uniform(decay.threshold(daughters[1].subset())), masses[0].clone()];
        for ((daughter, part), taken) in daughters.iter().zip(&parts).zip(&taken) {
            if let Self::Split { peak, .. } = daughter {
                let low = decay.threshold(daughter.subset()).powi(2);
                let high = Column::combine([&mass, taken], |[mass, taken]| (mass - taken) * (mass - taken));
                let own = match *peak {
                    None => high.map(|high| 1.0 / (high - low).max(1e-100)),
                    Some(peak) => {
                        let (start, centre, scale) =
                            (peak.angle(low), peak.mass * peak.mass, peak.mass * peak.width);
                        let span = high.map(|high| (peak.angle(high) - start).max(1e-100));
                        Column::combine([part, &span], |[s, span]| {
                            scale / (((s - centre) * (s - centre) + scale * scale) * span)
                        })
                    }
                };
                density = density.product(1.0, &own).product(1.0, &daughter.density(decay, s));
            }
        }
        density
    }

    /// The density of each channel at a block of events.
    pub fn densities(channels: &[Self], decay: &Decay, events: &EventBlock) -> Vec<Column> {
        let mut known = std::collections::HashMap::new();
        let mut s = |subset: Subset| {
            let compute = || {
                let momentum = events.momentum(subset);
                dot(&momentum, &momentum)
            };
            known.entry(subset).or_insert_with(compute).clone()
        };
        channels.iter().map(|channel| channel.density(decay, &mut s)).collect()
    }
}

struct Sampler<'a> {
    decay: &'a Decay,
    uniform: std::slice::Iter<'a, f64>,
    angles_skipped: usize,
    momenta: &'a mut [[f64; 4]],
}

impl Sampler<'_> {
    fn next(&mut self) -> f64 {
        self.uniform.next().copied().unwrap_or(0.5)
    }

    /// The first three angles only turn the whole event, so they take no random number.
    fn next_angle(&mut self) -> f64 {
        self.angles_skipped += 1;
        if self.angles_skipped <= 3 { 0.0 } else { self.next() }
    }

    fn mass(&mut self, channel: &Channel, highest: f64) -> f64 {
        let lowest = self.decay.threshold(channel.subset());
        let Channel::Split { peak, .. } = channel else {
            return lowest;
        };
        let (low, high, u) = (lowest * lowest, highest * highest, self.next());
        let s = match peak {
            None => low + u * (high - low),
            Some(peak) => {
                let (start, end) = (peak.angle(low), peak.angle(high));
                peak.mass * (peak.mass + peak.width * (start + u * (end - start)).tan())
            }
        };
        s.min(high).max(low).sqrt()
    }

    fn split(&mut self, channel: &Channel, mass: f64, momentum: [f64; 4]) {
        let daughters = match channel {
            Channel::Particle(index) => return self.momenta[*index] = momentum,
            Channel::Split { daughters, .. } => daughters,
        };
        let first = self.mass(&daughters[0], mass - self.decay.threshold(daughters[1].subset()));
        let second = self.mass(&daughters[1], mass - first);
        let q = open_breakup_squared(mass * mass, first, second).sqrt();
        let (sin_phi, cos_phi) = (TAU * self.next_angle()).sin_cos();
        let cos_theta = 1.0 - 2.0 * self.next_angle();
        let transverse = q * (1.0 - cos_theta * cos_theta).sqrt();
        let direction = [transverse * cos_phi, transverse * sin_phi, q * cos_theta];
        for ((daughter, own_mass), sign) in daughters.iter().zip([first, second]).zip([1.0, -1.0]) {
            let (p, energy) =
                (direction.map(|component| sign * component), (own_mass * own_mass + q * q).sqrt());
            let boosted =
                (energy * momentum[0] + p[0] * momentum[1] + p[1] * momentum[2] + p[2] * momentum[3]) / mass;
            let drag = (energy + boosted) / (momentum[0] + mass);
            let [x, y, z] = [0, 1, 2].map(|axis| p[axis] + drag * momentum[axis + 1]);
            self.split(daughter, own_mass, [boosted, x, y, z]);
        }
    }
}
