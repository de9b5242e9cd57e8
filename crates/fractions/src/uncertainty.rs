//! Parameters drawn from a fit's covariance.

use argand_core::random::{Purpose, stream};
use argand_core::{Coordinates, Point};
use nalgebra::{DMatrix, DVector};
use ndarray::Array2;
use num_complex::Complex64;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::gauge::{Gauge, Scaling};

/// A draw that breaks a bound is repeated this often, and then moved onto the bound.
const ATTEMPTS: usize = 100;
/// The weight of the random numbers that serve any direction which no invariant quantity follows.
const SPARE: f64 = 1e-4;

/// A Gaussian over a fit's variables, cut off at their bounds.
pub struct Uncertainty<'a> {
    coordinates: &'a Coordinates,
    centre: Vec<f64>,
    /// This matrix turns a vector of unit Gaussians into a shift of the variables.
    root: DMatrix<f64>,
    /// For each model, the derivatives of its couplings' common change, and the couplings that it is taken out of.
    gauges: Vec<(Vec<Complex64>, Vec<Scaling>)>,
}

/// One pseudoexperiment.
#[derive(Clone)]
pub struct Draw {
    /// The parameters that were drawn.
    pub point: Point,
    /// The Gaussian shift of the variables, for quantities that are known to first order.
    pub shift: DVector<f64>,
}

/// Returns the symmetric matrix whose eigenvalues are a function of those of `matrix`.
fn mapped(matrix: DMatrix<f64>, function: impl Fn(f64) -> f64) -> DMatrix<f64> {
    if matrix.is_empty() {
        return matrix;
    }
    let mut eigen = matrix.symmetric_eigen();
    eigen.eigenvalues.apply(|eigenvalue| *eigenvalue = function(*eigenvalue));
    eigen.recompose()
}

impl<'a> Uncertainty<'a> {
    /// The length of the [`Self::steps`], in standard deviations.
    pub const STEP: f64 = 1e-4;

    /// Centres the Gaussian on the coordinates' own values. The covariance must be finite, and may be singular.
    pub fn new(coordinates: &'a Coordinates, covariance: &Array2<f64>) -> Self {
        Self::about(coordinates, coordinates.start(), covariance)
    }

    /// Centres the Gaussian on other values of the variables.
    pub fn about(coordinates: &'a Coordinates, centre: Vec<f64>, covariance: &Array2<f64>) -> Self {
        let size = covariance.nrows();
        let errors = DVector::from_fn(size, |i, _| covariance[[i, i]].max(0.0).sqrt());
        let correlation = DMatrix::from_fn(size, size, |i, j| {
            if errors[i] * errors[j] > 0.0 { covariance[[i, j]] / (errors[i] * errors[j]) } else { 0.0 }
        });
        // The symmetric root is unique, so a covariance that was written out and read back gives the same draws.
        let root =
            DMatrix::from_diagonal(&errors) * mapped(correlation, |eigenvalue| eigenvalue.max(0.0).sqrt());
        Self { coordinates, centre, root, gauges: Vec::new() }
    }

