//! From a minimum to values and covariances that cover.

use std::sync::Arc;

use argand_core::{Coordinates, Objective, StreamError};
use nalgebra::DMatrix;
use ndarray::{Array1, Array2};

use crate::event_likelihood::EventLikelihood;
use crate::signal_mc::Generator;
use crate::survey::{Survey, survey};

/// What a data set's signal MC says about the fit.
#[derive(Clone, Copy, Debug)]
pub struct SignalMc {
    /// The squared distance between the fitted and the generating density, in statistical errors.
    pub chi2: f64,
    /// Whether generated momenta corrected the errors, and with a generating model the values.
    pub is_corrected: bool,
}

/// All in the minimiser's variables.
#[derive(Clone, Debug)]
pub struct Errors {
    /// To be added to the minimum, to undo what resolution did to it.
    pub shift: Array1<f64>,
    /// From the data.
    pub covariance: Array2<f64>,
    /// From the finite MC.
    pub covariance_mc: Array2<f64>,
    /// For each data set.
    pub signal_mc: Vec<Option<SignalMc>>,
    /// Likewise.
    pub surveys: Vec<Survey>,
}

/// Two data sets of one model that subtract the same sample, and its position among each one's.
#[derive(Clone, Copy, Debug)]
pub struct SharedSample {
    pub sets: [usize; 2],
    pub positions: [usize; 2],
}

/// (1 − `matrix`)⁻¹.
fn resolvent(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    let inverse = DMatrix::from_fn(matrix.nrows(), matrix.ncols(), |i, j| f64::from(i == j) - matrix[[i, j]])
        .try_inverse()?;
    Some(Array2::from_shape_fn(matrix.dim(), |place| inverse[place]))
        .filter(|inverse| inverse.iter().all(|entry| entry.is_finite()))
}

/// Reads each MC sample once more at `x`, for the gradient's variance from all of them and each data set's survey.
pub fn surveys<'a>(
    sets: &[&'a EventLikelihood<'a>],
    coordinates: &Coordinates,
    x: &[f64],
) -> Result<(Array2<f64>, Vec<Survey>), StreamError> {
    let (mut variance, mut surveys) = (Array2::zeros([x.len(); 2]), vec![Survey::default(); sets.len()]);
    for (index, set) in sets.iter().enumerate() {
        let shares_mc =
            |other: &usize| Arc::ptr_eq(&sets[*other].normalisation.mc.plain, &set.normalisation.mc.plain);
        let sharing: Vec<usize> = (0..sets.len()).filter(shares_mc).collect();
        if sharing[0] == index {
            let (own, found) = survey(
                &Vec::from_iter(sharing.iter().map(|other| sets[*other])),
                [&coordinates.jets(x), &coordinates.slopes(x)],
            )?;
            variance += &own;
            sharing.into_iter().zip(found).for_each(|(other, found)| surveys[other] = found);
        }
    }
    Ok((variance, surveys))
}

/// The errors at the minimum `x` of the data sets' likelihoods and any constraints, whose inverse Hessian is given.
pub fn errors<'a>(
    sets: &[(&'a EventLikelihood<'a>, Option<Generator>)],
    shared: &[SharedSample],
    coordinates: &Coordinates,
    x: &[f64],
    inverse_hessian: &Array2<f64>,
) -> Result<Errors, StreamError> {
    let (jets, slopes, zeros) =
        (coordinates.jets(x), coordinates.slopes(x), || Array2::zeros(inverse_hessian.dim()));
    let (mut excess, mut lost, mut missed) = (zeros(), zeros(), Array1::zeros(x.len()));
    let (from_mc, surveys) = surveys(&Vec::from_iter(sets.iter().map(|(set, _)| *set)), coordinates, x)?;
    let mut signal_mc = Vec::new();
    for (set, generator) in sets {
        excess += &set.excess_variance(&jets)?.unwrap_or_else(zeros);
        let comparison = generator.map(|generator| set.compare(generator, [&jets, &slopes])).transpose()?;
        if let Some(response) = comparison.as_ref().and_then(|comparison| comparison.response.as_ref()) {
            lost += &response.lost_information;
            missed += &response.missed_gradient;
        }
        signal_mc
            .push(comparison.map(|own| SignalMc { chi2: own.chi2, is_corrected: own.response.is_some() }));
    }
    for SharedSample { sets: [first, second], positions } in shared {
        excess += &sets[*first].0.shared_variance(sets[*second].0, *positions, &jets)?.unwrap_or_else(zeros);
    }
    let correction = resolvent(&inverse_hessian.dot(&lost)).unwrap_or_else(|| {
        signal_mc.iter_mut().flatten().for_each(|own| own.is_corrected = false);
        missed.fill(0.0);
        Array2::eye(x.len())
    });
    // D⁻¹, which is H⁻¹ without generated momenta. The gradient's variance is H + excess from the data.
    let bread = correction.dot(inverse_hessian);
    let sandwich = |variance: &Array2<f64>| bread.dot(variance).dot(&bread.t());
    Ok(Errors {
        shift: bread.dot(&missed),
        covariance: bread.dot(&correction.t()) + sandwich(&excess),
        covariance_mc: sandwich(&from_mc),
        signal_mc,
        surveys,
    })
}
