//! Thins an MC sample to a pool of some thousands of events that follow the fitted density.

use argand_core::{Batch, Column, EventBlock, GatheredEvents, PartialSum, Point, StreamError, fold_batches};
use argand_likelihood::{EventLikelihood, Expecting};

use super::pool::{Pool, require_drawable};

/// This share of the thinned events is spread evenly over the MC, whatever the fit expects.
const EVEN_SHARE: f64 = 0.25;

/// One data set's MC while it is thinned.
#[derive(Default)]
struct ThinnedMc {
    /// Their last columns are the terms of the fitted density: the signal's, and each background's.
    events: GatheredEvents,
    /// Each term's sum over all the MC, which is its share of the data.
    shares: Vec<f64>,
}

impl ThinnedMc {
    fn add_shares(&mut self, shares: impl ExactSizeIterator<Item = f64>) {
        self.shares.resize(self.shares.len().max(shares.len()), 0.0);
        self.shares.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share);
    }

    fn push(&mut self, mut events: EventBlock, terms: Vec<Column>, chance: &Column) {
        self.add_shares(terms.iter().map(Column::sum));
        events.columns.extend(terms);
        self.events.push_thinned(&events, chance, 0);
    }

    fn absorb(&mut self, later: Self) {
        self.add_shares(later.shares.into_iter());
        self.events.absorb(later.events);
    }

    /// Each term is scaled back to its share, or the thinning's own fluctuation would change the purity of all toys.
    fn into_pool(self) -> Result<Pool, StreamError> {
        let with_terms = |mut events: EventBlock| {
            let copies = events.copies.product(1.0, &EventBlock::unit_weight(events.rows));
            let terms = events.columns.split_off(events.columns.len() - self.shares.len());
            (events, Vec::from_iter(terms.iter().map(|term| term.product(1.0, &copies))))
        };
        let blocks = Vec::from_iter(self.events.into_blocks().into_iter().map(with_terms));
        let scale = |(position, share): (usize, &f64)| {
            let thinned: f64 = blocks.iter().map(|(_, terms)| terms[position].sum()).sum();
            if thinned > 0.0 { share / thinned } else { 0.0 }
        };
        let scales = Vec::from_iter(self.shares.iter().enumerate().map(scale));
        Pool::new(blocks.into_iter().map(|(events, terms)| {
            let mut probabilities = Column::Uniform(0.0);
            scales.iter().zip(&terms).for_each(|(scale, term)| probabilities.add_scaled(*scale, term));
            (events, probabilities)
        }))
    }
}

/// Thins the MC that some data sets share to about so many `events`, the same for all. The result has a pool for each,
/// whose probabilities are what the fit expects of it at the `truth`.
pub(super) fn thinned_mc(
    sets: &[(&EventLikelihood<'_>, Expecting)],
    truth: &Point,
    events: u64,
) -> Result<Vec<Pool>, StreamError> {
    let streams = Vec::from_iter(sets.iter().map(|(set, _)| set.normalisation().events()));
    let expectations = sets.iter().map(|(set, expecting)| set.expected_terms(truth, *expecting));
    let expectations: Vec<_> = expectations.collect::<Result<_, _>>()?;
    let rows = streams[0].plain.rows() as f64;
    let is_small = rows < 2.0 * events as f64;
    let empty = || Vec::from_iter(sets.iter().map(|_| ThinnedMc::default()));
    let thin = |batch: Batch| {
        let mut thinned = empty();
        for plain in &batch.blocks {
            let mut importance = plain.weight.map(|weight| f64::from(weight != 0.0) * EVEN_SHARE / rows);
            let mut blocks = Vec::new();
            for (stream, terms_of) in streams.iter().zip(&expectations) {
                let block = (stream.transform)(plain)?;
                let terms = terms_of(&block);
                for term in &terms {
                    require_drawable(term)?;
                    importance.add_scaled((1.0 - EVEN_SHARE) / sets.len() as f64, term);
                }
                blocks.push((block, terms));
            }
            let chance = importance.map(|importance| {
                if is_small { f64::from(importance > 0.0) } else { (importance * events as f64).min(1.0) }
            });
            for (thinned, (block, terms)) in thinned.iter_mut().zip(blocks) {
                thinned.push(block, terms, &chance);
            }
        }
        Ok(thinned)
    };
    let thinned = fold_batches(&*streams[0].plain, empty(), thin, |all, more| {
        all.iter_mut().zip(more).for_each(|(all, more)| all.absorb(more));
        Ok(())
    })?;
    thinned.into_iter().map(ThinnedMc::into_pool).collect()
}