    /// Makes the draws Gaussian in what no reference affects, and gives each random number to the same such quantity
    /// whatever the reference is. Two fits that differ only in it then have the same draws.
    #[must_use]
    pub fn free_of_reference(mut self, gauges: &[Gauge]) -> Self {
        let size = self.centre.len();
        let mut others = Vec::from_iter(
            (0..size).filter(|variable| !gauges.iter().any(|gauge| gauge.accounts_for(*variable))),
        );
        others
            .sort_by_key(|variable| &self.coordinates.parameters()[self.coordinates.free()[*variable]].name);
        let alone =
            others.iter().map(|variable| Vec::from_iter((0..size).map(|i| f64::from(i == *variable))));
        let invariants: Vec<Vec<f64>> =
            gauges.iter().flat_map(Gauge::invariant_slopes).chain(alone).collect();

        let mut response = DMatrix::zeros(invariants.len() + size, size);
        for (mut row, slopes) in response.row_iter_mut().zip(&invariants) {
            let change = DVector::from_column_slice(slopes).transpose() * &self.root;
            if (1e-12..f64::MAX).contains(&change.norm()) {
                row.copy_from(&change.normalize());
            }
        }
        response.rows_mut(invariants.len(), size).fill_diagonal(SPARE);
        // The rotation that is nearest to the response keeps the covariance as it is.
        let rotation =
            mapped(response.tr_mul(&response), |eigenvalue| eigenvalue.sqrt().recip()) * response.transpose();
        self.root *= rotation;

        for gauge in gauges {
            let scalings = gauge.scalings(self.coordinates);
            let earlier = || self.gauges.iter().flat_map(|(_, scalings)| scalings);
            // Models that share a coupling have one scale, which the first of them sets.
            if !scalings.iter().any(|scaling| earlier().any(|other| other.variables == scaling.variables)) {
                self.gauges.push((gauge.common_change(&[]), scalings));
            }
        }
        self
    }

    /// Returns the variables after a shift. Taking the common change λ out of all couplings, the reference too, and
    /// dividing by the reference again, divides the shift of each free coupling by 1 − λ.
    fn shifted(&self, shift: &DVector<f64>) -> Vec<f64> {
        let mut x: Vec<f64> = self.centre.iter().zip(shift).map(|(centre, shift)| centre + shift).collect();
        for (slopes, scalings) in &self.gauges {
            let common: Complex64 = slopes.iter().zip(shift).map(|(slope, shift)| slope * shift).sum();
            for &Scaling { variables: [i, j], is_cartesian } in scalings {
                if is_cartesian {
                    let change = Complex64::new(shift[i], shift[j]) / (1.0 - common);
                    x[i] = self.centre[i] + change.re;
                    x[j] = self.centre[j] + change.im;
                } else if self.centre[i] != 0.0 {
                    let ratio = 1.0 + Complex64::new(shift[i] / self.centre[i], shift[j]) / (1.0 - common);
                    x[i] = self.centre[i] * ratio.norm();
                    x[j] = self.centre[j] + ratio.arg();
                }
            }
        }
        x
    }

    /// Returns the covariance of some variables.
    pub(crate) fn covariance_of(&self, variables: &[usize]) -> DMatrix<f64> {
        let rows = self.root.select_rows(variables);
        &rows * rows.transpose()
    }

    pub(crate) fn point_within_bounds(&self, x: &[f64]) -> Option<Point> {
        let is_within =
            x.iter().zip(self.coordinates.bounds()).all(|(x, [low, high])| (low..=high).contains(x));
        is_within.then(|| self.coordinates.values(x))
    }

    /// Returns the centre itself, as a draw without a shift.
    pub fn centre(&self) -> Draw {
        Draw { point: self.coordinates.values(&self.centre), shift: DVector::zeros(self.centre.len()) }
    }

    /// Takes a small [`Self::STEP`] along each of a set of independent directions.
    pub fn steps(&self) -> Vec<Draw> {
        let step =
            |shift: DVector<f64>| Draw { point: self.coordinates.values(&self.shifted(&shift)), shift };
        self.root.column_iter().map(|direction| step(direction * Self::STEP)).collect()
    }

    /// Makes the draw with this `index`, which is the same whatever other draws are made.
    pub fn draw(&self, seed: u64, index: u64) -> Draw {
        let mut generator = stream(seed, Purpose::Draws, index);
        let bounds = self.coordinates.bounds();
        let mut x = Vec::new();
        let mut shift = DVector::zeros(0);
        for _ in 0..ATTEMPTS {
            shift = &self.root
                * DVector::from_fn(self.root.ncols(), |_, _| generator.sample::<f64, _>(StandardNormal));
            let drawn = self.shifted(&shift);
            x = drawn.iter().zip(&bounds).map(|(x, [low, high])| x.max(*low).min(*high)).collect();
            if x == drawn {
                break;
            }
        }
        Draw { point: self.coordinates.values(&x), shift }
    }
}
