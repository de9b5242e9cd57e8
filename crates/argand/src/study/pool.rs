//! A sample in memory, from which events are drawn with replacement.

use argand_core::{BLOCK, Column, EventBlock, GatheredEvents, StreamError};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::Poisson;

use crate::error::Error;

/// Says what becomes of an event that is drawn more than once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeats {
    /// It has one lane with several copies, which costs a fit less.
    Counted,
    Apart,
}

/// A place in it is a block's position times [`BLOCK`], plus a lane.
#[derive(Default)]
pub(super) struct Pool {
    blocks: Vec<EventBlock>,
    /// The sum of the probabilities up to each place.
    cumulative: Vec<f64>,
}

/// Refuses a block in which an event has a negative chance to be drawn.
pub(super) fn require_drawable(probabilities: &Column) -> Result<(), StreamError> {
    if probabilities.map(|probability| probability.min(0.0)).sum() < 0.0 {
        let message = "events cannot be drawn from an MC or background sample with negative weights; fit with one that has none";
        return Err(Error::option("toys", message).into());
    }
    Ok(())
}

impl Pool {
    /// Takes some blocks, each with its events' chances to be drawn, up to a factor.
    pub(super) fn new(blocks: impl IntoIterator<Item = (EventBlock, Column)>) -> Result<Self, StreamError> {
        let mut pool = Self { blocks: Vec::new(), cumulative: Vec::new() };
        let mut sum = 0.0;
        for (events, probabilities) in blocks {
            require_drawable(&probabilities)?;
            pool.cumulative.extend(probabilities.lanes().iter().map(|probability| {
                sum += probability;
                sum
            }));
            pool.blocks.push(events);
        }
        Ok(pool)
    }

    /// Gathers the events at some `places`. `dressed` makes what is taken of a block, given its position.
    fn at(&self, mut places: Vec<usize>, dressed: impl Fn(usize) -> EventBlock) -> Vec<EventBlock> {
        places.sort_unstable();
        let mut gathered = GatheredEvents::default();
        for places in places.chunk_by(|one, next| one / BLOCK == next / BLOCK) {
            gathered
                .push(&dressed(places[0] / BLOCK), &Vec::from_iter(places.iter().map(|place| place % BLOCK)));
        }
        gathered.into_blocks()
    }

    /// Draws so many events of weight 1, by their probabilities.
    pub(super) fn draw(
        &self,
        events: usize,
        repeats: Repeats,
        generator: &mut ChaCha8Rng,
    ) -> Vec<EventBlock> {
        let total = self.cumulative.last().copied().unwrap_or(0.0);
        let mut counts = vec![0.0; self.cumulative.len()];
        let mut places = Vec::new();
        for _ in 0..events {
            let share = total * generator.random::<f64>();
            let place = self.cumulative.partition_point(|sum| *sum <= share).min(self.cumulative.len() - 1);
            places.extend((repeats == Repeats::Apart || counts[place] == 0.0).then_some(place));
            counts[place] += 1.0;
        }
        self.at(places, |position| {
            let copies = match repeats {
                Repeats::Counted => Column::from_slice(&counts[position * BLOCK..]),
                Repeats::Apart => Column::ONE,
            };
            EventBlock { weight: copies.clone(), copies, generated: None, ..self.blocks[position].clone() }
        })
    }

    /// Draws as many rows as the sample has, each as likely as any other, with their weights.
    pub(super) fn resample(&self, generator: &mut ChaCha8Rng) -> Vec<EventBlock> {
        let of_block =
            |(position, events): (usize, &EventBlock)| position * BLOCK..position * BLOCK + events.rows;
        let rows = Vec::from_iter(self.blocks.iter().enumerate().flat_map(of_block));
        let places = rows.iter().map(|_| rows[generator.random_range(0..rows.len())]).collect();
        self.at(places, |position| self.blocks[position].clone())
    }

    /// Returns the same lanes, each with a Poisson number of copies in place of its own. Any sum over them then
    /// fluctuates as that over a new sample would, however far the pool was thinned.
    pub(super) fn with_random_copies(&self, generator: &mut ChaCha8Rng) -> Vec<EventBlock> {
        let resampled = |events: &EventBlock| {
            let mut copies = events.copies.lanes();
            copies.iter_mut().for_each(|mean| {
                *mean = Poisson::new(*mean).map_or(0.0, |poisson| generator.sample(poisson))
            });
            events.with_copies(&Column::Varying(copies))
        };
        self.blocks.iter().map(resampled).collect()
    }
}
