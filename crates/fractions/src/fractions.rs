//! Fit fractions FFₙ = ⟨|cₙAₙ|²⟩/⟨I⟩ and interference fractions IFₙₘ = 2 Re⟨cₙAₙ(cₘAₘ)*⟩/⟨I⟩.

use argand_core::Basis;
use argand_likelihood::Gram;
use num_complex::Complex64;

/// Lists every pair n < m of `count` components.
pub fn component_pairs(count: usize) -> impl Iterator<Item = [usize; 2]> {
    (0..count).flat_map(move |first| (first + 1..count).map(move |second| [first, second]))
}

/// These are the values of all fit fractions and interference fractions at one point.
#[derive(Clone, Debug)]
pub struct FractionValues {
    /// The fit fractions of the components and then of the groups. A group's is that of its coherent sum.
    pub fractions: Vec<f64>,
    /// The interference fractions, in the order of [`component_pairs`].
    pub interference: Vec<f64>,
}

impl FractionValues {
    pub(crate) fn new(basis: &Basis, gram: &Gram, couplings: &[Complex64]) -> Self {
        let total = gram.total(couplings);
        let share = |left: &[usize], right: &[usize]| gram.overlap(couplings, left, right) / total;
        let members = |component: usize| &basis.components[component].amplitudes;
        Self {
            fractions: basis
                .reported()
                .map(|component| share(&component.amplitudes, &component.amplitudes))
                .collect(),
            interference: component_pairs(basis.components.len())
                .map(|[first, second]| 2.0 * share(members(first), members(second)))
                .collect(),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = f64> {
        self.fractions.iter().chain(&self.interference).copied()
    }
}

/// The fractions of many pseudoexperiments. The interference terms are so many that only their spread is kept.
#[derive(Default)]
pub struct DrawnFractions {
    /// Each draw has a list of the fit fractions.
    pub fractions: Vec<Vec<f64>>,
    /// For each interference term, the sum of its departures from the central value, and that of their squares.
    interference: Vec<[f64; 2]>,
}

impl DrawnFractions {
    pub(crate) fn about(central: &FractionValues) -> Self {
        Self { fractions: Vec::new(), interference: vec![[0.0; 2]; central.interference.len()] }
    }

    pub(crate) fn push(&mut self, drawn: FractionValues, central: &FractionValues) {
        for ([sum, squares], (drawn, central)) in
            self.interference.iter_mut().zip(drawn.interference.iter().zip(&central.interference))
        {
            *sum += drawn - central;
            *squares += (drawn - central).powi(2);
        }
        self.fractions.push(drawn.fractions);
    }

    pub(crate) fn followed_by(mut self, later: Self) -> Self {
        self.fractions.extend(later.fractions);
        let sums = self.interference.as_flattened_mut().iter_mut();
        sums.zip(later.interference.as_flattened()).for_each(|(sum, part)| *sum += part);
        self
    }

    /// Returns the standard deviation of one interference term, if there are draws enough.
    pub fn interference_spread(&self, index: usize) -> Option<f64> {
        let count = self.fractions.len() as f64;
        let [sum, squares] = self.interference.get(index).filter(|_| count > 1.0)?;
        Some(((squares - sum * sum / count).max(0.0) / (count - 1.0)).sqrt())
    }
}
