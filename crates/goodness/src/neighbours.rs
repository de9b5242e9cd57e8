//! The mixed-sample nearest-neighbour test, which keeps its power in five dimensions (Schilling, JASA 81, 799).

use argand_core::random::{Purpose, stream};
use argand_core::{Batch, Column, EventBlock, EventStream, StreamError, fold_batches};
use rand::RngExt;
use rand::distr::Open01;
use rayon::prelude::*;

use crate::space::{Place, Space};
use crate::tails::normal_tail;

const NEIGHBOURS: usize = 10;
/// The most events that are taken of the data and of the model; every pair of them is compared.
const MOST: [usize; 2] = [4000, 12_000];
const FEWEST: usize = 100;

/// The outcome of the test.
#[derive(Clone, Copy, Debug)]
pub struct Neighbours {
    /// Of the data and of the model.
    pub events: [usize; 2],
    /// How far the share of neighbours from an event's own sample exceeds chance, in standard deviations.
    pub pull: f64,
    pub p_value: f64,
}

/// Up to `most` independent events that follow the weights, by accept-reject against the largest.
fn unweighted(
    space: &Space,
    sample: &dyn EventStream,
    weight: &(dyn Fn(&EventBlock) -> Column + Sync),
    seed: u64,
    most: usize,
) -> Result<Vec<Place>, StreamError> {
    let of_block = |events: &EventBlock| {
        let mut generator = stream(seed, Purpose::Neighbours, events.first_row);
        space
            .places(events, &weight(events))
            .into_iter()
            .map(move |(place, weight)| (place, weight, weight / generator.sample::<f64, _>(Open01)))
    };
    let of_batch = |batch: Batch| Ok(batch.blocks.iter().flat_map(of_block).collect::<Vec<_>>());
    let (mut kept, largest) =
        fold_batches(sample, (Vec::new(), 0.0f64), of_batch, |(kept, largest), more| {
            *largest = more.iter().fold(*largest, |largest, event| largest.max(event.1));
            kept.extend(more.into_iter().filter(|event| event.2 > *largest));
            if kept.len() > 8 * most {
                kept.sort_by(|a, b| b.2.total_cmp(&a.2));
                kept.truncate(most);
            }
            Ok(())
        })?;
    kept.sort_by(|a, b| b.2.total_cmp(&a.2));
    Ok(kept.into_iter().take(most).filter(|event| event.2 > largest).map(|event| event.0).collect())
}

/// Mixes the data with the MC events that `weight` accepts. `None` if too few of either are left.
pub fn mixed_sample_test(
    space: &Space,
    [data, mc]: [&dyn EventStream; 2],
    weight: &(dyn Fn(&EventBlock) -> Column + Sync),
    seed: u64,
) -> Result<Option<Neighbours>, StreamError> {
    let samples = [
        unweighted(space, data, &|events| events.weight.clone(), seed, MOST[0])?,
        unweighted(space, mc, weight, !seed, MOST[1])?,
    ];
    let (events, mut all) = (samples.each_ref().map(Vec::len), samples.concat());
    if events[0].min(events[1]) < FEWEST {
        return Ok(None);
    }
    let count = all.len() as f64;
    for axis in 0..space.observables.len() {
        let mean = all.iter().map(|place| f64::from(place[axis])).sum::<f64>() / count;
        let spread =
            (all.iter().map(|place| (f64::from(place[axis]) - mean).powi(2)).sum::<f64>() / count).sqrt();
        all.iter_mut().for_each(|place| place[axis] /= spread as f32);
    }
    let alike = |(index, own): (usize, &Place)| {
        let mut nearest = [(f32::INFINITY, 0); NEIGHBOURS];
        for (other, place) in all.iter().enumerate() {
            let distance: f32 = own.iter().zip(place).map(|(a, b)| (a - b) * (a - b)).sum();
            if distance < nearest[NEIGHBOURS - 1].0 && other != index {
                nearest[NEIGHBOURS - 1] = (distance, other);
                nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
        }
        nearest.iter().filter(|(_, other)| (*other < events[0]) == (index < events[0])).count()
    };
    let share = all.par_iter().enumerate().map(alike).sum::<usize>() as f64 / (count * NEIGHBOURS as f64);
    let [a, b] = events.map(|events| events as f64);
    let (chance, mixed) =
        ((a * (a - 1.0) + b * (b - 1.0)) / (count * (count - 1.0)), a * b / (count * count));
    let pull = (share - chance) / ((mixed + 4.0 * mixed * mixed) / (count * NEIGHBOURS as f64)).sqrt();
    Ok(Some(Neighbours { events, pull, p_value: normal_tail(pull) }))
}
