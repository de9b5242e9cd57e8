//! Blocks of events whose fixed work is done.

use std::ops::AddAssign;

use argand_core::{AmplitudeSource, Column, EventBlock, Prepared};

use crate::error::{LikelihoodError, SampleRole};

/// Blocks that one thread sums before results are merged.
pub(crate) const BLOCKS_PER_TASK: usize = 4096 / argand_core::BLOCK;

/// A prepared block and its events' weights.
#[derive(Clone, Debug)]
pub struct CachedBlock {
    pub prepared: Prepared,
    pub weight: Column,
}

impl CachedBlock {
    pub fn new(source: &dyn AmplitudeSource, events: &EventBlock) -> Self {
        Self { prepared: source.prepare(events), weight: events.weight.clone() }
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
