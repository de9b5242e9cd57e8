//! Scouts: descents from random couplings with the shapes held, whose steps need no amplitudes and no MC.
//!
//! On a large sample a scout goes its long way down on a few thousand events. Only the distinct places where scouts
//! end are then followed on all the data. There are several such parts, so that no fluctuation of one hides a minimum.

use argand_core::{Order, StreamError};
use argand_likelihood::{EventLikelihood, FrozenShapes};
use argand_minimiser::{Minimum, SAME_MINIMUM, follow_starts, group_by_value, minimise};

use super::descent::{EndOfStart, replaced, schedule, shape_variables};
use super::objective::{objective, objective_to};
use super::starts::{Starts, varied};
use crate::analysis::FitParameters;
use crate::sample::options::Options;

const FEWEST_STARTS: usize = 20;
/// Further starts are made so many at a time.
const BATCH: usize = 10;
const MOST_STARTS: usize = 200;
/// The lowest minimum must be reached so often.
const TIMES_REACHED: usize = 4;
/// Many minima mean small basins, so there are at least so many starts for each one that was found.
const STARTS_PER_MINIMUM: usize = 8;
/// However many there are, a lowest one that has been reached so often is enough.
const OFTEN: usize = 20;

/// The scouts take turns among so many parts of the data.
const PARTS: usize = 4;
/// A part has so many events of each data set for each variable, but at least the fewest.
const EVENTS_PER_VARIABLE: usize = 56;
const FEWEST_EVENTS: usize = 2000;
/// The end of a scout is followed on all the data unless it lies further above the lowest minimum than so many times
/// what any other has gained by being followed.
const GAINS_OF_MARGIN: f64 = 3.0;
/// So many of the ends beyond that margin are followed all the same, to show where the next minima lie.
const FAR_ENDS_FOLLOWED: usize = 3;

/// The positions of the ends, gathered by the minimum that they are in. The lowest comes first, and each one's
/// positions rise. Ends in the unbounded region are left out.
pub(super) fn basins(ends: &[EndOfStart]) -> Vec<Vec<usize>> {
    let value = |position: &usize| ends[*position].minimum.value;
    let is_sound = |position: &usize| value(position).is_finite() && !ends[*position].is_unbounded();
    let mut basins = group_by_value((0..ends.len()).filter(is_sound).collect(), value);
    basins.iter_mut().for_each(|basin| basin.sort_unstable());
    basins
}

/// The ends of the starts that were followed to the end, in the order of the starts, and the number that were made.
pub(super) struct Explored {
    pub(super) ends: Vec<EndOfStart>,
    pub(super) starts: usize,
}

/// A place where scouts have ended on one part of the data.
struct Lead {
    part: usize,
    on_part: Minimum,
    /// The objective of all the data has this value there.
    value: f64,
    /// The numbers of the starts that led there.
    starts: Vec<usize>,
    followed: Option<EndOfStart>,
}

impl Lead {
    fn lowest_value(&self) -> f64 {
        self.followed.as_ref().map_or(self.value, EndOfStart::regular_value)
    }
}

/// The likelihoods of a fit with its shapes held, and without the correction for a learned background.
pub(super) struct Scouts<'a> {
    joint: &'a FitParameters,
    terms: &'a [EventLikelihood<'a>],
    origin: &'a [f64],
    bounds: Vec<[f64; 2]>,
    starts: Starts<'a>,
    options: &'a Options,
}

/// The variables that amplitudes depend on: first those that are couplings, as a polar spline's are, and then the rest.
pub(super) fn inner_couplings_and_shapes(
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
) -> (Vec<usize>, Vec<usize>) {
    let couplings = varied(&joint.coordinates);
    shape_variables(likelihoods).into_iter().partition(|variable| couplings.contains(variable))
}

