//! Events from the generator: of one meson, of both charges, or of a correlated pair.

use std::ops::Range;

use argand_core::{Batch, Column, EventStream, Visitor};
use argand_fractions::{GeneratedSample, GeneratingDensity};
use argand_pairs::{Charge, flat_pairs, generate_pairs};

use crate::error::{Result, require_within};
use crate::model::Model;
use crate::sample::options::Options;

const MAX_EVENTS: u64 = 500_000_000;

/// Pairs are held in memory, at up to 256 bytes each.
const MAX_PAIRS: u64 = 20_000_000;

#[derive(Clone, Debug)]
pub(crate) enum Generation {
    Plain(Box<GeneratedSample>),
    /// The events of one charge follow those of the other.
    Charges(Vec<(Charge, GeneratedSample)>),
    Pairs(Vec<Batch>),
}

/// This says what the events follow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EventDistribution {
    Model,
    PhaseSpace,
}

impl Generation {
    /// Where the charges differ, each gets half of the events.
    pub(crate) fn new(
        model: &Model,
        distribution: EventDistribution,
        events: u64,
        options: &Options,
    ) -> Result<Self> {
        let observed = model.observed()?;
        let decay = model.source().decay();
        let progress = &*options.progress;
        let fewest = observed.sources.len() as u64;
        let most = if observed.pair.is_some() { MAX_PAIRS } else { MAX_EVENTS };
        require_within("--events", events, [fewest, most])?;
        if let Some(pair) = &observed.pair {
            let pairs = match distribution {
                EventDistribution::Model => {
                    generate_pairs(pair, &observed.point, events, options.seed, progress)
                }
                EventDistribution::PhaseSpace => {
                    flat_pairs([decay, pair.partner_decay()], events, options.seed)
                }
            };
            return pairs.map(Self::Pairs).map_err(|error| model.error(error));
        }
        let generated = |source: usize, events: u64, seed: u64| {
            let density = if distribution == EventDistribution::Model {
                GeneratingDensity::Model(&*observed.sources[source].0, &observed.point)
            } else {
                GeneratingDensity::Flat(decay)
            };
            GeneratedSample::new(density, events, seed, progress).map_err(|error| model.error(error))
        };
        if !observed.has_charges() {
            return generated(0, events, options.seed).map(Box::new).map(Self::Plain);
        }
        let plus = generated(0, events.div_ceil(2), options.seed)?;
        let minus = generated(1, events / 2, !options.seed)?;
        Ok(Self::Charges(vec![(Charge::Plus, plus), (Charge::Minus, minus)]))
    }

    pub(crate) fn of_charge(&self, wanted: Charge) -> Self {
        let Self::Charges(parts) = self else { return self.clone() };
        Self::Charges(parts.iter().filter(|(charge, _)| *charge == wanted).cloned().collect())
    }

    /// Lists the streams that the events come in, each with its events' charge.
    fn parts(&self) -> Vec<(f64, &dyn EventStream)> {
        match self {
            Self::Plain(events) => vec![(1.0, &**events)],
            Self::Pairs(events) => vec![(1.0, events)],
            Self::Charges(parts) => {
                parts.iter().map(|(charge, events)| (f64::from(charge.sign()), events as _)).collect()
            }
        }
    }
}

impl EventStream for Generation {
    fn rows(&self) -> u64 {
        self.parts().iter().map(|(_, part)| part.rows()).sum()
    }

    fn batches(&self) -> usize {
        self.parts().iter().map(|(_, part)| part.batches()).sum()
    }

    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        let mut first_batch = 0;
        let mut first_row = 0;
        for (charge, part) in self.parts() {
            let within_part = |position: usize| position.saturating_sub(first_batch).min(part.batches());
            part.visit(within_part(positions.start)..within_part(positions.end), &|position, mut batch| {
                for events in batch.iter_mut().flat_map(|batch| &mut batch.blocks) {
                    events.charge = Column::Uniform(charge);
                    events.first_row += first_row;
                }
                visitor(first_batch + position, batch)
            });
            first_batch += part.batches();
            first_row += part.rows();
        }
    }
}
