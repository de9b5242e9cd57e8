//! The mixed-sample nearest-neighbour test, which keeps its power in five dimensions (Schilling, JASA 81, 799).

use argand_core::random::{Purpose, stream};
use argand_core::simd::vectorised;
use argand_core::{Batch, Column, EventBlock, EventStream, PartialSum, StreamError, sum_batches};
use rand::RngExt;
use rand::distr::Open01;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::space::{DecayVariables, PhaseSpacePoint};
use crate::tails::normal_tail;

const NEIGHBOURS: usize = 10;
/// At most this many events are taken of the data and of the model, since every pair of them is compared.
const MOST: [usize; 2] = [4000, 12_000];
const FEWEST: usize = 100;

/// The outcome of the mixed-sample test.
#[derive(Clone, Copy, Debug)]
pub struct MixedSampleTest {
    /// The numbers of events that were taken of the data and of the model.
    pub events: [usize; 2],
    /// How far the share of neighbours from an event's own sample exceeds chance, in standard deviations.
    pub pull: f64,
    /// The probability of a larger pull if the model is right.
    pub p_value: f64,
}

/// The events that have the best chances to be accepted.
#[derive(Serialize, Deserialize)]
struct Candidates {
    most: usize,
    largest_weight: f64,
    /// Each event with its weight over a random number. Those above the largest weight are accepted.
    events: Vec<(PhaseSpacePoint, f64)>,
}

impl Candidates {
    fn keep_best(&mut self) {
        if self.events.len() > self.most {
            self.events.select_nth_unstable_by(self.most, |left, right| right.1.total_cmp(&left.1));
            self.events.truncate(self.most);
        }
    }
}

impl PartialSum for Candidates {
    fn absorb(&mut self, later: Self) {
        self.largest_weight = self.largest_weight.max(later.largest_weight);
        self.events.extend(later.events);
        self.events.retain(|event| event.1 > self.largest_weight);
        if self.events.len() > 4 * self.most {
            self.keep_best();
        }
    }
}

/// Draws up to `most` independent events that follow the weights, by accept-reject against the largest.
fn unweighted(
    space: &DecayVariables,
    sample: &dyn EventStream,
    weight: &(dyn Fn(&EventBlock) -> Column + Sync),
    seed: u64,
    most: usize,
) -> Result<Vec<PhaseSpacePoint>, StreamError> {
    let empty = || Candidates { most, largest_weight: 0.0, events: Vec::new() };
    let add = |candidates: &mut Candidates, batch: Batch| {
        for events in &batch.blocks {
            let mut generator = stream(seed, Purpose::Neighbours, events.first_row);
            let mut events = space.places(events, &weight(events));
            let largest_weight = events.iter().fold(0.0, |largest, event| event.1.max(largest));
            events.iter_mut().for_each(|event| event.1 /= generator.sample::<f64, _>(Open01));
            candidates.absorb(Candidates { most, largest_weight, events });
        }
        Ok(())
    };
    let mut candidates = sum_batches(sample, empty, add)?;
    candidates.keep_best();
    Ok(candidates.events.into_iter().map(|event| event.0).collect())
}

/// Returns the squared distances and the positions of the events that are nearest to `event`, which stands at
/// `index`. The first axis is sorted, so the search goes outwards along it, until that distance alone is too large.
#[inline(always)]
fn nearest(axes: &[Vec<f32>], event: &PhaseSpacePoint, index: usize) -> [(f32, usize); NEIGHBOURS] {
    const GROUP: usize = 64;
    let mut nearest = [(f32::INFINITY, 0); NEIGHBOURS];
    let mut searched = index / GROUP * GROUP..index / GROUP * GROUP;
    loop {
        let gap =
            |position: usize| axes[0].get(position).map_or(f32::INFINITY, |value| (value - event[0]).powi(2));
        let [below, above] = [searched.start.wrapping_sub(1), searched.end].map(gap);
        let first =
            if searched.is_empty() || above <= below.min(nearest[NEIGHBOURS - 1].0) && above.is_finite() {
                searched.end += GROUP;
                searched.end - GROUP
            } else if below < nearest[NEIGHBOURS - 1].0 {
                searched.start -= GROUP;
                searched.start
            } else {
                return nearest;
            };
        let mut distances = [0.0; GROUP];
        let count = GROUP.min(axes[0].len() - first);
        for (axis, coordinate) in axes.iter().zip(event) {
            match axis[first..].first_chunk::<GROUP>() {
                Some(values) => {
                    (0..GROUP).for_each(|lane| distances[lane] += (values[lane] - coordinate).powi(2))
                }
                None => {
                    (0..count).for_each(|lane| distances[lane] += (axis[first + lane] - coordinate).powi(2))
                }
            }
        }
        let mut nearer = 0u64;
        for (lane, distance) in distances.iter().enumerate() {
            nearer |= u64::from(*distance < nearest[NEIGHBOURS - 1].0) << lane;
        }
        while (nearer.trailing_zeros() as usize) < count {
            let lane = nearer.trailing_zeros() as usize;
            nearer &= nearer - 1;
            let place = nearest.partition_point(|other| other.0 <= distances[lane]);
            if place < NEIGHBOURS && first + lane != index {
                nearest.copy_within(place..NEIGHBOURS - 1, place + 1);
                nearest[place] = (distances[lane], first + lane);
            }
        }
    }
}

