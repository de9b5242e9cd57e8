//! Going downhill from one start.

use std::collections::BTreeSet;

use argand_core::{Evaluation, Role, StreamError};
use argand_likelihood::{EventLikelihood, SampleRole};
use argand_minimiser::{Minimum, Schedule, StandIn, across_kinks, approach, minimise, out_of_cusps};
use serde::{Deserialize, Serialize};

use super::objective::{objective, objective_to};
use super::scouts::{are_scouted_exactly, with_scouts};
use crate::analysis::FitParameters;
use crate::sample::options::Options;

/// An event of negative weight at which a fit has driven the density to zero.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ZeroDensityEvent {
    pub(super) dataset: usize,
    pub(super) sample: SampleRole,
    pub(super) row: u64,
}

/// Where a start ended.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct EndOfStart {
    pub(super) minimum: Minimum,
    /// The descent ran into this pole of the likelihood, if into any.
    pub(super) pole: Option<ZeroDensityEvent>,
    /// A descent that did not converge owes this much of its fall to zeros at events of negative weight.
    pub(super) depth_of_poles: f64,
}

impl EndOfStart {
    pub(super) fn new(
        joint: &FitParameters,
        likelihoods: &[EventLikelihood<'_>],
        minimum: Minimum,
    ) -> Result<Self, StreamError> {
        let mut end = Self { minimum, pole: None, depth_of_poles: 0.0 };
        let point = joint.coordinates.values(&end.minimum.x);
        for (dataset, likelihood) in likelihoods.iter().enumerate().filter(|_| !end.minimum.converged) {
            end.pole = end.pole.or(likelihood.pole(&point)?.map(|(sample, row)| ZeroDensityEvent {
                dataset,
                sample,
                row,
            }));
            end.depth_of_poles += likelihood.depth_of_poles(&point)?;
        }
        Ok(end)
    }

    /// Counts the `steps` that led to its start too.
    pub(super) fn after(mut self, steps: u64) -> Self {
        self.minimum.steps += steps;
        self
    }

    /// Whether it has run into the region where negative weights leave the objective without a floor.
    pub(super) fn is_unbounded(&self) -> bool {
        self.pole.is_some() || self.depth_of_poles > 1.0
    }

    /// Returns the objective's value without what it owes to poles.
    pub(super) fn regular_value(&self) -> f64 {
        self.minimum.value + self.depth_of_poles
    }
}

/// Starts are followed side by side, unless the processes of a team must ask for their sums in one order.
pub(super) fn schedule(options: &Options) -> Schedule {
    if options.team.is_some() { Schedule::InTurn } else { Schedule::SideBySide }
}

/// The variables that any amplitude depends on, in rising order.
pub(crate) fn shape_variables(likelihoods: &[EventLikelihood<'_>]) -> Vec<usize> {
    let all = likelihoods.iter().flat_map(|likelihood| &likelihood.source().basis().shape_variables);
    Vec::from_iter(BTreeSet::from_iter(all.copied()))
}

/// Returns a better minimum if a formula's floating threshold has caught this `end` in one event's cusp.
pub(super) fn past_cusps(
    end: &Minimum,
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Option<Minimum>, StreamError> {
    let coordinates = &joint.coordinates;
    if !coordinates.parameters().iter().any(|(_, one)| one.may_kink && !matches!(one.role, Role::Fixed)) {
        return Ok(None);
    }
    let function = interruptible(joint, likelihoods, options);
    out_of_cusps(&function, end, &coordinates.bounds(), &shape_variables(likelihoods))
}

/// Returns the objective as a function that lets the user stop the job at each call.
fn interruptible<'a>(
    joint: &'a FitParameters,
    terms: &'a [EventLikelihood<'_>],
    options: &'a Options,
) -> impl Fn(&[f64]) -> Result<Evaluation, StreamError> + 'a {
    move |x| {
        options.progress.advance(0);
        objective(joint, terms, x)
    }
}

/// The likelihoods with those replaced that have a stand-in, or `None` if none has.
pub(super) fn replaced<'a>(
    likelihoods: &[EventLikelihood<'a>],
    stand_ins: Vec<Option<EventLikelihood<'a>>>,
) -> Option<Vec<EventLikelihood<'a>>> {
    let pick =
        |(stand_in, exact): (Option<_>, &EventLikelihood<'a>)| stand_in.unwrap_or_else(|| exact.clone());
    stand_ins.iter().any(Option::is_some).then(|| stand_ins.into_iter().zip(likelihoods).map(pick).collect())
}

/// The likelihoods of a fit, and the cheaper ones that a start goes most of its way on.
pub(super) struct Descent<'a, 'b> {
    joint: &'a FitParameters,
    likelihoods: &'a [EventLikelihood<'b>],
    with_rough_moments: Option<Vec<EventLikelihood<'b>>>,
    on_thinned_mc: Option<Vec<EventLikelihood<'b>>>,
    options: &'a Options,
}

