//! How the parent's spin and the narrow decays enter the basis: as states where they are fixed, and as further
//! amplitudes with couplings of their own where they float. The MC is then summed once in either case.

use argand_chains::combinations;
use argand_core::{ComplexJet, Point};
use num_complex::Complex64;

use crate::definition::{HelicityDefinition, Tree, final_species};
use crate::expansion::{EndingTerm, ending_terms};

/// What is done with the parent's spin density ρ = Σ v v†.
#[derive(Debug)]
pub(crate) enum ParentStates {
    /// Each of these vectors v is a state.
    Vectors(Vec<Vec<Complex64>>),
    /// Three prompt particles lie in a plane, and parity holds. The reflection in that plane then gives the amplitudes
    /// of half of their helicities, and ρ is added to its own image instead.
    Mirrored(Vec<Vec<Complex64>>),
    /// The density floats, so each v is an incoherent term, and each of its entries a factor of the couplings.
    Floating,
}

/// One copy of all the chains' terms in the basis.
#[derive(Debug)]
pub(crate) struct BasisCopy {
    /// If ρ floats, this is the position of a vector v and that of one of its entries.
    pub(crate) entry: Option<[usize; 2]>,
    /// For each prompt particle, this is the position of one of its [`SpinStates::endings`].
    pub(crate) endings: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct SpinStates {
    pub(crate) parent: ParentStates,
    /// The terms of each prompt particle's decays.
    pub(crate) endings: Vec<Vec<EndingTerm>>,
    pub(crate) copies: Vec<BasisCopy>,
    /// The number of states that each amplitude has.
    pub(crate) count: usize,
}

fn is_zero(entry: &ComplexJet) -> bool {
    !entry.varies() && entry.number() == Complex64::ZERO
}

impl HelicityDefinition {
    /// Returns the number of the parent's spin states.
    pub(crate) fn parent_states(&self) -> usize {
        self.decay.species_of(&self.decay.parent).spin_parity.twice_spin + 1
    }

    /// Whether the reflection in the prompt particles' plane changes their amplitudes by signs alone, and no narrow
    /// decay sees those.
    fn has_mirror(&self) -> bool {
        let mut endings = self.endings.iter().zip(final_species(&self.prompt));
        self.prompt.finals.len() == 3
            && self.chains().flat_map(Tree::vertices).all(|(vertex, _)| !vertex.is_weak)
            && endings.all(|(ending, species)| {
                matches!(ending, Tree::Particle(_)) || species.spin_parity.twice_spin == 0
            })
    }
}

impl SpinStates {
    /// Lays the states out. `point` holds the fixed values, and its derivatives show which parameters float.
    pub(crate) fn new(definition: &HelicityDefinition, point: &Point) -> Self {
        let size = definition.parent_states();
        let vectors = definition.polarisation.vectors(size, point);
        let [of_prompt, of_finals] = [&definition.prompt, &definition.decay].map(|decay| {
            final_species(decay).iter().map(|species| species.helicities().len()).product::<usize>()
        });
        let numbers = vectors.iter().filter(|vector| !vector.iter().all(is_zero));
        let numbers =
            Vec::from_iter(numbers.map(|vector| Vec::from_iter(vector.iter().map(ComplexJet::number))));
        let mirrored = size * of_prompt.div_ceil(2);
        let (parent, count) = if vectors.iter().flatten().any(ComplexJet::varies) {
            (ParentStates::Floating, of_finals)
        } else if definition.has_mirror() && mirrored < numbers.len() * of_prompt {
            (ParentStates::Mirrored(numbers), mirrored * of_finals / of_prompt)
        } else {
            let count = numbers.len() * of_finals;
            (ParentStates::Vectors(numbers), count)
        };

        let mut entries = vec![None];
        if matches!(parent, ParentStates::Floating) {
            let all = (0..vectors.len()).flat_map(|vector| (0..size).map(move |entry| [vector, entry]));
            entries = all.filter(|[vector, entry]| !is_zero(&vectors[*vector][*entry])).map(Some).collect();
        }
        let endings = Vec::from_iter(definition.endings.iter().map(|ending| ending_terms(ending, point)));
        let choices = combinations(endings.iter().map(|terms| (0..terms.len()).collect()));
        let copies = entries.into_iter().flat_map(|entry| {
            choices.iter().map(move |endings| BasisCopy { entry, endings: endings.clone() })
        });
        Self { parent, copies: copies.collect(), endings, count }
    }

    /// Returns what the couplings of each copy are multiplied by.
    pub(crate) fn factors(&self, definition: &HelicityDefinition, point: &Point) -> Vec<ComplexJet> {
        let is_floating = matches!(self.parent, ParentStates::Floating);
        let vectors = if is_floating {
            definition.polarisation.vectors(definition.parent_states(), point)
        } else {
            Vec::new()
        };
        let of_copy = |copy: &BasisCopy| {
            let of_spin =
                copy.entry.map_or_else(ComplexJet::one, |[vector, entry]| vectors[vector][entry].clone());
            let coefficients =
                self.endings.iter().zip(&copy.endings).flat_map(|(terms, term)| &terms[*term].floating);
            coefficients.fold(of_spin, |product, coefficient| &product * &coefficient.value(point))
        };
        self.copies.iter().map(of_copy).collect()
    }
}
