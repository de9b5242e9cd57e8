//! Pseudoexperiments: parameters drawn from a fit's covariance, and the fractions that they give.

use argand_core::random::{Purpose, stream};
use argand_core::{AmplitudeSource, Coordinates, Point, Progress};
use argand_likelihood::{Entries, Gram};
use nalgebra::{DMatrix, DVector};
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::fractions::FractionValues;
use crate::integrals::{Rule, numbers};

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
/// Each draw adds to the `central` values the change that it makes on about ten thousand points. The error
/// of those points cancels in the difference, so draws cost little even when shapes float.
pub fn draw_fractions(
    source: &dyn AmplitudeSource,
    central: &FractionValues,
    uncertainty: &Uncertainty<'_>,
    seed: u64,
    count: u64,
    progress: &dyn Progress,
) -> Result<Vec<FractionValues>, SamplingError> {
    let (basis, centre) = (source.basis(), uncertainty.coordinates.values(&uncertainty.centre));
    let blocks = Rule::new(source, &centre)?.coarse_blocks(source);
    let add_blocks = |mut gram: Gram, point: &Point, entries: Entries| {
        blocks.iter().for_each(|block| {
            gram.add_block(basis, &source.amplitudes(&block.prepared, point), &block.weight, entries)
        });
        gram
    };
    let fixed = add_blocks(Gram::zeros(basis.size()), &centre, Entries::Fixed);
    let fractions_at = |point: &Point| {
        let moved = basis.floats.contains(&true).then(|| add_blocks(fixed.clone(), point, Entries::Floating));
        FractionValues::new(basis, moved.as_ref().unwrap_or(&fixed), &numbers(source, point))
    };
    let coarse = fractions_at(&centre);

    progress.begin("drawing pseudoexperiments", count);
    let draw = |index: u64| {
        let mut values = fractions_at(&uncertainty.draw(seed, index));
        let drawn = values.fractions.iter_mut().chain(&mut values.interference);
        drawn
            .zip(central.all().zip(coarse.all()))
            .for_each(|(value, (central, coarse))| *value = central + (*value - coarse));
        // The shift can take a fraction that is nearly zero just below it.
        values.fractions.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
        progress.advance(1);
        Some(values).filter(|values| values.all().all(f64::is_finite))
    };
    Ok((0..count).into_par_iter().filter_map(draw).collect())
}
