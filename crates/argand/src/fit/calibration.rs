//! The whole covariance of a fit, and likelihood ratios that are calibrated with it.
//!
//! A likelihood knows neither the fluctuations of the MC and of a background's sample, nor those of weights. They
//! stretch its ratio as they stretch Wald's distance, so 2ΔNLL is multiplied by that distance in the whole covariance
//! and divided by that in the inverse Hessian.

use argand_core::StreamError;
use argand_fractions::Departure;
use argand_likelihood::{EventLikelihood, FitCovariances, McGenerator, SharedSample, errors};
use argand_minimiser::Minimum;
use nalgebra::{DMatrix, DVector};
use ndarray::Array2;

use crate::analysis::{Analysis, DataSet, FitParameters};

/// Says which corrections for resolution are wanted with a fit's errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unfolding {
    All,
    /// The correction from signal MC is left out, because it is small and needs the sample to be read again.
    FlatMcOnly,
}

impl Analysis {
    /// The pairs of data sets of one model that subtract one sample.
    fn shared_samples(&self) -> Vec<SharedSample> {
        let mut uses = Vec::new();
        for (index, set) in self.datasets.iter().enumerate().filter(|(_, set)| set.subtracts()) {
            let backgrounds = set.backgrounds.iter().enumerate();
            uses.extend(backgrounds.map(|(position, background)| (index, position, &background.density)));
        }
        let mut shared = Vec::new();
        for (count, &(second, second_position, density)) in uses.iter().enumerate() {
            for &(first, first_position, other) in &uses[..count] {
                if self.datasets[first].channel == self.datasets[second].channel
                    && density.has_events_of(other)
                {
                    shared.push(SharedSample {
                        sets: [first, second],
                        positions: [first_position, second_position],
                    });
                }
            }
        }
        shared
    }

    /// Each likelihood with what generated its MC, where that carries the resolution.
    pub(super) fn with_generators<'a>(
        &self,
        likelihoods: &'a [EventLikelihood<'a>],
        unfolding: Unfolding,
    ) -> Vec<(&'a EventLikelihood<'a>, Option<McGenerator>)> {
        let is_wanted =
            |generator: &McGenerator| unfolding == Unfolding::All || *generator == McGenerator::Flat;
        let generators =
            self.datasets.iter().map(DataSet::generator).map(|generator| generator.filter(is_wanted));
        likelihoods.iter().zip(generators).collect()
    }

    /// The errors at a minimum of its likelihoods; `None` unless that curves upwards.
    pub(crate) fn calibration(
        &self,
        joint: &FitParameters,
        likelihoods: &[EventLikelihood<'_>],
        minimum: &Minimum,
        unfolding: Unfolding,
    ) -> Result<Option<Calibration>, StreamError> {
        let Some(inverse_hessian) = minimum.inverse_hessian.clone() else { return Ok(None) };
        let sets = self.with_generators(likelihoods, unfolding);
        let errors = errors(&sets, &self.shared_samples(), &joint.coordinates, &minimum.x, &inverse_hessian)?;
        Ok(Some(Calibration { total: errors.total(), errors, inverse_hessian }))
    }
}

/// What is known of the errors at one minimum, in the minimiser's variables.
pub(crate) struct Calibration {
    pub(crate) errors: FitCovariances,
    pub(crate) total: Array2<f64>,
    pub(super) inverse_hessian: Array2<f64>,
}

/// The departure of some variables, which have these `values`, from zero.
pub(crate) fn departure_of(variables: &[usize], values: &[f64], size: usize) -> Departure {
    Departure {
        values: DVector::from_column_slice(values),
        slopes: DMatrix::from_fn(variables.len(), size, |row, variable| {
            f64::from(variables[row] == variable)
        }),
    }
}

/// Wald's squared distance. Directions without any variance, as a bound leaves them, do not count.
fn distance(values: &DVector<f64>, slopes: &DMatrix<f64>, covariance: &Array2<f64>) -> Option<f64> {
    let spread = slopes
        * DMatrix::from_fn(slopes.ncols(), slopes.ncols(), |i, j| covariance[[i, j]])
        * slopes.transpose();
    let scales = spread.diagonal().map(|variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 });
    let correlation = spread.component_mul(&(&scales * scales.transpose()));
    (!values.is_empty() && correlation.iter().all(|entry| entry.is_finite())).then_some(())?;
    let pulls = values.component_mul(&scales);
    Some(pulls.dot(&(correlation.pseudo_inverse(1e-10).ok()? * &pulls)))
}

impl Calibration {
    fn ratio(&self, departure: &Departure, corrected: &DVector<f64>) -> f64 {
        let whole = distance(corrected, &departure.slopes, &self.total);
        let of_likelihood = distance(&departure.values, &departure.slopes, &self.inverse_hessian);
        let ratio = whole.zip(of_likelihood).map(|(whole, of_likelihood)| whole / of_likelihood);
        ratio.filter(|ratio| ratio.is_normal()).unwrap_or(1.0)
    }

    /// What turns 2ΔNLL into a χ², for the hypothesis that the true `departure` is zero.
    pub(crate) fn scale(&self, departure: &Departure) -> f64 {
        let shift = DVector::from_iterator(self.errors.shift.len(), self.errors.shift.iter().copied());
        self.ratio(departure, &(&departure.values + &departure.slopes * shift))
    }

    /// Gives the factor that turns 2ΔNLL into a χ², for a `departure` that is measured from the minimum.
    pub(crate) fn scale_from_minimum(&self, departure: &Departure) -> f64 {
        self.ratio(departure, &departure.values)
    }
}
