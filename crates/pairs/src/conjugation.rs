//! What CP does to a self-conjugate final state.

use argand_core::kinematics::dot;
use argand_core::{Column, Decay, EventBlock, FourVector, SamplingChannel, Subset, pseudoscalar};

use crate::error::PairError;

/// The CP eigenvalues of the particles that are their own antiparticles.
const CP_SIGNS: [(&str, f64); 6] =
    [("KS", 1.0), ("KL", -1.0), ("pi0", -1.0), ("eta", -1.0), ("eta'", -1.0), ("eta_c", -1.0)];

fn cp_sign(name: &str) -> Option<f64> {
    CP_SIGNS.iter().find(|(known, _)| *known == name).map(|(_, sign)| *sign)
}

/// Names the antiparticle by the spelling of the table of particles, which a user's own particles may follow.
fn antiparticle(name: &str) -> String {
    let swapped =
        |(ending, replacement): (&str, &str)| Some(format!("{}{replacement}", name.strip_suffix(ending)?));
    let by_ending = [("+", "-"), ("-", "+"), ("bar", "")].into_iter().find_map(swapped);
    by_ending.unwrap_or_else(|| if cp_sign(name).is_some() { name.into() } else { format!("{name}bar") })
}

/// Whether this is the negative or barred one of a particle and its antiparticle.
fn is_anti(name: &str) -> bool {
    name.ends_with('-') || name.ends_with("bar")
}

/// The map p → p̄, which puts each particle in its antiparticle's slot and reverses the three-momenta.
#[derive(Clone, Debug)]
pub(crate) struct Conjugation {
    /// The slot of each particle's antiparticle. This permutation is its own inverse.
    slots: Vec<usize>,
    /// η, the product of the CP signs of the particles that are their own antiparticles.
    pub(crate) sign: f64,
}

impl Conjugation {
    pub(crate) fn of(decay: &Decay) -> Result<Self, PairError> {
        let names: Vec<&str> = decay.finals.iter().map(|daughter| daughter.particle.as_str()).collect();
        // The k-th of some identical particles goes with the k-th of their antiparticles.
        let partner = |slot: usize| {
            let rank = names[..slot].iter().filter(|name| **name == names[slot]).count();
            let wanted = antiparticle(names[slot]);
            (0..names.len()).filter(|other| names[*other] == wanted).nth(rank)
        };
        let alone = (0..names.len()).filter(|slot| partner(*slot).is_none()).map(|slot| names[slot]);
        let (unmatched, unknown): (Vec<&str>, Vec<&str>) =
            alone.partition(|name| pseudoscalar(name).is_some() || is_anti(name) || name.ends_with('+'));
        if !unmatched.is_empty() {
            let finals = names.join(" ");
            let unmatched = unmatched.join(" and ");
            return Err(PairError::NotSelfConjugate { finals, unmatched });
        }
        if let Some(particle) = unknown.first() {
            return Err(PairError::UnknownCp { particle: (*particle).into() });
        }
        let slots: Vec<usize> = (0..names.len()).filter_map(partner).collect();
        let mut pairs = decay.finals.iter().zip(slots.iter().map(|slot| &decay.finals[*slot]));
        if let Some((first, second)) = pairs.find(|(first, second)| first.mass != second.mass) {
            return Err(PairError::UnequalMasses {
                first: first.label.clone(),
                second: second.label.clone(),
            });
        }
        Ok(Self { slots, sign: names.iter().filter_map(|name| cp_sign(name)).product() })
    }

    pub(crate) fn events(&self, events: &EventBlock) -> EventBlock {
        let reversed =
            |[energy, x, y, z]: &FourVector| [energy.clone(), x.map(|x| -x), y.map(|y| -y), z.map(|z| -z)];
        let momenta = self.slots.iter().map(|slot| reversed(&events.momenta[*slot])).collect();
        EventBlock::new(momenta, events.first_row, events.rows)
    }

    /// Returns the image of a sampling channel. The daughters are ordered as an isobar model orders them, so that
    /// equal channels can merge.
    pub(crate) fn channel(&self, channel: &SamplingChannel) -> SamplingChannel {
        match channel {
            SamplingChannel::Particle(slot) => SamplingChannel::Particle(self.slots[*slot]),
            SamplingChannel::Split { peak, daughters } => {
                let mut daughters = daughters.each_ref().map(|daughter| self.channel(daughter));
                daughters
                    .sort_by_key(|daughter| (std::cmp::Reverse(daughter.subset().size()), daughter.subset()));
                SamplingChannel::Split { peak: *peak, daughters: Box::new(daughters) }
            }
        }
    }

    /// Returns the halves of phase space, or `None` if every particle is its own antiparticle.
    pub(crate) fn halves(&self, decay: &Decay) -> Option<Halves> {
        let anti = decay.finals.iter().filter(|daughter| is_anti(&daughter.particle));
        let heaviest = anti.max_by(|left, right| {
            left.mass.total_cmp(&right.mass).then(left.particle.cmp(&right.particle))
        })?;
        let slots = (0..self.slots.len()).filter(|slot| decay.finals[*slot].particle == heaviest.particle);
        let negative = Subset::of(slots);
        Some(Halves { negative, positive: negative.permuted(&self.slots) })
    }
}

/// Two halves of phase space that p → p̄ exchanges, and that an exchange of identical particles leaves alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Halves {
    negative: Subset,
    positive: Subset,
}

impl Halves {
    /// Returns a number that is above zero where the positive particles have more energy than the negative, in the
    /// parent's frame.
    pub(crate) fn side(&self, events: &EventBlock) -> Column {
        let parent = events.momentum(Subset::of(0..events.momenta.len()));
        let mut lead = dot(&events.momentum(self.positive), &parent);
        lead.add_scaled(-1.0, &dot(&events.momentum(self.negative), &parent));
        lead
    }
}
