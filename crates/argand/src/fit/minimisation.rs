//! From the likelihoods to their lowest minimum.

use std::path::Path;

use argand_core::StreamError;
use argand_likelihood::{EventLikelihood, share_response};
use argand_minimiser::{Minimum, follow_starts};
use ndarray::Array1;
use serde_json::json;

use super::descent::{Descent, EndOfStart, ZeroDensityEvent, past_cusps, schedule};
use super::exploration::explore;
use super::likelihoods::likelihoods;
use super::minima::RIVAL_MARGIN;
use super::preparation::PreparedFit;
use super::scouts::Explored;
use super::stages::FitScope;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::run::shards::{Division, Shard, Shards, Written};
use crate::sample::options::Options;

/// Shards cannot wait for each other to learn how many starts are enough, so unless told otherwise they make these.
const SHARDED_STARTS: u64 = 100;
/// The most fits that are made to bring the shares in a correction to their fitted values.
const MAX_SETTLINGS: usize = 12;
/// The shares have settled when the fit moves no variable by more than this many of its errors.
const SETTLED: f64 = 1e-3;
/// The most times that a fit is repeated because its peak has moved away from the one that a resolution's masses were
/// spaced for.
const MAX_RESPACINGS: usize = 2;

/// The ends of a fit's starts, and which is best.
pub(crate) struct Minimised {
    /// These are the ends of the starts that were followed to the end.
    pub(super) all: Vec<Minimum>,
    pub(super) starts: u64,
    pub(crate) best: Minimum,
    /// The best start ran into this pole of the likelihood, if into any.
    pub(super) pole: Option<ZeroDensityEvent>,
}

/// The position of the end to report. One in the unbounded region is lower than any minimum and means nothing, so it
/// is passed over, unless it fits so much better even without its pole that every minimum must be a false one.
fn best_position(ends: &[EndOfStart]) -> Option<usize> {
    let sound = Minimum::best(ends.iter().filter(|end| !end.is_unbounded()).map(|end| &end.minimum));
    let sound = sound.filter(|best| best.value.is_finite());
    let ceiling = sound.map_or(f64::INFINITY, |best| best.value - RIVAL_MARGIN);
    let is_lower = |end: &EndOfStart| end.is_unbounded() && end.regular_value() < ceiling;
    let with_pole = ends.iter().position(|end| is_lower(end) && end.pole.is_some());
    with_pole
        .or_else(|| ends.iter().position(is_lower))
        .or_else(|| ends.iter().position(|end| sound.is_some_and(|best| std::ptr::eq(&end.minimum, best))))
}

impl Minimised {
    fn of(Explored { ends, starts }: Explored) -> Option<Self> {
        let EndOfStart { minimum, pole, .. } = ends[best_position(&ends)?].clone();
        Some(Self {
            all: ends.into_iter().map(|end| end.minimum).collect(),
            starts: starts as u64,
            best: minimum,
            pole,
        })
    }

