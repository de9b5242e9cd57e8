//! From the likelihoods to their minimum.

use argand_core::{Evaluation, Objective, Order, StreamError, Total};
use argand_likelihood::{EventLikelihood, SampleRole};
use argand_minimiser::{Minimum, approach, minimise};
use rayon::prelude::*;

use super::starts;
use crate::analysis::{Analysis, Joint};
use crate::error::{Error, Result};
use crate::options::Options;

/// An event of negative weight at which a fit has driven the density to zero.
#[derive(Clone, Copy)]
pub(super) struct Pole {
    pub(super) dataset: usize,
    pub(super) sample: SampleRole,
    pub(super) row: u64,
}

/// The end of every start, and which is best.
pub(crate) struct Minimised {
    pub(super) all: Vec<Minimum>,
    pub(crate) best: Minimum,
    /// If that is what the best start ran into.
    pub(super) pole: Option<Pole>,
}

fn pole(
    joint: &Joint,
    likelihoods: &[EventLikelihood<'_>],
    end: &Minimum,
) -> Result<Option<Pole>, StreamError> {
    for (dataset, likelihood) in likelihoods.iter().enumerate().filter(|_| !end.converged) {
        if let Some((sample, row)) = likelihood.pole(&joint.coordinates.values(&end.x))? {
            return Ok(Some(Pole { dataset, sample, row }));
        }
    }
    Ok(None)
}

/// The sum of the likelihoods and the constraints, with its derivatives.
pub(crate) fn objective(
    joint: &Joint,
    terms: &[&EventLikelihood<'_>],
    x: &[f64],
) -> Result<Evaluation, StreamError> {
    objective_to(Order::Hessian, joint, terms, x)
}

/// The same, with only so many derivatives.
pub(crate) fn objective_to(
    order: Order,
    joint: &Joint,
    terms: &[&EventLikelihood<'_>],
    x: &[f64],
) -> Result<Evaluation, StreamError> {
    let (coordinates, parameters) = (&joint.coordinates, joint.coordinates.parameters());
    let point = match order {
        Order::Value => coordinates.values(x),
        Order::Gradient => coordinates.slopes(x),
        Order::Hessian => coordinates.jets(x),
    };
    // The minimiser bounds only its own variables, so a tied width could otherwise go negative.
    if !joint
        .coordinates
        .tied()
        .iter()
        .all(|id| (parameters[*id].min..=parameters[*id].max).contains(&point[*id].number()))
    {
        return Ok(Evaluation::from_jet(&f64::NAN.into(), x.len()));
    }
    Total(
        terms
            .iter()
            .map(|term| *term as &dyn Objective)
            .chain([&joint.constraints as &dyn Objective])
            .collect(),
    )
    .evaluate(&point, order)
}

impl Joint {
    /// The free parameters at `x`, by name and not blinded.
    pub(super) fn values_at(&self, x: &[f64]) -> Vec<(String, f64)> {
        self.free_names().into_iter().map(str::to_owned).zip(self.coordinates.reported(x).values).collect()
    }
}

/// The objective at a minimum, and the free parameters there.
type Lowest = (f64, Vec<(String, f64)>);

impl Analysis {
    /// A fit without errors or fractions; `None` if no start converges. The backgrounds must have been prepared.
    pub(crate) fn lowest(&self, options: &Options) -> Result<Option<Lowest>> {
        let joint = self.joint()?;
        let staged = self.staged(&joint, options)?;
        let found = minimised(&joint, &super::likelihoods(self, &joint, &staged)?, options)
            .map_err(Error::from_stream)?;
        Ok(found
            .map(|own| own.best)
            .filter(|best| best.converged)
            .map(|best| (best.value, joint.values_at(&best.x))))
    }
}

/// `None` if the likelihood exists at no start.
pub(crate) fn minimised(
    joint: &Joint,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Option<Minimised>, StreamError> {
    let coordinates = &joint.coordinates;
    let evaluate = |terms: &[&EventLikelihood<'_>], x: &[f64]| {
        options.progress.advance(0);
        objective(joint, terms, x)
    };
    let approximations: Vec<_> = likelihoods.iter().map(|own| own.approximation(&joint.start())).collect();
    let exact: Vec<_> = likelihoods.iter().collect();
    let rough: Vec<_> = approximations
        .iter()
        .zip(likelihoods)
        .map(|(rough, exact)| rough.as_ref().unwrap_or(exact))
        .collect();

    options.progress.begin("minimising", if options.starts > 1 { options.starts } else { 0 });
    let run = |index: u64| {
        let (mut start, mut steps) = (starts::start(coordinates, likelihoods, options.seed, index), 0);
        // The long way is gone cheaply. The result always comes from the whole MC.
        if approximations.iter().any(Option::is_some)
            && let Some(near) = approach(&|x| evaluate(&rough, x), &start, &coordinates.bounds())?
        {
            (start, steps) = (near.x, near.steps);
        }
        let end = minimise(&|x| evaluate(&exact, x), &start, &coordinates.bounds())?;
        options.progress.advance(1);
        Ok((pole(joint, likelihoods, &end)?, Minimum { steps: steps + end.steps, ..end }))
    };
    let (poles, all): (Vec<Option<Pole>>, Vec<Minimum>) = (0..options.starts)
        .into_par_iter()
        .map(run)
        .collect::<Result<Vec<_>, StreamError>>()?
        .into_iter()
        .unzip();
    // A start that fell into a pole is lower than any minimum, and means nothing.
    let sound: Vec<Minimum> =
        all.iter().zip(&poles).filter(|(_, pole)| pole.is_none()).map(|(end, _)| end.clone()).collect();
    let (best, pole) = match Minimum::best(&sound).filter(|best| best.value.is_finite()) {
        Some(best) => (Some(best.clone()), None),
        None => all
            .iter()
            .zip(poles)
            .find(|(_, pole)| pole.is_some())
            .map(|(end, pole)| (Some(end.clone()), pole))
            .unwrap_or_default(),
    };
    Ok(best.map(|best| Minimised { all, best, pole }))
}