/// Whether the scouts' likelihoods are the fit's own.
pub(super) fn are_scouted_exactly(likelihoods: &[EventLikelihood<'_>]) -> bool {
    shape_variables(likelihoods).is_empty() && !likelihoods.iter().any(EventLikelihood::is_corrected)
}

/// Does some `work` with the scouts whose shapes are held at the `origin`.
pub(super) fn with_scouts<T>(
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
    origin: &[f64],
    options: &Options,
    work: impl FnOnce(&Scouts<'_>) -> Result<T, StreamError>,
) -> Result<T, StreamError> {
    let coordinates = &joint.coordinates;
    let point = coordinates.values(origin);
    let (inner_couplings, shapes) = inner_couplings_and_shapes(joint, likelihoods);
    let uncorrected = Vec::from_iter(likelihoods.iter().map(EventLikelihood::uncorrected));
    let sources =
        Vec::from_iter(uncorrected.iter().map(|term| FrozenShapes::new(term.source(), point.clone())));
    let terms: Vec<EventLikelihood<'_>> = if inner_couplings.is_empty() {
        uncorrected
            .iter()
            .zip(&sources)
            .map(|(term, source)| term.frozen(source))
            .collect::<Result<_, _>>()?
    } else {
        // These amplitudes cannot be cached.
        let cheaper =
            uncorrected.iter().map(|term| term.with_rough_moments().or_else(|| term.on_thinned_mc(&point)));
        replaced(&uncorrected, cheaper.collect()).unwrap_or_else(|| uncorrected.clone())
    };
    let mut bounds = coordinates.bounds();
    shapes.iter().for_each(|shape| bounds[*shape] = [origin[*shape]; 2]);
    let starts = Starts::new(coordinates, &terms, origin, options.seed);
    work(&Scouts { joint, terms: &terms, origin, bounds, starts, options })
}

impl<'a> Scouts<'a> {
    fn minimum(&self, terms: &[EventLikelihood<'_>], start: &[f64]) -> Result<Minimum, StreamError> {
        let function = |x: &[f64]| {
            self.options.progress.advance(0);
            objective(self.joint, terms, x)
        };
        minimise(&function, start, &self.bounds)
    }

    /// Goes downhill on all the data.
    pub(super) fn end_from(&self, start: &[f64]) -> Result<EndOfStart, StreamError> {
        EndOfStart::new(self.joint, self.terms, self.minimum(self.terms, start)?)
    }

    /// Returns the likelihoods on one part of the data, if any data set is large enough to have parts.
    fn part(&self, number: usize) -> Result<Option<Vec<EventLikelihood<'a>>>, StreamError> {
        let events = FEWEST_EVENTS.max(EVENTS_PER_VARIABLE * self.origin.len());
        let point = self.joint.coordinates.values(self.origin);
        let parts = self.terms.iter().map(|term| term.on_part_of_data(events, number as u64 + 1, &point));
        Ok(replaced(self.terms, parts.collect::<Result<_, _>>()?))
    }

    /// Follows one start to its end. A random one goes most of its way on a part of the data.
    pub(super) fn end_of(&self, index: u64) -> Result<EndOfStart, StreamError> {
        let start = self.starts.get(index);
        let part = (index > 0).then(|| self.part(index as usize % PARTS)).transpose()?.flatten();
        let Some(near) =
            part.map(|part| self.minimum(&part, &start)).transpose()?.filter(|near| near.converged)
        else {
            return self.end_from(&start);
        };
        Ok(self.end_from(&near.x)?.after(near.steps))
    }

    /// Sends scouts from start number `first` on, until there are enough.
    pub(super) fn explore(&self, first: usize) -> Result<Explored, StreamError> {
        let parts: Option<Vec<_>> = (0..PARTS).map(|number| self.part(number).transpose()).collect();
        let parts: Vec<_> = parts.unwrap_or_default().into_iter().collect::<Result<_, _>>()?;
        let mut whole_ways: Vec<(usize, EndOfStart)> = Vec::new();
        let mut leads = Vec::new();
        let mut starts = 0;
        while !is_enough(&ends_in_order(&whole_ways, &leads), &leads, starts) {
            let batch = first + starts..first + FEWEST_STARTS.max(starts + BATCH);
            starts += batch.len();
            // The model's own values are always followed on all the data.
            let (whole, partial): (Vec<usize>, Vec<usize>) =
                batch.partition(|index| parts.is_empty() || *index == 0);
            let start = |index: &usize| self.starts.get(*index as u64);
            let ends = follow_starts(&whole, schedule(self.options), |index| self.end_from(&start(index)))?;
            whole_ways.extend(whole.into_iter().zip(ends));
            let ends = follow_starts(&partial, schedule(self.options), |index| {
                self.minimum(&parts[index % PARTS], &start(index))
            })?;
            for (index, end) in partial.into_iter().zip(ends) {
                self.add_lead(&mut leads, index, end)?;
            }
            self.follow_promising(&mut leads)?;
        }
        if self.options.lists_far_minima {
            self.follow_next_lowest(&mut leads)?;
        }
        Ok(Explored { ends: ends_in_order(&whole_ways, &leads), starts })
    }

    /// Records where start number `index` has ended on its part.
    fn add_lead(&self, leads: &mut Vec<Lead>, index: usize, on_part: Minimum) -> Result<(), StreamError> {
        let part = index % PARTS;
        let is_same =
            |lead: &&mut Lead| lead.part == part && (lead.on_part.value - on_part.value).abs() < SAME_MINIMUM;
        if let Some(lead) = leads.iter_mut().find(is_same) {
            lead.starts.push(index);
        } else {
            let value = objective_to(Order::Value, self.joint, self.terms, &on_part.x)?.value;
            leads.push(Lead { part, on_part, value, starts: vec![index], followed: None });
        }
        Ok(())
    }

    fn follow(&self, leads: &mut [Lead], positions: &[usize]) -> Result<(), StreamError> {
        let ends = follow_starts(positions, schedule(self.options), |position| {
            let on_part = &leads[*position].on_part;
            self.end_from(&on_part.x).map(|end| end.after(on_part.steps))
        })?;
        positions.iter().zip(ends).for_each(|(position, end)| leads[*position].followed = Some(end));
        Ok(())
    }

    /// Follows each part's lowest lead on all the data, and then every other that could end as low.
    fn follow_promising(&self, leads: &mut [Lead]) -> Result<(), StreamError> {
        let lowest_of_part = |part: usize| {
            let positions = (0..leads.len()).filter(|position| leads[*position].part == part);
            positions.min_by(|one, other| leads[*one].value.total_cmp(&leads[*other].value))
        };
        let mut promising = Vec::from_iter((0..PARTS).filter_map(lowest_of_part));
        loop {
            promising.retain(|position| leads[*position].followed.is_none());
            self.follow(leads, &promising)?;
            let gain = leads.iter().map(|lead| lead.value - lead.lowest_value()).fold(0.0, f64::max);
            let ceiling =
                leads.iter().map(Lead::lowest_value).fold(f64::INFINITY, f64::min) + GAINS_OF_MARGIN * gain;
            let is_promising =
                |position: &usize| leads[*position].followed.is_none() && leads[*position].value < ceiling;
            promising = (0..leads.len()).filter(is_promising).collect();
            if promising.is_empty() {
                return Ok(());
            }
        }
    }

    fn follow_next_lowest(&self, leads: &mut [Lead]) -> Result<(), StreamError> {
        let is_open =
            |position: &usize| leads[*position].followed.is_none() && leads[*position].on_part.converged;
        let mut open = Vec::from_iter((0..leads.len()).filter(is_open));
        open.sort_by(|one, other| leads[*one].value.total_cmp(&leads[*other].value));
        open.truncate(FAR_ENDS_FOLLOWED);
        self.follow(leads, &open)
    }
}

/// Lists the end of each start that has been followed on all the data, by the numbers of the starts.
fn ends_in_order(whole_ways: &[(usize, EndOfStart)], leads: &[Lead]) -> Vec<EndOfStart> {
    let mut numbered = Vec::from_iter(whole_ways.iter().map(|(index, end)| (*index, end)));
    for lead in leads {
        numbered.extend(lead.starts.iter().filter_map(|index| Some((*index, lead.followed.as_ref()?))));
    }
    numbered.sort_by_key(|(index, _)| *index);
    numbered.into_iter().map(|(_, end)| end.clone()).collect()
}

/// Whether so many `starts` are enough. Each lead that was not followed counts as a minimum of its own.
fn is_enough(ends: &[EndOfStart], leads: &[Lead], starts: usize) -> bool {
    let basins = basins(ends);
    let minima = basins.iter().filter(|basin| ends[basin[0]].minimum.converged).count()
        + leads.iter().filter(|lead| lead.followed.is_none() && lead.on_part.converged).count();
    let reached = basins.first().map_or(0, Vec::len);
    let is_certain = reached >= OFTEN || reached >= TIMES_REACHED && starts >= STARTS_PER_MINIMUM * minima;
    // Where no start converges the model is at fault, and more starts would only take long.
    starts >= MOST_STARTS || starts >= FEWEST_STARTS && (is_certain || minima == 0)
}
