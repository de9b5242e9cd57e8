//! A minimum as values and errors of the user's parameters.

use argand_core::{Evaluation, StreamError};
use argand_likelihood::{Errors, EventLikelihood, SharedSample, SignalMc, Survey, errors};
use ndarray::{Array1, Array2};

use super::diagnosis::{Diagnosis, diagnose};
use super::minimisation::Minimised;
use crate::analysis::{Analysis, Joint};
use crate::result::{FittedParameter, Status};

pub(super) struct Estimate {
    /// The variables, with any correction for resolution.
    pub(super) x: Vec<f64>,
    pub(super) status: Status,
    pub(super) warnings: Vec<String>,
    pub(super) parameters: Vec<FittedParameter>,
    pub(super) tied: Vec<FittedParameter>,
    /// Of the free parameters: from the data, and from the finite MC.
    pub(super) covariances: [Array2<f64>; 2],
    /// For each data set.
    pub(super) signal_mc: Vec<Option<SignalMc>>,
    /// Likewise, unless the fit has no errors.
    pub(super) surveys: Vec<Survey>,
}

fn shared_samples(analysis: &Analysis) -> Vec<SharedSample> {
    let sets = analysis.datasets.iter().enumerate().filter(|(_, set)| set.subtracts());
    let uses: Vec<_> = sets
        .flat_map(|(index, set)| {
            set.backgrounds.iter().enumerate().filter_map(move |(position, own)| {
                Some((index, position, set.channel, own.density.sample()?))
            })
        })
        .collect();
    let pairs = uses
        .iter()
        .enumerate()
        .flat_map(|(count, second)| uses[..count].iter().map(move |first| (first, second)));
    pairs
        .filter(|(a, b)| a.2 == b.2 && a.3.is_same(b.3))
        .map(|(a, b)| SharedSample { sets: [a.0, b.0], positions: [a.1, b.1] })
        .collect()
}

impl Estimate {
    pub(super) fn new(
        analysis: &Analysis,
        joint: &Joint,
        likelihoods: &[EventLikelihood<'_>],
        minimised: &Minimised,
    ) -> Result<Self, StreamError> {
        let (coordinates, best, size) = (&joint.coordinates, &minimised.best, minimised.best.x.len());
        let sets: Vec<_> = likelihoods
            .iter()
            .zip(&analysis.datasets)
            .map(|(likelihood, set)| (likelihood, set.generator()))
            .collect();
        let Errors { shift, covariance, covariance_mc, signal_mc, surveys } =
            match best.inverse_hessian.as_ref().filter(|_| minimised.pole.is_none()) {
                Some(inverse) => errors(&sets, &shared_samples(analysis), coordinates, &best.x, inverse)?,
                None => Errors {
                    shift: Array1::zeros(size),
                    covariance: Array2::zeros((size, size)),
                    covariance_mc: Array2::zeros((size, size)),
                    signal_mc: vec![None; sets.len()],
                    surveys: Vec::new(),
                },
            };
        let corrected = |((x, shift), [low, high]): ((&f64, &f64), [f64; 2])| {
            if best.converged && shift.is_finite() { (x + shift).clamp(low, high) } else { *x }
        };
        let x: Vec<f64> = best.x.iter().zip(&shift).zip(coordinates.bounds()).map(corrected).collect();
        let (reported, raw, point) =
            (coordinates.reported(&x), coordinates.reported(&best.x), coordinates.jets(&x));
        let Diagnosis { status, mut warnings, has_error } =
            diagnose(analysis, joint, minimised, &reported.jacobian);

        // A normalisation that is off by δ moves the objective by δ for each event.
        let slips = likelihoods
            .iter()
            .zip(&surveys)
            .map(|(own, survey)| ((survey.normalisation - 1.0).abs(), own.totals().effective_events()));
        let slip = slips
            .filter(|(slip, events)| *slip > 1e-8 && slip * events > 0.01)
            .map(|(slip, _)| slip)
            .reduce(f64::max);
        if let Some(slip) = slip {
            warnings.push(format!(
                "the normalisation from the MC's moments differs from the direct sum by {slip:.1e} of itself; \
                 fit again, starting from the fitted `model.json`"
            ));
        }
        let rotated =
            [&covariance, &covariance_mc].map(|own| reported.jacobian.dot(own).dot(&reported.jacobian.t()));
        let is_valid = |i: usize| {
            has_error[i]
                && rotated[0][[i, i]].is_normal()
                && rotated[0][[i, i]] > 0.0
                && rotated[1][[i, i]].is_finite()
        };
        let covariances = rotated.each_ref().map(|own| {
            Array2::from_shape_fn(own.dim(), |(i, j)| {
                if is_valid(i) && is_valid(j) { own[[i.min(j), i.max(j)]] } else { 0.0 }
            })
        });
        let parameter = |(index, id): (usize, &argand_core::ParameterId)| {
            let (own, gap) = (&coordinates.parameters()[*id], reported.values[index] - raw.values[index]);
            let [error, error_mc] = covariances
                .each_ref()
                .map(|own| is_valid(index).then(|| own[[index, index]].max(0.0).sqrt()));
            let correction = (x != best.x).then(|| if own.periodic { super::wrapped(gap) } else { gap });
            FittedParameter {
                name: own.name.clone(),
                value: reported.values[index] + own.offset,
                error,
                error_mc,
                correction,
                blinded: own.offset != 0.0,
            }
        };
        // A share that is the remainder of fixed ones is no news.
        let is_news = |id: &&argand_core::ParameterId| {
            point[**id].varies() || joint.views.iter().any(|view| view.reals.contains(id))
        };
        let shown = coordinates.shown(&point);
        let tied = |id: &argand_core::ParameterId| {
            let (value, gradient) = (shown[id.0], Evaluation::from_jet(&point[*id], size).gradient);
            let [error, error_mc] = [&covariance, &covariance_mc].map(|own| {
                status.has_covariance().then(|| gradient.dot(&own.dot(&gradient)).max(0.0).sqrt())
            });
            FittedParameter {
                name: coordinates.parameters()[*id].name.clone(),
                value,
                error,
                error_mc,
                correction: None,
                blinded: value != point[*id].number(),
            }
        };
        Ok(Self {
            parameters: coordinates.free().iter().enumerate().map(parameter).collect(),
            tied: coordinates.tied().iter().filter(is_news).map(tied).collect(),
            x,
            status,
            warnings,
            covariances,
            signal_mc,
            surveys,
        })
    }
}