impl<'a, 'b> Descent<'a, 'b> {
    pub(super) fn new(
        joint: &'a FitParameters,
        likelihoods: &'a [EventLikelihood<'b>],
        options: &'a Options,
    ) -> Self {
        let start = joint.start();
        let with_rough_moments =
            replaced(likelihoods, likelihoods.iter().map(EventLikelihood::with_rough_moments).collect());
        let thinned = likelihoods.iter().map(|term| term.on_thinned_mc(&start)).collect();
        let on_thinned_mc = replaced(with_rough_moments.as_deref().unwrap_or(likelihoods), thinned);
        Self { joint, likelihoods, with_rough_moments, on_thinned_mc, options }
    }

    pub(super) fn likelihoods(&self) -> &[EventLikelihood<'b>] {
        self.likelihoods
    }

    fn function<'c>(
        &'c self,
        terms: &'c [EventLikelihood<'b>],
    ) -> impl Fn(&[f64]) -> Result<Evaluation, StreamError> + 'c {
        interruptible(self.joint, terms, self.options)
    }

    /// Goes downhill with most steps on the `thinned` MC.
    fn by_stand_in(&self, thinned: &[EventLikelihood<'b>], start: &[f64]) -> Result<Minimum, StreamError> {
        let stand_in = StandIn {
            costly: &|x, order| objective_to(order, self.joint, self.likelihoods, x),
            cheap: &self.function(thinned),
            bounds: &self.joint.coordinates.bounds(),
            kinked: &shape_variables(self.likelihoods),
        };
        stand_in.minimise(start)
    }

    /// Goes downhill on likelihoods that are exact.
    fn exactly(&self, terms: &[EventLikelihood<'b>], start: &[f64]) -> Result<EndOfStart, StreamError> {
        let bounds = self.joint.coordinates.bounds();
        let mut minimum = minimise(&self.function(terms), start, &bounds)?;
        // Where moments give way to the direct sum the objective has a tiny step, at which a descent can stall.
        let direct = replaced(terms, terms.iter().map(EventLikelihood::without_moments).collect());
        if let Some(direct) = direct.as_ref().filter(|_| !minimum.converged) {
            let steps = minimum.steps;
            minimum = minimise(&self.function(direct), &minimum.x, &bounds)?;
            minimum.steps += steps;
        }
        let end = EndOfStart::new(self.joint, terms, minimum)?;
        if end.minimum.converged || end.is_unbounded() {
            return Ok(end);
        }
        let function = self.function(direct.as_deref().unwrap_or(terms));
        EndOfStart::new(
            self.joint,
            terms,
            across_kinks(&function, end.minimum, &bounds, &shape_variables(terms))?,
        )
    }

    /// Goes downhill from `start`. Cheaper likelihoods may lead the way, but the result comes from the exact ones.
    pub(super) fn from(&self, start: &[f64]) -> Result<EndOfStart, StreamError> {
        if let Some(thinned) = &self.on_thinned_mc {
            let reached = self.by_stand_in(thinned, start)?;
            if reached.converged {
                return EndOfStart::new(self.joint, self.likelihoods, reached);
            }
            return Ok(self.exactly(self.likelihoods, &reached.x)?.after(reached.steps));
        }
        let bounds = self.joint.coordinates.bounds();
        let near =
            self.with_rough_moments.as_ref().map(|terms| approach(&self.function(terms), start, &bounds));
        let Some(near) = near.transpose()?.flatten() else { return self.exactly(self.likelihoods, start) };
        let point = self.joint.coordinates.values(&near.x);
        let followed =
            self.likelihoods.iter().map(|term| term.with_moments_at(&point)).collect::<Result<_, _>>()?;
        let followed = replaced(self.likelihoods, followed);
        Ok(self.exactly(followed.as_deref().unwrap_or(self.likelihoods), &near.x)?.after(near.steps))
    }

    /// Follows start number `index`. It first goes as a scout, with the shapes held and without the correction for a
    /// learned background, since its couplings may be far from any minimum.
    pub(super) fn end(&self, index: u64) -> Result<EndOfStart, StreamError> {
        let origin = self.joint.coordinates.start();
        let is_costly = self.with_rough_moments.is_some() || self.on_thinned_mc.is_some();
        let end = if index == 0 && !is_costly {
            self.from(&origin)?
        } else {
            let scouted = with_scouts(self.joint, self.likelihoods, &origin, self.options, |scouts| {
                scouts.end_of(index)
            })?;
            if are_scouted_exactly(self.likelihoods) {
                scouted
            } else {
                self.from(&scouted.minimum.x)?.after(scouted.minimum.steps)
            }
        };
        self.options.progress.advance(1);
        Ok(end)
    }
}
