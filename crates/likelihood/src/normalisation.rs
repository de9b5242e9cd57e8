//! N = Σⱼ vⱼ I(pⱼ)/Σⱼ vⱼ over the MC sample.

use argand_core::{
    AmplitudeSource, BLOCK, Batch, ComplexJet, Evaluation, EventStream, Order, Point, StreamError,
    fold_batches, tree_reduce,
};

use crate::cache::{BLOCKS_PER_TASK, CachedBlock, Totals};
use crate::error::{LikelihoodError, SampleRole};
use crate::gram::{Entries, Gram};
use crate::pass::{Pass, Summand, Sums, intensity};

/// With floating shapes, prepared MC events are kept up to this size; a larger sample is read again at each step.
pub const MC_CACHE_BYTES: u64 = 4 << 30;

/// A thinned sample keeps at least so many events, and at least one in so many.
const FEWEST_THINNED: usize = 40_000;
const MAX_THINNING: usize = 12;

/// Where the events come from when a shape has moved.
enum Events<'a> {
    /// No shape floats, so a step costs nothing in the size of the MC and memory does not grow with it.
    NotNeeded,
    Kept(Vec<CachedBlock>),
    Streamed(&'a dyn EventStream),
}

/// A source's mean intensity over an MC sample.
pub struct Normalisation<'a> {
    source: &'a dyn AmplitudeSource,
    /// At the starting point.
    gram: Gram,
    totals: Totals,
    /// Of the weights v·I at the starting point.
    under_model: Totals,
    events: Events<'a>,
}

impl<'a> Normalisation<'a> {
    /// Reads the sample once. `start` needs no derivatives.
    pub fn new(
        source: &'a dyn AmplitudeSource,
        mc: &'a dyn EventStream,
        start: &Point,
        cache_bytes: u64,
    ) -> Result<Self, LikelihoodError> {
        let basis = source.basis();
        let (floats, couplings) = (basis.floats.contains(&true), source.couplings(start));
        let couplings: Vec<_> = couplings.iter().map(ComplexJet::number).collect();
        let fits = |block: &CachedBlock| 8 * (block.prepared.columns() as u64 + 1) * mc.rows() <= cache_bytes;
        let sum_batch = |batch: Batch| {
            let (mut gram, mut totals, mut kept) =
                (Gram::zeros(basis.size()), [Totals::default(); 2], Vec::new());
            for events in &batch.blocks {
                let block = CachedBlock::new(source, events);
                let amplitudes = source.amplitudes(&block.prepared, start);
                gram.add_block(basis, &amplitudes, &block.weight, Entries::All);
                if !gram.is_finite() {
                    let lane = (0..BLOCK)
                        .find(|lane| amplitudes.iter().any(|a| !a.get(*lane).norm_sqr().is_finite()))
                        .unwrap_or(0);
                    return Err(LikelihoodError::NotFinite {
                        sample: SampleRole::Mc,
                        row: events.first_row + lane as u64,
                    }
                    .into());
                }
                totals[0] += Totals::of(&block.weight);
                totals[1] +=
                    Totals::of(&intensity(basis, &couplings, &amplitudes).product(1.0, &block.weight));
                kept.extend(Some(block).filter(|block| floats && fits(block)));
            }
            Ok((gram, totals, kept))
        };
        let empty = (Gram::zeros(basis.size()), [Totals::default(); 2], Vec::new());
        let (gram, [totals, under_model], kept) =
            fold_batches(mc, empty, sum_batch, |sums, (gram, totals, kept)| {
                sums.0 += &gram;
                sums.1.iter_mut().zip(totals).for_each(|(sum, part)| *sum += part);
                sums.2.extend(kept);
                Ok(())
            })?;
        totals.require_weight(SampleRole::Mc)?;
        let events = match (floats, kept.is_empty()) {
            (false, _) => Events::NotNeeded,
            (true, false) => Events::Kept(kept),
            (true, true) => Events::Streamed(mc),
        };
        Ok(Self { source, gram, totals, under_model, events })
    }

    /// The same over an evenly spread part of a large sample, if steps cost something in its size.
    pub(crate) fn thinned(&self, start: &Point) -> Option<Self> {
        let Events::Kept(blocks) = &self.events else { return None };
        let stride = (blocks.len() * BLOCK / FEWEST_THINNED).min(MAX_THINNING);
        let blocks: Vec<CachedBlock> =
            blocks.iter().step_by(Some(stride).filter(|stride| *stride >= 4)?).cloned().collect();
        let (mut gram, mut totals) = (Gram::zeros(self.gram.size()), Totals::default());
        for block in &blocks {
            gram.add_block(
                self.source.basis(),
                &self.source.amplitudes(&block.prepared, start),
                &block.weight,
                Entries::All,
            );
            totals += Totals::of(&block.weight);
        }
        Some(Self { gram, totals, events: Events::Kept(blocks), ..*self })
    }

    /// The amplitudes' overlaps at the starting point.
    pub fn starting_gram(&self) -> &Gram {
        &self.gram
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// How many events drawn from the starting model would be as precise as this sample. Flat events are
    /// worth little for a narrow peak, since few lie on it.
    pub fn effective_events(&self) -> f64 {
        self.under_model.effective_events()
    }

    /// ln N and its derivatives, for the source's `couplings` at `point`.
    pub(crate) fn logarithm(
        &self,
        couplings: &[ComplexJet],
        point: &Point,
        order: Order,
    ) -> Result<Evaluation, StreamError> {
        let pass = Pass::new(self.source.basis(), couplings, Summand::Intensity(&self.gram), order);
        let add = |mut sums: Sums, block: &CachedBlock| {
            pass.add(&mut sums, &self.source.amplitudes(&block.prepared, point), &block.weight);
            sums
        };
        let sums = match &self.events {
            Events::NotNeeded => pass.sums_from(&self.gram),
            Events::Kept(blocks) => tree_reduce(
                blocks,
                BLOCKS_PER_TASK,
                &|blocks| blocks.iter().fold(pass.empty(), add),
                &Sums::merge,
            ),
            Events::Streamed(stream) => {
                let sum_batch = |batch: Batch| {
                    Ok(batch
                        .blocks
                        .iter()
                        .fold(pass.empty(), |sums, events| add(sums, &CachedBlock::new(self.source, events))))
                };
                fold_batches(*stream, pass.empty(), sum_batch, |sums, part| {
                    sums.absorb(&part);
                    Ok(())
                })?
            }
        };
        let Evaluation { value, gradient, mut hessian } = pass.finish(sums, point.variables());
        let gradient = gradient / value;
        hessian
            .indexed_iter_mut()
            .for_each(|((i, j), entry)| *entry = *entry / value - gradient[i] * gradient[j]);
        Ok(Evaluation { value: (value / self.totals.weight).ln(), gradient, hessian })
    }
}
