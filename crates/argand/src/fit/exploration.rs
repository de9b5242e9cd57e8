//! The search for the lowest minimum, when no number of starts is given.
//!
//! Scouts start from random couplings with the shapes held, so that their steps need no amplitudes and no MC. More
//! are sent until the lowest minimum has been reached several times. The best few minima are then released: the
//! shapes float, and any learned background is corrected for.

use argand_core::{Order, StreamError};
use argand_likelihood::EventLikelihood;
use argand_minimiser::{SAME_MINIMUM, follow_starts};

use super::descent::{Descent, EndOfStart, schedule};
use super::objective::objective_to;
use super::scouts::{Explored, are_scouted_exactly, basins, inner_couplings_and_shapes, with_scouts};
use super::starts;
use crate::analysis::FitParameters;
use crate::sample::options::Options;

/// Minima are released if they lie within this of the lowest, or within what the lowest gained by its release.
const RELEASE_MARGIN: f64 = 15.0;
const MOST_RELEASED: usize = 5;
/// Scouts are sent again from shapes that their release has moved far, but no more often than this.
const MOST_ROUNDS: usize = 3;

/// A minimum of the fit, with the value that scouts find in it when they hold the shapes there.
struct KnownMinimum {
    end: EndOfStart,
    value_to_scouts: f64,
}

struct Explorer<'a> {
    joint: &'a FitParameters,
    likelihoods: &'a [EventLikelihood<'a>],
    /// The variables that amplitudes depend on, and that are no couplings.
    shapes: Vec<usize>,
    /// Whether amplitudes depend on couplings too, as those of a polar spline do, so that they cannot be cached.
    has_inner_couplings: bool,
    options: &'a Options,
}

impl Explorer<'_> {
    /// Lets the shapes float from the lowest minima of the scouts. Returns the new ends, and what the lowest gained.
    fn release(
        &self,
        scouts: &[EndOfStart],
        descent: &Descent<'_, '_>,
        known: Option<&KnownMinimum>,
    ) -> Result<(Vec<EndOfStart>, f64), StreamError> {
        let known_at = |position: usize| {
            let is_same = |known: &&KnownMinimum| {
                (known.value_to_scouts - scouts[position].minimum.value).abs() < SAME_MINIMUM
            };
            known.filter(is_same).map(|known| known.end.clone())
        };
        let released_from = |position: usize| {
            known_at(position).map_or_else(|| descent.from(&scouts[position].minimum.x), Ok)
        };
        let basins = basins(scouts);
        let lowest = basins.first().map_or(0, |basin| basin[0]);
        let held = match known_at(lowest) {
            Some(end) => end.regular_value(),
            None if !descent.likelihoods().iter().any(EventLikelihood::is_corrected)
                && !self.has_inner_couplings =>
            {
                scouts[lowest].minimum.value
            }
            None => {
                objective_to(Order::Value, self.joint, descent.likelihoods(), &scouts[lowest].minimum.x)?
                    .value
            }
        };
        let mut released = vec![None; scouts.len()];
        let mut record = |basin: &[usize], end: EndOfStart| {
            for &position in basin {
                released[position] = Some(end.clone().after(scouts[position].minimum.steps));
            }
        };
        let first = released_from(lowest)?;
        let gain = held - first.regular_value();
        record(basins.first().map_or(&[0], Vec::as_slice), first);

        let ceiling = scouts[lowest].minimum.value + gain.max(RELEASE_MARGIN);
        let rivals = basins
            .iter()
            .take(MOST_RELEASED)
            .skip(1)
            .filter(|basin| scouts[basin[0]].minimum.value < ceiling);
        let mut rivals: Vec<Vec<usize>> = rivals.cloned().collect();
        // A pole that lies below every minimum must not be hidden behind a false one.
        let unbounded = (0..scouts.len()).filter(|position| scouts[*position].is_unbounded());
        let deepest = unbounded
            .min_by(|one, other| scouts[*one].regular_value().total_cmp(&scouts[*other].regular_value()));
        rivals.extend(
            deepest
                .filter(|position| scouts[*position].regular_value() < scouts[lowest].minimum.value)
                .map(|position| vec![position]),
        );
        let ends = follow_starts(&rivals, schedule(self.options), |basin| released_from(basin[0]))?;
        rivals.iter().zip(ends).for_each(|(basin, end)| record(basin, end));
        Ok((released.into_iter().flatten().collect(), gain))
    }

    fn run(&self) -> Result<Explored, StreamError> {
        let coordinates = &self.joint.coordinates;
        let start = coordinates.start();
        let scouted =
            with_scouts(self.joint, self.likelihoods, &start, self.options, |scouts| scouts.explore(0))?;
        if are_scouted_exactly(self.likelihoods) {
            return Ok(scouted);
        }
        let mut scouts = scouted.ends;
        let mut explored = Explored { ends: Vec::new(), starts: scouted.starts };
        // Minima can be compared only with the same shares in their corrections.
        let lowest = basins(&scouts).first().map_or(0, |basin| basin[0]);
        let shares = coordinates.values(&scouts[lowest].minimum.x);
        let likelihoods = Vec::from_iter(self.likelihoods.iter().map(|term| term.with_shares_at(&shares)));
        let descent = Descent::new(self.joint, &likelihoods, self.options);
        let mut known = None;
        for round in 1..=MOST_ROUNDS {
            let (released, gain) = self.release(&scouts, &descent, known.as_ref())?;
            explored.ends.extend(released);
            let Some(best) = basins(&explored.ends).first().map(|basin| &explored.ends[basin[0]]) else {
                break;
            };
            if round == MOST_ROUNDS
                || self.shapes.is_empty()
                || gain < RELEASE_MARGIN + self.shapes.len() as f64
            {
                break;
            }
            let origin = &best.minimum.x;
            let (scouted, at_origin) =
                with_scouts(self.joint, self.likelihoods, origin, self.options, |scouts| {
                    Ok((scouts.explore(explored.starts)?, scouts.end_from(origin)?))
                })?;
            known = Some(KnownMinimum { end: best.clone(), value_to_scouts: at_origin.minimum.value });
            scouts = scouted.ends;
            explored.starts += scouted.starts;
        }
        Ok(explored)
    }
}

pub(super) fn explore(
    joint: &FitParameters,
    likelihoods: &[EventLikelihood<'_>],
    options: &Options,
) -> Result<Explored, StreamError> {
    if starts::varied(&joint.coordinates).is_empty() {
        return Ok(Explored { ends: vec![Descent::new(joint, likelihoods, options).end(0)?], starts: 1 });
    }
    let (inner_couplings, shapes) = inner_couplings_and_shapes(joint, likelihoods);
    Explorer { joint, likelihoods, shapes, has_inner_couplings: !inner_couplings.is_empty(), options }.run()
}
