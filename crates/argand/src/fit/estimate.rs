//! A minimum as values and errors of the user's parameters.

use argand_core::{Evaluation, ParameterId};
use argand_likelihood::{EventLikelihood, FitCovariances};
use argand_minimiser::Minimum;
use ndarray::Array2;

use super::calibration::Calibration;
use super::covariances::Covariances;
use super::diagnosis::{Diagnosis, diagnose};
use super::minimisation::Minimised;
use super::peaks::observed_widths;
use crate::analysis::{Analysis, FitParameters};
use crate::fit::result::{FittedParameter, Status};

pub(super) struct ParameterEstimates {
    /// The variables, with any correction for resolution.
    pub(super) x: Vec<f64>,
    pub(super) status: Status,
    pub(super) warnings: Vec<String>,
    /// The free parameters have their true values here, as the tied ones do, even if they are blinded.
    pub(super) parameters: Vec<FittedParameter>,
    pub(super) tied: Vec<FittedParameter>,
    /// These are the covariances of the free parameters.
    pub(super) covariances: Covariances,
    /// These errors are in the minimiser's variables. They are zero or empty if the fit has none.
    pub(super) errors: FitCovariances,
    pub(super) calibration: Option<Calibration>,
}

/// A normalisation that is off by δ moves the objective by δ for each event.
fn moments_warning(likelihoods: &[EventLikelihood<'_>], errors: &FitCovariances) -> Option<String> {
    let slips = likelihoods.iter().zip(&errors.surveys).filter_map(|(likelihood, survey)| {
        let slip = (survey.normalisation - 1.0).abs();
        (slip > 1e-8 && slip * likelihood.totals().effective_events() > 0.01).then_some(slip)
    });
    let slip = slips.reduce(f64::max)?;
    Some(format!(
        "the normalisation from the MC's moments differs from the direct sum by {slip:.1e} of itself; \
         fit again, starting from the fitted `model.json`"
    ))
}

/// Makes covariances symmetric to the last bit, with zeros for the parameters that have no valid error.
fn tidied(covariances: &Covariances, has_error: &[bool]) -> Covariances {
    let total = covariances.total();
    let is_valid = |i: usize| {
        let variance = covariances.data[[i, i]];
        has_error[i] && variance.is_normal() && variance > 0.0 && total[[i, i]].is_finite()
    };
    covariances.map(|matrix| {
        let entry = |(i, j): (usize, usize)| {
            if is_valid(i) && is_valid(j) { matrix[[i.min(j), i.max(j)]] } else { 0.0 }
        };
        Array2::from_shape_fn(matrix.dim(), entry)
    })
}

impl FittedParameter {
    /// Adds the errors that `variance` finds in each part of the covariances.
    fn with_errors(self, covariances: &Covariances, variance: impl Fn(&Array2<f64>) -> f64) -> Self {
        let error = |matrix: &Array2<f64>| variance(matrix).max(0.0).sqrt();
        Self {
            error: Some(error(&covariances.data)),
            error_mc: Some(error(&covariances.mc)),
            error_background: covariances.background.as_ref().map(error),
            ..self
        }
        .with_total()
    }
}

/// Moves the minimum by the correction for resolution, as far as the bounds allow.
fn corrected_variables(joint: &FitParameters, best: &Minimum, errors: &FitCovariances) -> Vec<f64> {
    let corrected = |((x, shift), [low, high]): ((&f64, &f64), [f64; 2])| {
        if best.converged && shift.is_finite() { (x + shift).clamp(low, high) } else { *x }
    };
    best.x.iter().zip(&errors.shift).zip(joint.coordinates.bounds()).map(corrected).collect()
}

/// The variables that a fit reports, and the widths among its parameters that have the resolution in them.
struct ReportedPoint<'a> {
    joint: &'a FitParameters,
    x: &'a [f64],
    observed_widths: Vec<ParameterId>,
}

impl ReportedPoint<'_> {
    fn without_errors(&self, id: ParameterId, value: f64) -> FittedParameter {
        FittedParameter {
            observed: self.observed_widths.contains(&id),
            ..FittedParameter::without_errors(&self.joint.coordinates.parameters()[id].name, value)
        }
    }

    /// Describes the free parameters, given their `covariances` and the `minimum` before any correction.
    fn free_parameters(&self, minimum: &[f64], covariances: &Covariances) -> Vec<FittedParameter> {
        let coordinates = &self.joint.coordinates;
        let values = coordinates.reported(self.x).values;
        let uncorrected = coordinates.reported(minimum).values;
        let free = |(index, &id): (usize, &ParameterId)| {
            let gap = values[index] - uncorrected[index];
            let correction = if coordinates.parameters()[id].periodic { super::wrapped(gap) } else { gap };
            let fitted = FittedParameter {
                correction: (self.x != minimum).then_some(correction),
                ..self.without_errors(id, values[index])
            };
            let is_valid = covariances.data[[index, index]] > 0.0;
            if is_valid { fitted.with_errors(covariances, |matrix| matrix[[index, index]]) } else { fitted }
        };
        coordinates.free().iter().enumerate().map(free).collect()
    }

    /// Describes the tied parameters, with errors if the variables have usable `covariances`.
    fn tied_parameters(&self, covariances: Option<&Covariances>) -> Vec<FittedParameter> {
        let coordinates = &self.joint.coordinates;
        let point = coordinates.jets(self.x);
        // A share that is the remainder of fixed ones is not worth reporting.
        let is_reported = |id: &&ParameterId| {
            point[**id].varies() || self.joint.views.iter().any(|view| view.reals.contains(id))
        };
        let tied = |&id: &ParameterId| {
            let fitted = self.without_errors(id, point[id].number());
            let Some(covariances) = covariances else { return fitted };
            let gradient = Evaluation::from_jet(&point[id], self.x.len()).gradient;
            fitted.with_errors(covariances, |matrix| gradient.dot(&matrix.dot(&gradient)))
        };
        coordinates.tied().iter().filter(is_reported).map(tied).collect()
    }
}

impl ParameterEstimates {
    pub(super) fn new(
        analysis: &Analysis,
        joint: &FitParameters,
        likelihoods: &[EventLikelihood<'_>],
        minimised: &Minimised,
        calibration: Option<Calibration>,
    ) -> Self {
        let coordinates = &joint.coordinates;
        let best = &minimised.best;
        let errors = calibration.as_ref().map_or_else(
            || FitCovariances::none(best.x.len(), likelihoods.len()),
            |known| known.errors.clone(),
        );
        let x = corrected_variables(joint, best, &errors);
        let reported = coordinates.reported(&x);
        let Diagnosis { status, mut warnings, has_error } =
            diagnose(analysis, joint, minimised, &reported.jacobian);
        warnings.extend(moments_warning(likelihoods, &errors));

        let of_variables = Covariances::of(&errors);
        let covariances = tidied(&of_variables.transformed(&reported.jacobian), &has_error);
        let observed_widths = observed_widths(analysis, joint, likelihoods, &errors, &x);
        let point = ReportedPoint { joint, x: &x, observed_widths };
        Self {
            parameters: point.free_parameters(&best.x, &covariances),
            tied: point.tied_parameters(status.has_covariance().then_some(&of_variables)),
            x,
            status,
            warnings,
            covariances,
            errors,
            calibration,
        }
    }
}
