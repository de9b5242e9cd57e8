//! Blocks of events whose fixed work is done.

use std::ops::AddAssign;

use argand_core::{AmplitudeSource, Column, EventBlock, Prepared};

use crate::error::{LikelihoodError, SampleRole};

/// Blocks that one thread sums before results are merged.
pub(crate) const BLOCKS_PER_TASK: usize = 4096 / argand_core::BLOCK;

/// A prepared block, with its events' weights and the densities of any backgrounds.
#[derive(Clone, Debug)]
pub struct CachedBlock {
    pub prepared: Prepared,
    pub weight: Column,
    pub(crate) backgrounds: Vec<Column>,
    /// The columns after those.
    pub(crate) further: Vec<Column>,
    pub(crate) first_row: u64,
}

impl CachedBlock {
    pub fn new(source: &dyn AmplitudeSource, events: &EventBlock) -> Self {
        Self::with_backgrounds(source, events, 0)
    }

    /// The backgrounds' densities are the block's first `count` columns.
    pub(crate) fn with_backgrounds(source: &dyn AmplitudeSource, events: &EventBlock, count: usize) -> Self {
        let (weight, backgrounds) = (events.weight.clone(), events.columns[..count].to_vec());
        Self {
            prepared: source.prepare(events),
            weight,
            backgrounds,
            further: events.columns[count..].to_vec(),
            first_row: events.first_row,
        }
    }

    /// The most per-event columns that it holds; the same for all blocks of a sample.
    pub(crate) fn columns(&self) -> usize {
        self.prepared.columns() + 1 + self.backgrounds.len() + self.further.len()
    }
}

/// The size of a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// The events whose weight is not zero.
    pub events: u64,
    pub weight: f64,
    pub squared_weight: f64,
}

impl Totals {
    pub fn of(weight: &Column) -> Self {
        Self {
            events: weight.map(|weight| f64::from(weight != 0.0)).sum() as u64,
            weight: weight.sum(),
            squared_weight: weight.product(1.0, weight).sum(),
        }
    }

    /// (Σw)²/Σw², the number of unweighted events that would be as precise.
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

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.events += other.events;
        self.weight += other.weight;
        self.squared_weight += other.squared_weight;
    }
}
