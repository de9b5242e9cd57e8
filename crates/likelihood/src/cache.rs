//! Blocks of events whose fixed work is done.

use std::ops::AddAssign;

use argand_core::{
    AmplitudeSource, BLOCK, Column, Communicator, ComplexJet, EventBlock, PartialSum, Point, PreparedBlock,
    StreamError, SumTree,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::compact::CompactAmplitudes;
use crate::error::{LikelihoodError, SampleRole};
use crate::kernel::ComplexLanes;
use crate::packed::PackedAmplitudes;
use crate::picked::picked_states;

/// These are the bins of a block's events, one for each.
pub type EventBins = Box<[u16; BLOCK]>;

/// This is what a cached block stores to give its amplitudes.
#[derive(Clone, Debug)]
pub(crate) enum AmplitudeCache {
    /// The source's own prepared values, from which it computes the amplitudes at any point.
    Prepared(PreparedBlock),
    /// The amplitudes themselves, interleaved for one fast pass. This form needs a source in which nothing floats.
    Packed(PackedAmplitudes),
    /// The fixed amplitudes one by one, for passes that take only a few of them, or that sum over states.
    PerAmplitude(Vec<ComplexJet>),
    Compact(CompactAmplitudes),
}

/// A prepared block, with its events' weights and the densities of any backgrounds.
#[derive(Clone, Debug)]
pub struct CachedBlock {
    pub(crate) held: AmplitudeCache,
    pub weight: Column,
    /// The number of equal events that each lane stands for.
    pub(crate) copies: Column,
    pub(crate) backgrounds: Vec<Column>,
    /// The events' bins, if this is MC that is compared with the data.
    pub(crate) places: Option<EventBins>,
    pub(crate) first_row: u64,
}

impl CachedBlock {
    /// Does all the work on a block of events that does not depend on the fit's parameters.
    pub fn new(source: &dyn AmplitudeSource, events: &EventBlock) -> Self {
        Self::with_backgrounds(source, events, 0)
    }

    /// Prepares a block whose first `count` columns are the densities of backgrounds.
    pub(crate) fn with_backgrounds(source: &dyn AmplitudeSource, events: &EventBlock, count: usize) -> Self {
        let weight = events.weight.clone();
        let backgrounds = events.columns[..count].to_vec();
        Self {
            held: AmplitudeCache::Prepared(source.prepare(events)),
            weight,
            copies: events.copies.clone(),
            backgrounds,
            places: None,
            first_row: events.first_row,
        }
    }

    /// Converts the block to the form in which it is kept, given its `amplitudes`.
    pub(crate) fn into_kept(mut self, amplitudes: &[ComplexJet], source: &dyn AmplitudeSource) -> Self {
        let basis = source.basis();
        if basis.floats.contains(&true) || amplitudes.is_empty() {
            return self;
        }
        self.held = if basis.states == 1 {
            AmplitudeCache::Packed(PackedAmplitudes::new(&Vec::from_iter(
                amplitudes.iter().map(ComplexLanes::values),
            )))
        } else {
            AmplitudeCache::PerAmplitude(amplitudes.to_vec())
        };
        self
    }

    /// Converts a block whose `amplitudes` are fixed to the form that takes least memory.
    pub(crate) fn into_compact(self, amplitudes: &[ComplexJet]) -> Self {
        Self { held: AmplitudeCache::Compact(CompactAmplitudes::new(amplitudes)), ..self }
    }

    pub(crate) fn unpack(&mut self, source: &dyn AmplitudeSource, point: &Point) {
        if matches!(self.held, AmplitudeCache::Packed(_)) {
            self.held = AmplitudeCache::PerAmplitude(self.amplitudes(source, point));
        }
    }

    /// Returns the sum of the squared weights of each lane's events.
    pub(crate) fn squared_weight(&self) -> Column {
        Column::combine([&self.weight, &self.copies], |[weight, copies]| weight * weight / copies)
    }

    pub(crate) fn prepared(&self) -> Option<&PreparedBlock> {
        if let AmplitudeCache::Prepared(prepared) = &self.held { Some(prepared) } else { None }
    }

    /// Returns the source's basis amplitudes for the block's events at `point`.
    pub fn amplitudes(&self, source: &dyn AmplitudeSource, point: &Point) -> Vec<ComplexJet> {
        self.picked_amplitudes(source, None, point)
    }

    /// Returns the amplitudes of a source that has only the `picks` among those that the block was made with.
    pub(crate) fn picked_amplitudes(
        &self,
        source: &dyn AmplitudeSource,
        picks: Option<&[usize]>,
        point: &Point,
    ) -> Vec<ComplexJet> {
        let rows = match (&self.held, picks) {
            (AmplitudeCache::Prepared(prepared), _) => return source.amplitudes(prepared, point),
            (AmplitudeCache::PerAmplitude(all), Some(picks)) => {
                return picked_states(all, source.basis().states, picks);
            }
            (AmplitudeCache::PerAmplitude(all), None) => return all.clone(),
            (AmplitudeCache::Compact(compact), Some(picks)) => {
                return picked_states(&compact.amplitudes(), source.basis().states, picks);
            }
            (AmplitudeCache::Compact(compact), None) => return compact.amplitudes(),
            (AmplitudeCache::Packed(packed), Some(picks)) => packed.rows(picks),
            (AmplitudeCache::Packed(packed), None) => packed.rows(&Vec::from_iter(0..packed.amplitudes())),
        };
        rows.into_iter()
            .map(|ComplexLanes([re, im])| ComplexJet::new(Column::Varying(re), Column::Varying(im)))
            .collect()
    }

    /// Returns the most bytes that keeping the block takes for an event. It is the same for all blocks of a sample.
    pub(crate) fn bytes(&self, source: &dyn AmplitudeSource) -> u64 {
        let basis = source.basis();
        let prepared = self.prepared().map_or(0, PreparedBlock::columns);
        let columns = if basis.floats.contains(&true) { prepared } else { 2 * basis.size() * basis.states };
        8 * (columns + 1 + self.backgrounds.len()) as u64
    }
}

/// One process's share of a sample's batches, each with its position.
pub(crate) type KeptBatches = Vec<(usize, Vec<CachedBlock>)>;

/// Sums over the kept batches of all the `team`'s processes. `add` is given a batch's index in `kept`.
pub(crate) fn sum_kept<T: PartialSum>(
    kept: &KeptBatches,
    team: Option<&dyn Communicator>,
    empty: impl Fn() -> T + Sync,
    add: impl Fn(&mut T, usize) + Sync,
) -> Result<T, StreamError> {
    let tree = SumTree::default();
    kept.par_iter().enumerate().for_each(|(index, (position, _))| {
        let mut sum = empty();
        add(&mut sum, index);
        tree.add(*position, sum);
    });
    Ok(tree.total(team)?.unwrap_or_else(empty))
}

/// The size of a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WeightTotals {
    /// The number of events whose weight is not zero.
    pub events: u64,
    /// The sum of the weights, Σw.
    pub weight: f64,
    /// The sum of the squared weights, Σw².
    pub squared_weight: f64,
}

impl WeightTotals {
    /// Sums the weights of one block.
    pub(crate) fn of(block: &CachedBlock) -> Self {
        let events = Column::combine([&block.weight, &block.copies], |[weight, copies]| {
            copies * f64::from(weight != 0.0)
        });
        Self {
            events: events.sum() as u64,
            weight: block.weight.sum(),
            squared_weight: block.squared_weight().sum(),
        }
    }

    /// Returns (Σw)²/Σw², the number of unweighted events that would be as precise.
    pub fn effective_events(&self) -> f64 {
        self.weight * self.weight / self.squared_weight
    }

    /// Whether any weight differs from 0 and 1.
    pub fn is_weighted(&self) -> bool {
        self.weight != self.events as f64 || self.squared_weight != self.weight
    }

    pub(crate) fn require_weight(&self, sample: SampleRole) -> Result<(), LikelihoodError> {
        let is_positive = self.weight > 0.0 && self.effective_events() > 0.5;
        if is_positive { Ok(()) } else { Err(LikelihoodError::NoWeight { sample, sum: self.weight }) }
    }
}

impl AddAssign for WeightTotals {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.weight += other.weight;
        self.squared_weight += other.squared_weight;
    }
}
