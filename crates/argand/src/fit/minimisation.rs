//! From samples to the likelihood's minimum and its covariance.

use argand_core::{Constraints, Evaluation, EventStream, Objective, Order, Total};
use argand_likelihood::{EventLikelihood, LikelihoodError, MC_CACHE_BYTES, Normalisation, SampleRole};
use argand_minimiser::{Minimum, approach, minimise};
use ndarray::Array2;
use rayon::prelude::*;

use super::starts;
use crate::error::{Error, Result};
use crate::model::Model;
use crate::options::Options;
use crate::sample::Sample;

/// `streams` are the data and the MC of `samples`, ready to be read.
pub(super) fn likelihood<'a>(
    model: &'a Model,
    samples: [&Sample; 2],
    streams: [&'a dyn EventStream; 2],
) -> Result<EventLikelihood<'a>> {
    let start = model.point();
    let blame = |error: LikelihoodError| match error {
        LikelihoodError::Read(error) => Error::from_stream(error),
        other => samples[usize::from(other.sample() == Some(SampleRole::Mc))].error(other),
    };
    let normalisation =
        Normalisation::new(model.source(), streams[1], &start, MC_CACHE_BYTES).map_err(blame)?;
    EventLikelihood::new(model.source(), streams[0], normalisation, &start).map_err(blame)
}

/// The end of every start, and which is best.
pub(super) struct Minimised {
    pub(super) all: Vec<Minimum>,
    pub(super) best: Minimum,
    /// Of the minimiser's variables; zero where there is none.
    pub(super) covariance: Array2<f64>,
}

pub(super) fn minimised(
    model: &Model,
    likelihood: &EventLikelihood<'_>,
    options: &Options,
) -> Result<Minimised> {
    let (coordinates, parameters) = (model.coordinates(), model.coordinates().parameters());
    let constraints = Constraints::of(parameters);
    let objective = Total(vec![likelihood, &constraints]);
    let evaluate = |objective: &dyn Objective, x: &[f64]| {
        options.progress.advance(0);
        let point = coordinates.jets(x);
        // The minimiser bounds only its own variables, so a tied width could otherwise go negative.
        let is_physical = coordinates
            .tied()
            .iter()
            .all(|id| (parameters[*id].min..=parameters[*id].max).contains(&point[*id].number()));
        if is_physical {
            objective.evaluate(&point, Order::Hessian)
        } else {
            Ok(Evaluation::from_jet(&f64::NAN.into(), x.len()))
        }
    };

    let approximation = likelihood.approximation(&model.point());
    options.progress.begin("minimising", if options.starts > 1 { options.starts } else { 0 });
    let run = |index: u64| {
        let mut start = starts::start(model, likelihood.normalisation().starting_gram(), options.seed, index);
        let mut steps = 0;
        if let Some(approximation) = &approximation {
            // The long way is gone cheaply. The result always comes from the whole MC.
            let rough = |x: &[f64]| evaluate(&Total(vec![approximation, &constraints]), x);
            if let Some(near) = approach(&rough, &start, &coordinates.bounds())? {
                (start, steps) = (near.x, near.steps);
            }
        }
        let minimum = minimise(&|x| evaluate(&objective, x), &start, &coordinates.bounds())?;
        options.progress.advance(1);
        Ok(Minimum { steps: steps + minimum.steps, ..minimum })
    };
    let all: Vec<Minimum> =
        (0..options.starts).into_par_iter().map(run).collect::<Result<_, _>>().map_err(Error::from_stream)?;
    let best = Minimum::best(&all).filter(|best| best.value.is_finite()).cloned();
    let best = best.ok_or_else(|| model.error("the likelihood does not exist at the starting values; check the couplings, and that the MC covers the data"))?;

    let size = best.x.len();
    let mut covariance = best.inverse_hessian.clone().unwrap_or_else(|| Array2::zeros((size, size)));
    if let Some(excess) = objective.excess_variance(&coordinates.jets(&best.x)).map_err(Error::from_stream)? {
        // The sandwich H⁻¹(H + excess)H⁻¹.
        covariance += &covariance.dot(&excess).dot(&covariance);
    }
    Ok(Minimised { all, best, covariance })
}