/// Tests whether the data's nearest neighbours are data more often than chance allows, once they are mixed with the
/// MC events that `weight` accepts. The result is `None` if too few of either are left.
pub fn mixed_sample_test(
    space: &DecayVariables,
    [data, mc]: [&dyn EventStream; 2],
    weight: &(dyn Fn(&EventBlock) -> Column + Sync),
    seed: u64,
) -> Result<Option<MixedSampleTest>, StreamError> {
    let samples = [
        unweighted(space, data, &|events| events.weight.clone(), seed, MOST[0])?,
        unweighted(space, mc, weight, !seed, MOST[1])?,
    ];
    let events = samples.each_ref().map(Vec::len);
    if events[0].min(events[1]) < FEWEST {
        return Ok(None);
    }
    let mut marked = Vec::from_iter(samples.concat().into_iter().zip((0..).map(|index| index < events[0])));
    marked.sort_by(|left, right| left.0[0].total_cmp(&right.0[0]));
    let (mut all, is_data): (Vec<PhaseSpacePoint>, Vec<bool>) = marked.into_iter().unzip();
    let count = all.len() as f64;
    for axis in 0..space.observables.len() {
        let mean = all.iter().map(|place| f64::from(place[axis])).sum::<f64>() / count;
        let spread =
            (all.iter().map(|place| (f64::from(place[axis]) - mean).powi(2)).sum::<f64>() / count).sqrt();
        all.iter_mut().for_each(|place| place[axis] /= spread as f32);
    }
    let axes: Vec<Vec<f32>> =
        (0..space.observables.len()).map(|axis| all.iter().map(|place| place[axis]).collect()).collect();
    let alike = |(index, event): (usize, &PhaseSpacePoint)| {
        let nearest = vectorised(
            #[inline(always)]
            || nearest(&axes, event, index),
        );
        nearest.iter().filter(|(_, other)| is_data[*other] == is_data[index]).count()
    };
    let share = all.par_iter().enumerate().map(alike).sum::<usize>() as f64 / (count * NEIGHBOURS as f64);
    let [of_data, of_model] = events.map(|events| events as f64);
    let chance = (of_data * (of_data - 1.0) + of_model * (of_model - 1.0)) / (count * (count - 1.0));
    let mixed = of_data * of_model / (count * count);
    let pull = (share - chance) / ((mixed + 4.0 * mixed * mixed) / (count * NEIGHBOURS as f64)).sqrt();
    Ok(Some(MixedSampleTest { events, pull, p_value: normal_tail(pull) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_outwards_finds_what_comparing_every_pair_does() {
        let mut generator = stream(1, Purpose::Neighbours, 0);
        let mut all: Vec<PhaseSpacePoint> =
            (0..700).map(|_| std::array::from_fn(|_| generator.random())).collect();
        all.sort_by(|left, right| left[0].total_cmp(&right[0]));
        let axes: [_; crate::space::MOST_VARIABLES] =
            std::array::from_fn(|axis| all.iter().map(|place| place[axis]).collect());
        for (index, event) in all.iter().enumerate() {
            let distance = |other: &usize| {
                event.iter().zip(all[*other]).map(|(left, right)| (left - right).powi(2)).sum::<f32>()
            };
            let mut others = Vec::from_iter((0..all.len()).filter(|other| *other != index));
            others.sort_by(|left, right| distance(left).total_cmp(&distance(right)));
            assert_eq!(nearest(&axes, event, index).map(|(_, other)| other), others[..NEIGHBOURS]);
        }
    }
}