    /// Finds the best minimum again from `start`, in likelihoods that differ a little. The other minima keep their
    /// distances from it.
    fn refined(
        mut self,
        start: &[f64],
        joint: &FitParameters,
        likelihoods: &[EventLikelihood<'_>],
        options: &Options,
    ) -> Result<Self, StreamError> {
        let EndOfStart { mut minimum, pole, .. } = Descent::new(joint, likelihoods, options).from(start)?;
        for other in &mut self.all {
            other.value = minimum.value + (other.value - self.best.value);
        }
        minimum.steps += self.best.steps;
        Ok(Self { best: minimum, pole, ..self })
    }

    /// Fits again until the shares in any correction for a learned background are the fitted ones, and leaves the
    /// likelihoods with them.
    pub(crate) fn settled(
        mut self,
        joint: &FitParameters,
        likelihoods: &mut [EventLikelihood<'_>],
        options: &Options,
    ) -> Result<Self, StreamError> {
        let coordinates = &joint.coordinates;
        if !likelihoods.iter().any(|term| term.has_moving_correction(&coordinates.slopes(&self.best.x))) {
            return Ok(self);
        }
        let mut assumed = self.best.x.clone();
        for _ in 0..MAX_SETTLINGS {
            let shares = coordinates.values(&assumed);
            likelihoods.iter_mut().for_each(|term| *term = term.with_shares_at(&shares));
            self = self.refined(&assumed, joint, likelihoods, options)?;
            let Some(inverse_hessian) = self.best.inverse_hessian.as_ref().filter(|_| self.best.converged)
            else {
                return Ok(self);
            };
            let gap: Array1<f64> =
                self.best.x.iter().zip(&assumed).map(|(fitted, assumed)| fitted - assumed).collect();
            if gap
                .iter()
                .zip(inverse_hessian.diag())
                .all(|(gap, variance)| gap.abs() <= SETTLED * variance.sqrt())
            {
                return Ok(self);
            }
            let response = share_response(likelihoods, coordinates, &self.best.x, inverse_hessian)?;
            let step = response.map_or(gap.clone(), |response| response.dot(&gap));
            for ((x, step), [low, high]) in assumed.iter_mut().zip(step).zip(coordinates.bounds()) {
                *x = (*x + step).clamp(low, high);
            }
        }
        self.best.converged = false;
        Ok(self)
    }
}

/// Follows the starts that the options ask for, or explores until there are enough. Returns `None` if the likelihood
/// exists at no start.
pub(crate) fn minimised(
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Option<Minimised>, StreamError> {
    options.progress.begin("minimising", options.fixed_starts().filter(|starts| *starts > 1).unwrap_or(0));
    let Some(starts) = options.fixed_starts() else {
        return Ok(Minimised::of(explore(joint, likelihoods, options)?));
    };
    let descent = Descent::new(joint, likelihoods, options);
    let ends = follow_starts(&Vec::from_iter(0..starts), schedule(options), |index| descent.end(*index))?;
    Ok(Minimised::of(Explored { ends, starts: starts as usize }))
}

/// The minimum that one start leads to.
pub(crate) fn minimised_from(
    start: &[f64],
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Minimum, StreamError> {
    Ok(Descent::new(joint, likelihoods, options).from(start)?.minimum)
}

/// Picks the best of the `ends` that shards found. That start is made again, for its errors.
fn merged(
    mut ends: Vec<EndOfStart>,
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Option<Minimised>, StreamError> {
    let Some(best) = best_position(&ends) else { return Ok(None) };
    options.progress.begin("minimising", 0);
    ends[best] = Descent::new(joint, likelihoods, options).end(best as u64)?;
    Ok(Minimised::of(Explored { starts: ends.len(), ends }))
}

impl FitParameters {
    /// The free parameters at `x`, by name and not blinded.
    pub(crate) fn values_at(&self, x: &[f64]) -> Vec<(String, f64)> {
        self.free_names().into_iter().map(str::to_owned).zip(self.coordinates.reported(x).values).collect()
    }
}

impl Analysis {
    /// Finds the lowest minimum, unless shards have found the ends of the starts. The likelihoods come back too,
    /// because a resolution's masses and a learned background's shares are brought to the fitted values.
    pub(super) fn minimise(
        &self,
        mut prepared: PreparedFit,
        ends_of_shards: Option<Vec<EndOfStart>>,
        scope: FitScope<'_>,
        options: &Options,
    ) -> Result<(PreparedFit, Minimised)> {
        let found = match ends_of_shards {
            Some(ends) => merged(ends, &prepared.joint, prepared.likelihoods(), options),
            None => minimised(&prepared.joint, prepared.likelihoods(), options),
        };
        let mut found = found.map_err(Error::from_stream)?.ok_or_else(|| {
            self.error("the likelihood does not exist at the starting values; check the couplings, and that the MC covers the data")
        })?;
        for _ in 0..MAX_RESPACINGS {
            let x = found.best.x.clone();
            let point = prepared.joint.coordinates.values(&x);
            if !found.best.converged || !self.needs_respacing(prepared.data_sets(), &point) {
                break;
            }
            prepared = self.respace(prepared, &point, scope, options)?;
            found = found
                .refined(&x, &prepared.joint, prepared.likelihoods(), options)
                .map_err(Error::from_stream)?;
        }
        let joint = &prepared.joint;
        let settled =
            prepared.cached.with_dependent_mut(|_, likelihoods| found.settled(joint, likelihoods, options));
        let mut found = settled.map_err(Error::from_stream)?;
        let smoothed = past_cusps(&found.best, &prepared.joint, prepared.likelihoods(), options);
        found.best = smoothed.map_err(Error::from_stream)?.unwrap_or(found.best);
        Ok((prepared, found))
    }

    /// Returns the shards of the analysis's fit, and the number of starts that they share.
    fn shards(&self, options: &Options) -> Result<(Shards, u64)> {
        let starts = options.fixed_starts().unwrap_or(SHARDED_STARTS);
        let settings = json!([self.fingerprint()?, options.seed, starts]);
        Ok((Shards::new(self.out().unwrap_or(Path::new("")), "fit", &settings), starts))
    }

    /// Makes one shard's part of the starts. The inverse Hessians are left out, since only the best one's is needed.
    pub(crate) fn fit_shard(&self, shard: Shard, options: &Options) -> Result<Written> {
        options.check(1)?;
        self.require_distinct_samples()?;
        self.prepare_backgrounds(options)?;
        let joint = self.joint()?;
        let staged = self.staged(&joint, options)?;
        let likelihoods = likelihoods(self, &joint, &staged)?;
        let descent = Descent::new(&joint, &likelihoods, options);
        let (shards, starts) = self.shards(options)?;
        options.progress.begin("minimising", shard.part_of(starts as usize).count() as u64);
        shards.write(shard, starts as usize, |index| {
            let mut end = descent.end(index as u64).map_err(Error::from_stream)?;
            end.minimum.inverse_hessian = None;
            Ok(end)
        })
    }

    /// The ends that the shards found, if they are to be merged.
    pub(super) fn merged_ends(&self, options: &Options) -> Result<Option<Vec<EndOfStart>>> {
        let merge = || {
            let (shards, starts) = self.shards(options)?;
            shards.merge(starts as usize)
        };
        (options.division == Division::Merge).then(merge).transpose()
    }
}
