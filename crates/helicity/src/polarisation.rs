//! The parent's spin density ρ, as vectors with ρ = Σ v v†.

use argand_core::{ComplexJet, Jet, ParameterId, Point};
use ndarray::Array2;
use num_complex::Complex64;

/// A pivot below this is a zero of a density of trace 1.
const NEGLIGIBLE: f64 = 1e-12;

/// The parent's spin density. Spin indices run from +J down to −J.
#[derive(Clone, Debug)]
pub(crate) enum Polarisation {
    None,
    /// A vector from e⁺e⁻ has the spin states ±1 along the beams, equally often.
    Beam,
    /// ρ = (1 + P·σ)/2.
    Vector([ParameterId; 3]),
    /// The diagonal, before it is divided by its sum.
    Diagonal(Vec<ParameterId>),
    /// The vectors v of a density that is written in numbers.
    Vectors(Vec<Vec<Complex64>>),
}

/// Returns a square root whose square keeps its derivatives where a floating argument reaches zero.
pub(crate) fn floored_root(square: &Jet) -> Jet {
    if square.varies() { (square.at_least(0.0) + NEGLIGIBLE).sqrt() } else { square.sqrt() }
}

impl Polarisation {
    /// Factorises a Hermitian matrix of trace 1. The result is `None` if it has a negative eigenvalue.
    pub(crate) fn of_matrix(mut rest: Array2<Complex64>) -> Option<Self> {
        let mut vectors = Vec::new();
        loop {
            let pivot = (0..rest.nrows())
                .max_by(|&left, &right| rest[[left, left]].re.total_cmp(&rest[[right, right]].re))?;
            if rest[[pivot, pivot]].re < NEGLIGIBLE {
                // A pure state that was written with a few digits is not quite positive.
                return rest.iter().all(|entry| entry.norm() < 1e-5).then_some(Self::Vectors(vectors));
            }
            let vector =
                Vec::from_iter(rest.column(pivot).iter().map(|entry| entry / rest[[pivot, pivot]].re.sqrt()));
            rest.indexed_iter_mut()
                .for_each(|((row, column), entry)| *entry -= vector[row] * vector[column].conj());
            vectors.push(vector);
        }
    }

    pub(crate) fn parameters(&self) -> &[ParameterId] {
        match self {
            Self::Vector(components) => components,
            Self::Diagonal(entries) => entries,
            Self::None | Self::Beam | Self::Vectors(_) => &[],
        }
    }

    /// Returns the vectors v, for a parent that has so many spin states.
    pub(crate) fn vectors(&self, size: usize, point: &Point) -> Vec<Vec<ComplexJet>> {
        let diagonal = |weights: Vec<Jet>| {
            let total = Jet::weighted_sum(weights.iter().map(|weight| (1.0, weight)));
            let vector = |(state, weight): (usize, &Jet)| {
                let mut vector = vec![ComplexJet::default(); size];
                vector[state] = floored_root(&(weight / &total)).into();
                vector
            };
            weights.iter().enumerate().map(vector).collect()
        };
        match self {
            Self::None => diagonal(vec![1.0.into(); size]),
            Self::Beam => diagonal([1.0, 0.0, 1.0].map(Jet::from).into()),
            Self::Diagonal(entries) => diagonal(entries.iter().map(|id| point[*id].clone()).collect()),
            Self::Vectors(vectors) => {
                vectors.iter().map(|vector| vector.iter().map(|entry| (*entry).into()).collect()).collect()
            }
            Self::Vector(components) => {
                let [x, y, z] = components.map(|id| &point[id] * 0.5);
                let up = floored_root(&(0.5 + &z));
                let mixed = &ComplexJet::new(x, y) * &up.recip_or_zero();
                let down = floored_root(&(0.5 - z - mixed.norm_sqr()));
                vec![vec![up.into(), mixed], vec![ComplexJet::default(), down.into()]]
            }
        }
    }
}
