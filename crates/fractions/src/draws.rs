//! Pseudoexperiments: parameters drawn from a fit's covariance, and the fractions that they give.

use argand_core::random::{Purpose, stream};
use argand_core::{AmplitudeSource, Coordinates, Point, Progress};
use argand_likelihood::Gram;
use nalgebra::{DMatrix, DVector};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::fractions::FractionValues;
use crate::integrals::{Integrals, Rule, numbers};

/// A draw that breaks a bound is repeated this often, and then moved onto the bound.
const ATTEMPTS: usize = 100;

/// A Gaussian over a fit's variables, cut off at their bounds.
pub struct Uncertainty<'a> {
    coordinates: &'a Coordinates,
    centre: Vec<f64>,
    root: DMatrix<f64>,
}

impl<'a> Uncertainty<'a> {
    /// About the coordinates' own values. The covariance must be finite, and may be singular.
    pub fn new(coordinates: &'a Coordinates, covariance: &Array2<f64>) -> Self {
        let size = covariance.nrows();
        let errors = DVector::from_fn(size, |i, _| covariance[[i, i]].max(0.0).sqrt());
        let correlation = DMatrix::from_fn(size, size, |i, j| {
            if errors[i] * errors[j] > 0.0 { covariance[[i, j]] / (errors[i] * errors[j]) } else { 0.0 }
        });
        let mut root = DMatrix::zeros(size, size);
        if size > 0 {
            // The symmetric root is unique, so a covariance that was written out and read back gives the same draws.
            let mut eigen = correlation.symmetric_eigen();
            eigen.eigenvalues.apply(|eigenvalue| *eigenvalue = eigenvalue.max(0.0).sqrt());
            root = DMatrix::from_diagonal(&errors) * eigen.recompose();
        }
        Self { coordinates, centre: coordinates.start(), root }
    }

    /// Draw number `index`.
    pub fn draw(&self, seed: u64, index: u64) -> Point {
        let (mut generator, bounds) = (stream(seed, Purpose::Draws, index), self.coordinates.bounds());
        let mut x = Vec::new();
        for _ in 0..ATTEMPTS {
            let shift = &self.root
                * DVector::from_fn(self.centre.len(), |_, _| generator.sample::<f64, _>(StandardNormal));
            let drawn: Vec<f64> =
                self.centre.iter().zip(&shift).map(|(centre, shift)| centre + shift).collect();
            x = drawn.iter().zip(&bounds).map(|(x, [low, high])| x.max(*low).min(*high)).collect();
            if x == drawn {
                break;
            }
        }
        self.coordinates.values(&x)
    }
}

/// The fractions of `count` draws, less any at which the model does not exist.
///
/// When shapes float, each draw adds to the `integrals` the change that its shapes make on a few thousand
/// points. The error of those points cancels in the difference, so draws cost little.
pub fn draw_fractions(
    source: &dyn AmplitudeSource,
    integrals: &Integrals,
    uncertainty: &Uncertainty<'_>,
    seed: u64,
    count: u64,
    progress: &dyn Progress,
) -> Result<Vec<FractionValues>, SamplingError> {
    let (basis, centre) = (source.basis(), uncertainty.coordinates.values(&uncertainty.centre));
    let coarse = if basis.floats.contains(&true) {
        Rule::new(source, &centre)?.coarse_blocks(source)
    } else {
        Vec::new()
    };
    let shift = |gram: &mut Gram, sign: f64, point: &Point| {
        let mut floating = Gram::zeros(basis.size());
        coarse.iter().for_each(|block| {
            floating.add_floating(basis, &source.amplitudes(&block.prepared, point), &block.weight)
        });
        if !coarse.is_empty() {
            gram.add_scaled(sign * gram.weight / floating.weight, &floating);
        }
    };
    let mut base = integrals.gram();
    shift(&mut base, -1.0, &centre);

    progress.begin("drawing pseudoexperiments", count);
    let draw = |index: u64| {
        let (point, mut gram) = (uncertainty.draw(seed, index), base.clone());
        shift(&mut gram, 1.0, &point);
        progress.advance(1);
        Some(FractionValues::new(basis, &gram, &numbers(source, &point)))
            .filter(|values| values.all().all(f64::is_finite))
    };
    Ok((0..count).into_par_iter().filter_map(draw).collect())
}
