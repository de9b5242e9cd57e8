//! Where a minimisation ended, and how far that can be trusted.

use argand_core::Evaluation;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::curvature::{Curvature, FLAT, Spectrum, natural_scales};
use crate::step::movable;

/// The largest distance to the minimum that counts as converged: 1.4% of a standard deviation.
pub(crate) const CONVERGED: f64 = 1e-4;
/// Minima whose values differ by less are taken to be the same one.
pub const SAME_MINIMUM: f64 = 1e-3;

/// Which bound a variable is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bound {
    Lower,
    Upper,
}

/// The end of one minimisation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Minimum {
    pub x: Vec<f64>,
    pub value: f64,
    /// The estimated distance to the minimum, in units of the function.
    pub distance: f64,
    pub steps: u64,
    /// Whether the distance is negligible and no direction curves downwards.
    pub converged: bool,
    /// The variables that a bound holds.
    pub at_bound: Vec<(usize, Bound)>,
    /// The variables that take part in a direction along which the function does not change.
    pub flat: Vec<usize>,
    /// The inverse Hessian, without the flat directions and with zeros for the variables on a bound.
    /// `None` where a direction curves downwards.
    pub inverse_hessian: Option<Array2<f64>>,
}

/// Returns a root of the inverse Hessian over its curved directions, and the positions of the variables that take part
/// in the others.
fn without_flat_directions(spectrum: &Spectrum) -> (Array2<f64>, Vec<usize>) {
    let Spectrum { eigenvalues, eigenvectors, .. } = spectrum;
    let size = eigenvalues.len();
    let (flat, curved): (Vec<usize>, Vec<usize>) =
        (0..size).partition(|direction| eigenvalues[*direction] < FLAT);
    let share = |i: usize| flat.iter().map(|direction| eigenvectors[(i, *direction)].powi(2)).sum::<f64>();
    let root = Array2::from_shape_fn((size, curved.len()), |(i, column)| {
        eigenvectors[(i, curved[column])] / eigenvalues[curved[column]].sqrt()
    });
    (root, (0..size).filter(|i| share(*i) > 1e-6).collect())
}

impl Minimum {
    pub(crate) fn new(x: Vec<f64>, evaluation: &Evaluation, bounds: &[[f64; 2]], steps: u64) -> Self {
        let mut minimum = Self {
            x,
            value: evaluation.value,
            distance: f64::NAN,
            steps,
            converged: false,
            at_bound: Vec::new(),
            flat: Vec::new(),
            inverse_hessian: None,
        };
        if !evaluation.is_finite() {
            return minimum;
        }
        let model =
            Curvature::new(evaluation, movable(&minimum.x, evaluation, bounds), &natural_scales(evaluation));
        let held = (0..minimum.x.len()).filter(|i| !model.variables.contains(i));
        minimum.at_bound = held
            .map(|i| (i, if minimum.x[i] <= bounds[i][0] { Bound::Lower } else { Bound::Upper }))
            .collect();
        minimum.distance = model.distance();
        if !model.is_above(-100.0 * FLAT) {
            return minimum;
        }
        minimum.converged = minimum.distance < CONVERGED;
        let (scaled_root, flat) = match model.factorised(0.0).filter(|_| model.is_above(FLAT)) {
            Some(factor) => (factor.root_of_inverse(), Vec::new()),
            None => without_flat_directions(&model.spectrum()),
        };
        minimum.flat = flat.into_iter().map(|i| model.variables[i]).collect();
        let mut root = Array2::zeros((minimum.x.len(), scaled_root.ncols()));
        for ((row, variable), scale) in
            scaled_root.rows().into_iter().zip(&model.variables).zip(&model.scales)
        {
            root.row_mut(*variable).scaled_add(scale.recip(), &row);
        }
        minimum.inverse_hessian = Some(root.dot(&root.t()));
        minimum
    }

    /// Returns it if it lies within this `distance` of a minimum at which the function fixes every variable.
    pub(crate) fn if_sound_within(self, distance: f64) -> Option<Self> {
        let is_sound = self.inverse_hessian.is_some() && self.flat.is_empty() && self.at_bound.is_empty();
        Some(self).filter(|near| is_sound && near.distance < distance)
    }

    /// Picks the end to report of several. That is the lowest, unless a converged or an earlier one is as good.
    pub fn best<'a>(mut minima: impl Iterator<Item = &'a Self> + Clone) -> Option<&'a Self> {
        let lowest = minima.clone().map(|minimum| minimum.value).fold(f64::INFINITY, f64::min);
        let mut equals = minima.clone().filter(|minimum| minimum.value <= lowest + SAME_MINIMUM);
        equals.clone().find(|minimum| minimum.converged).or(equals.next()).or(minima.next())
    }
}
