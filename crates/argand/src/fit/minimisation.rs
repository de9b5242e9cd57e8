//! From the likelihoods to their minimum.

use std::path::Path;

use argand_core::{Evaluation, Objective, Order, StreamError, Total};
use argand_likelihood::{EventLikelihood, SampleRole};
use argand_minimiser::{Minimum, approach, minimise};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::starts;
use crate::analysis::{Analysis, Joint};
use crate::error::{Error, Result};
use crate::options::Options;
use crate::shards::{Division, Shard, Shards, Written};

/// An event of negative weight at which a fit has driven the density to zero.
#[derive(Clone, Copy, Serialize, Deserialize)]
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

/// Goes downhill from the numbered starts.
struct Descent<'a, 'b> {
    joint: &'a Joint,
    likelihoods: &'a [EventLikelihood<'b>],
    approximations: Vec<Option<EventLikelihood<'b>>>,
    without_moments: Vec<Option<EventLikelihood<'b>>>,
    options: &'a Options,
}

/// Where a start ended, and the pole that it ran into.
type End = (Minimum, Option<Pole>);

impl<'a, 'b> Descent<'a, 'b> {
    fn new(
        joint: &'a Joint,
        likelihoods: &'a [EventLikelihood<'b>],
        options: &'a Options,
    ) -> Result<Self, StreamError> {
        let approximations =
            likelihoods.iter().map(|own| own.approximation(&joint.start())).collect::<Result<_, _>>()?;
        options.progress.begin("minimising", if options.starts > 1 { options.starts } else { 0 });
        Ok(Self {
            joint,
            likelihoods,
            approximations,
            without_moments: likelihoods.iter().map(EventLikelihood::without_moments).collect(),
            options,
        })
    }

    /// The objective, with any `others` in place of their data sets' own likelihoods.
    fn evaluate(&self, others: &[Option<EventLikelihood<'b>>], x: &[f64]) -> Result<Evaluation, StreamError> {
        self.options.progress.advance(0);
        let term =
            |(index, own)| others.get(index).and_then(|other: &Option<_>| other.as_ref()).unwrap_or(own);
        objective(self.joint, &Vec::from_iter(self.likelihoods.iter().enumerate().map(term)), x)
    }

    fn end(&self, index: u64) -> Result<End, StreamError> {
        let (coordinates, bounds) = (&self.joint.coordinates, self.joint.coordinates.bounds());
        let (mut start, mut steps) =
            (starts::start(coordinates, self.likelihoods, self.options.seed, index), 0);
        // The long way is gone cheaply. The result always comes from the whole MC.
        if self.approximations.iter().any(Option::is_some)
            && let Some(near) = approach(&|x| self.evaluate(&self.approximations, x), &start, &bounds)?
        {
            (start, steps) = (near.x, near.steps);
        }
        let mut end = minimise(&|x| self.evaluate(&[], x), &start, &bounds)?;
        // Where moments give way to the direct sum the objective has a tiny step, at which a descent can stall.
        if !end.converged && self.without_moments.iter().any(Option::is_some) {
            steps += end.steps;
            end = minimise(&|x| self.evaluate(&self.without_moments, x), &end.x, &bounds)?;
        }
        self.options.progress.advance(1);
        let pole = pole(self.joint, self.likelihoods, &end)?;
        Ok((Minimum { steps: steps + end.steps, ..end }, pole))
    }
}

/// `None` if the likelihood exists at no start.
pub(crate) fn minimised(
    joint: &Joint,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Option<Minimised>, StreamError> {
    let descent = Descent::new(joint, likelihoods, options)?;
    // The processes of a team must ask for their sums in one order.
    let ends: Result<_, StreamError> = match options.team {
        Some(_) => (0..options.starts).map(|index| descent.end(index)).collect(),
        None => (0..options.starts).into_par_iter().panic_fuse().map(|index| descent.end(index)).collect(),
    };
    Ok(Minimised::of(ends?).map(|(_, minimised)| minimised))
}

impl Minimised {
    /// With the number of the best start.
    fn of(ends: Vec<End>) -> Option<(u64, Self)> {
        // A start that fell into a pole is lower than any minimum, and means nothing.
        let sound = Minimum::best(ends.iter().filter(|(_, pole)| pole.is_none()).map(|(end, _)| end));
        let index = match sound.filter(|best| best.value.is_finite()) {
            Some(best) => ends.iter().position(|(end, _)| std::ptr::eq(end, best)),
            None => ends.iter().position(|(_, pole)| pole.is_some()),
        }?;
        let (best, pole) = ends[index].clone();
        Some((index as u64, Self { all: ends.into_iter().map(|(end, _)| end).collect(), best, pole }))
    }
}

impl Analysis {
    fn shards(&self, options: &Options) -> Shards {
        let settings = json!([self.content_fingerprint(), options.seed, options.starts]);
        Shards::new(self.out().unwrap_or(Path::new("")), "fit", &settings)
    }

    /// Makes one shard's part of the starts. The inverse Hessians are left out, since only the best one's is needed.
    pub(crate) fn fit_shard(&self, shard: Shard, options: &Options) -> Result<Written> {
        options.check(1)?;
        self.prepare_backgrounds(options)?;
        let joint = self.joint()?;
        let staged = self.staged(&joint, options)?;
        let likelihoods = super::likelihoods(self, &joint, &staged)?;
        let descent = Descent::new(&joint, &likelihoods, options).map_err(Error::from_stream)?;
        self.shards(options).write(shard, options.starts as usize, |index| {
            let (end, pole) = descent.end(index as u64).map_err(Error::from_stream)?;
            Ok((Minimum { inverse_hessian: None, ..end }, pole))
        })
    }

    /// The ends that the shards found, if they are to be merged.
    pub(super) fn merged_ends(&self, options: &Options) -> Result<Option<Vec<End>>> {
        (options.division == Division::Merge)
            .then(|| self.shards(options).merge(options.starts as usize))
            .transpose()
    }
}

/// As [`minimised`], from the `ends` that shards found. The best start is made again, for its errors.
pub(super) fn merged(
    ends: Vec<End>,
    joint: &Joint,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Option<Minimised>, StreamError> {
    let Some((index, minimised)) = Minimised::of(ends) else { return Ok(None) };
    let (best, pole) = Descent::new(joint, likelihoods, options)?.end(index)?;
    Ok(Some(Minimised { best, pole, ..minimised }))
}
