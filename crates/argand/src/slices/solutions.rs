//! The minima of one slice. Ambiguous solutions have the same NLL, so they are told apart by their couplings.

use argand_core::{ComplexJet, StreamError};
use argand_fractions::{Uncertainty, fractions_inside};
use argand_minimiser::Minimum;
use argand_samples::Condition;
use ndarray::{Array1, Array2};
use rayon::prelude::*;
use serde::Serialize;

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::fit::{Fit, RIVAL_MARGIN, Starts, likelihoods, minimised_from};
use crate::model::Model;
use crate::sample::options::Options;

const USUAL_STARTS: u64 = 30;
const MOST_SOLUTIONS: usize = 8;
/// Two ends are one solution if no variable differs by more than this share of its error.
const SAME_SOLUTION: f64 = 0.2;

/// A component or a group inside a slice.
#[derive(Clone, Serialize)]
pub(super) struct Wave {
    pub(super) name: String,
    pub(super) group: bool,
    /// Its fit fraction.
    pub(super) value: f64,
    pub(super) error_total: Option<f64>,
    /// The phase of a component's coupling less that of the first constant wave's, in radians.
    pub(super) phase: Option<f64>,
    pub(super) phase_error: Option<f64>,
}

/// One minimum that the data do not exclude.
#[derive(Serialize)]
pub(super) struct Solution {
    pub(super) delta_nll: f64,
    count: usize,
    parameters: indexmap::IndexMap<String, f64>,
    pub(super) fractions: Vec<f64>,
    pub(super) phases: Vec<Option<f64>>,
}

pub(super) struct Solved {
    /// The fit at the lowest minimum.
    pub(super) fit: Fit,
    pub(super) waves: Vec<Wave>,
    pub(super) solutions: Vec<Solution>,
}

/// Returns the phase of one coupling against another, and its error.
fn phase_between(
    coupling: &ComplexJet,
    reference: &ComplexJet,
    covariance: Option<&Array2<f64>>,
) -> (f64, Option<f64>) {
    let error = covariance.map(|covariance| {
        let [own, other] = [coupling, reference].map(|jet| {
            Array1::from_iter(
                jet.gradient(covariance.nrows()).into_iter().map(|slope| (slope / jet.number()).im),
            )
        });
        let slopes = own - other;
        slopes.dot(&covariance.dot(&slopes)).sqrt()
    });
    ((coupling.number() / reference.number()).arg(), error)
}

fn waves(
    model: &Model,
    inside: &Condition,
    reference: &str,
    covariance: Option<&Array2<f64>>,
) -> Result<Vec<Wave>> {
    let uncertainty = covariance.map(|covariance| Uncertainty::new(model.coordinates(), covariance));
    let fractions = fractions_inside(
        model.source(),
        &model.point(),
        &|events| inside.holds(events),
        uncertainty.as_ref(),
    );
    let fractions = fractions
        .map_err(|error| model.error(error))?
        .ok_or_else(|| model.error("this slice is too thin to integrate over"))?;
    let basis = model.source().basis();
    let couplings = model.source().couplings(&model.coordinates().slopes(&model.coordinates().start()));
    let coupling_of =
        |component: usize| Some(&couplings[*basis.components.get(component)?.amplitudes.first()?]);
    let reference = basis.components.iter().position(|component| component.label.name == reference);
    let wave = |(index, (reported, fraction)): (
        usize,
        (&argand_core::Component, argand_fractions::FractionInside),
    )| {
        let phase = coupling_of(index)
            .zip(reference.and_then(coupling_of))
            .map(|(own, first)| phase_between(own, first, covariance));
        Wave {
            name: reported.label.name.clone(),
            group: index >= basis.components.len(),
            value: fraction.value,
            error_total: fraction.error,
            phase: phase.map(|(phase, _)| phase),
            phase_error: phase.and_then(|(_, error)| error),
        }
    };
    Ok(basis.reported().zip(fractions).enumerate().map(wave).collect())
}

fn is_same_solution(known: &Minimum, end: &Minimum) -> bool {
    let error = |variable: usize| {
        known.inverse_hessian.as_ref().map_or(0.0, |covariance| covariance[[variable, variable]].sqrt())
    };
    let agrees = |variable: usize| {
        known.flat.contains(&variable)
            || (known.x[variable] - end.x[variable]).abs() <= SAME_SOLUTION * error(variable) + 1e-6
    };
    (known.value - end.value).abs() < 0.01 && (0..known.x.len()).all(agrees)
}

impl Analysis {
    /// Fits from many starts, and keeps each distinct solution. Phases are taken against the component `reference`.
    pub(super) fn solved(&self, inside: &Condition, reference: &str, options: &Options) -> Result<Solved> {
        self.prepare_backgrounds(options)?;
        let joint = self.joint()?;
        let staged = self.staged(&joint, options)?;
        let terms = likelihoods(self, &joint, &staged)?;
        let end_of = |index: u64| {
            let start =
                Starts::new(&joint.coordinates, &terms, &joint.coordinates.start(), options.seed).get(index);
            minimised_from(&start, &joint, &terms, options)
        };
        let ends = (0..options.fixed_starts().unwrap_or(USUAL_STARTS))
            .into_par_iter()
            .map(end_of)
            .collect::<Result<Vec<_>, StreamError>>();
        let mut ends = ends.map_err(Error::from_stream)?;
        ends.retain(|end| end.converged);
        ends.sort_by(|first, second| first.value.total_cmp(&second.value));
        let lowest = ends
            .first()
            .ok_or_else(|| self.error("no start found a minimum; widen the slice, or fit fewer waves"))?;

        let mut distinct: Vec<(&Minimum, usize)> = Vec::new();
        for end in ends.iter().filter(|end| end.value < lowest.value + RIVAL_MARGIN) {
            match distinct.iter_mut().find(|(known, _)| is_same_solution(known, end)) {
                Some((_, count)) => *count += 1,
                None => distinct.push((end, 1)),
            }
        }
        let solution = |&(minimum, count): &(&Minimum, usize)| {
            let values = joint.values_at(&minimum.x);
            let there = waves(&self.with_values(values.clone())?.channels[0].model, inside, reference, None)?;
            Ok(Solution {
                delta_nll: minimum.value - lowest.value,
                count,
                parameters: values.into_iter().collect(),
                fractions: there.iter().map(|wave| wave.value).collect(),
                phases: there.iter().map(|wave| wave.phase).collect(),
            })
        };
        let solutions = distinct.iter().take(MOST_SOLUTIONS).map(solution).collect::<Result<_>>()?;
        let fit = self.with_values(joint.values_at(&lowest.x))?.fit_without_regions(&Options {
            starts: 1,
            draws: 0,
            ..options.clone()
        })?;
        Ok(Solved {
            waves: waves(fit.model(), inside, reference, fit.total_covariance(0).as_ref())?,
            fit,
            solutions,
        })
    }
}
