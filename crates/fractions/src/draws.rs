//! Pseudoexperiments: parameters drawn from a fit's covariance, and the fractions that they give.

use argand_core::random::{Purpose, stream};
use argand_core::{AmplitudeSource, Coordinates, Point, Progress};
use argand_likelihood::{CachedBlock, Entries, Gram};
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
/// In standard deviations, for a slope.
const STEP: f64 = 1e-4;

/// A Gaussian over a fit's variables, cut off at their bounds.
pub struct Uncertainty<'a> {
    coordinates: &'a Coordinates,
    centre: Vec<f64>,
    root: DMatrix<f64>,
}

impl<'a> Uncertainty<'a> {
    /// About the coordinates' own values. The covariance must be finite, and may be singular.
    pub fn new(coordinates: &'a Coordinates, covariance: &Array2<f64>) -> Self {
        Self::about(coordinates, coordinates.start(), covariance)
    }

    /// About other values of the variables.
    pub fn about(coordinates: &'a Coordinates, centre: Vec<f64>, covariance: &Array2<f64>) -> Self {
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
        Self { coordinates, centre, root }
    }

    /// A small [`STEP`] along each of a set of independent directions.
    fn steps(&self) -> Vec<Point> {
        let step = |axis: usize| {
            self.centre
                .iter()
                .zip(&self.root.column(axis))
                .map(|(centre, shift)| centre + STEP * shift)
                .collect::<Vec<_>>()
        };
        (0..self.centre.len()).map(|axis| self.coordinates.values(&step(axis))).collect()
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

/// A model's fractions near one point.
///
/// Each is the central value plus the change on about ten thousand points. The error of those points cancels
/// in the difference, so a draw costs little even when shapes float.
pub struct Neighbourhood<'a> {
    source: &'a dyn AmplitudeSource,
    central: FractionValues,
    blocks: Vec<CachedBlock>,
    /// Over the blocks: the overlaps that no parameter moves, and the fractions at the centre.
    fixed: Gram,
    coarse: FractionValues,
}

impl<'a> Neighbourhood<'a> {
    /// `central` are the precise fractions at `centre`.
    pub fn new(
        source: &'a dyn AmplitudeSource,
        centre: &Point,
        central: &FractionValues,
    ) -> Result<Self, SamplingError> {
        let (blocks, fixed) =
            (Rule::new(source, centre)?.coarse_blocks(source), Gram::zeros(source.basis().size()));
        let mut this = Self { source, central: central.clone(), blocks, fixed, coarse: central.clone() };
        this.fixed = this.gram(centre, Entries::Fixed);
        this.coarse = this.on_blocks(centre);
        Ok(this)
    }

    fn gram(&self, point: &Point, entries: Entries) -> Gram {
        let mut gram = self.fixed.clone();
        for block in &self.blocks {
            gram.add_block(
                self.source.basis(),
                &block.amplitudes(self.source, point),
                &block.weight,
                entries,
            );
        }
        gram
    }

    fn on_blocks(&self, point: &Point) -> FractionValues {
        let moved = self.source.basis().floats.contains(&true).then(|| self.gram(point, Entries::Floating));
        FractionValues::new(
            self.source.basis(),
            moved.as_ref().unwrap_or(&self.fixed),
            &numbers(self.source, point),
        )
    }

    /// `None` where the model does not exist.
    pub fn at(&self, point: &Point) -> Option<FractionValues> {
        let mut values = self.on_blocks(point);
        let moved = values.fractions.iter_mut().chain(&mut values.interference);
        moved
            .zip(self.central.all().zip(self.coarse.all()))
            .for_each(|(value, (central, coarse))| *value = central + (*value - coarse));
        // The shift can take a fraction that is nearly zero just below it.
        values.fractions.iter_mut().filter(|value| **value < 0.0).for_each(|value| *value = 0.0);
        Some(values).filter(|values| values.all().all(f64::is_finite))
    }

    /// The fractions of `count` draws, less any at which the model does not exist.
    pub fn draws(
        &self,
        uncertainty: &Uncertainty<'_>,
        seed: u64,
        count: u64,
        progress: &dyn Progress,
    ) -> Vec<FractionValues> {
        progress.begin("drawing pseudoexperiments", count);
        let draw = |index: u64| {
            progress.advance(1);
            self.at(&uncertainty.draw(seed, index))
        };
        (0..count).into_par_iter().panic_fuse().filter_map(draw).collect()
    }

    /// The error of each fraction, to first order.
    pub fn linear_errors(&self, uncertainty: &Uncertainty<'_>) -> Option<Vec<f64>> {
        let steps: Vec<FractionValues> =
            uncertainty.steps().par_iter().map(|point| self.at(point)).collect::<Option<_>>()?;
        let centre = self.at(&uncertainty.coordinates.values(&uncertainty.centre))?;
        let error = |(index, central): (usize, &f64)| {
            steps.iter().fold(0.0, |sum, moved| sum + (moved.fractions[index] - central).powi(2)).sqrt()
                / STEP
        };
        Some(centre.fractions.iter().enumerate().map(error).collect())
    }
}
