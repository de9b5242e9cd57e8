//! The first reading of an MC sample: the sums that no step repeats, and the blocks that are kept.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use argand_core::{
    AmplitudeSource, BLOCK, Batch, ComplexJet, EventBlock, EventStream, GatheredEvents, PartialSum, Point,
    StreamError, SumTree, fold_share, run_length,
};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::cache::{CachedBlock, EventBins, KeptBatches, WeightTotals};
use crate::error::{LikelihoodError, SampleRole};
use crate::gram::{Gram, GramEntries};
use crate::importance::Importance;
use crate::mc_memory::McMemory;
use crate::moments::{MomentLayout, MomentTables, Moments};

/// Over fewer MC events a direct sum costs no more than the moments' tables.
const FEWEST_FOR_MOMENTS: u64 = 60_000;

/// Amplitudes that only the errors need are kept in single precision if they would take more bytes than this.
const MOST_BYTES_IN_FULL: u64 = 64 << 20;

/// Bins in which a fit is compared with its data.
pub trait ComparisonBins: Send + Sync {
    /// Returns the number of bins.
    fn bins(&self) -> usize;

    /// Returns the bin of each event of a block.
    fn places(&self, events: &EventBlock) -> EventBins;
}

/// The sums over MC events that no step repeats.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct McSums {
    /// The overlaps of the amplitudes at the starting point.
    pub(crate) gram: Gram,
    pub(crate) totals: WeightTotals,
    /// The weighted sum Σ v B of each background's density.
    pub(crate) backgrounds: Vec<f64>,
    /// Whether the blocks are kept.
    pub(crate) is_kept: bool,
}

impl PartialSum for McSums {
    fn absorb(&mut self, later: Self) {
        self.gram += &later.gram;
        self.totals += later.totals;
        self.backgrounds.iter_mut().zip(later.backgrounds).for_each(|(sum, part)| *sum += part);
        self.is_kept &= later.is_kept;
    }
}

impl McSums {
    pub(crate) fn zeros(source: &dyn AmplitudeSource, backgrounds: usize) -> Self {
        Self {
            gram: Gram::zeros(source.basis().size()),
            totals: WeightTotals::default(),
            backgrounds: vec![0.0; backgrounds],
            is_kept: true,
        }
    }

    pub(crate) fn add(
        &mut self,
        source: &dyn AmplitudeSource,
        block: &CachedBlock,
        amplitudes: &[ComplexJet],
    ) {
        self.gram.add_block(source.basis(), amplitudes, &block.weight, GramEntries::All);
        self.totals += WeightTotals::of(block);
        for (sum, density) in self.backgrounds.iter_mut().zip(&block.backgrounds) {
            *sum += density.product(1.0, &block.weight).sum();
        }
    }
}

/// This gathers batches into runs, and tabulates the moments of each run once it is complete. A table for each
/// batch would cost more to add up than to fill.
struct MomentRuns {
    layout: MomentLayout,
    batches: usize,
    open: Mutex<BTreeMap<usize, KeptBatches>>,
    tree: SumTree<MomentTables>,
}

impl MomentRuns {
    /// Lays out the tables for the shapes at `point`, if moments apply and pay.
    fn new(source: &dyn AmplitudeSource, mc: &dyn EventStream, point: &Point) -> Option<Self> {
        let layout = (mc.rows() >= FEWEST_FOR_MOMENTS).then(|| MomentLayout::new(source, point)).flatten()?;
        Some(Self { layout, batches: mc.batches(), open: Mutex::default(), tree: SumTree::default() })
    }

    fn finish(self, mc: &dyn EventStream) -> Result<Option<Moments>, StreamError> {
        Ok(self.tree.total(mc.team().as_deref())?.map(|tables| Moments::new(self.layout, tables)))
    }

    fn add(&self, source: &dyn AmplitudeSource, position: usize, blocks: Vec<CachedBlock>) {
        let length = run_length(self.batches);
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let run = position / length;
        let mut batches = open.remove(&run).unwrap_or_default();
        batches.push((position, blocks));
        if batches.len() < length.min(self.batches - run * length) {
            open.insert(run, batches);
            return;
        }
        drop(open);
        batches.sort_by_key(|(position, _)| *position);
        let mut tables = self.layout.empty();
        batches
            .iter()
            .flat_map(|(_, blocks)| blocks)
            .for_each(|block| self.layout.add(&mut tables, source, block));
        self.tree.add(run, tables);
    }
}

/// How an MC sample is read.
#[derive(Clone, Copy)]
pub struct McReading<'a> {
    /// The first columns of its blocks are the densities of so many backgrounds.
    pub backgrounds: usize,
    pub memory: McMemory,
    /// The bins in which the fit is compared with the data, if it is.
    pub binning: Option<&'a dyn ComparisonBins>,
}

/// Takes the moments of a sample again from its `kept` blocks, on panels that follow the shapes at `point`.
pub(crate) fn moments_at(
    source: &dyn AmplitudeSource,
    mc: &dyn EventStream,
    kept: &KeptBatches,
    point: &Point,
) -> Result<Option<Moments>, StreamError> {
    let Some(runs) = MomentRuns::new(source, mc, point) else { return Ok(None) };
    kept.par_iter().for_each(|(position, blocks)| runs.add(source, *position, blocks.clone()));
    runs.finish(mc)
}

/// The events that are kept for the errors, and those for the first steps.
#[derive(Default, Serialize, Deserialize)]
struct ThinnedSamples([GatheredEvents; 2]);

impl PartialSum for ThinnedSamples {
    fn absorb(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(events, more)| events.absorb(more));
    }
}

/// What the first reading of an MC sample leaves.
pub(crate) struct FirstReading {
    pub(crate) sums: McSums,
    pub(crate) kept: KeptBatches,
    pub(crate) moments: Option<Moments>,
    /// These are the thinned samples that [`McMemory`] asks for. Every process has all of each.
    pub(crate) for_errors: Option<Vec<Batch>>,
    pub(crate) for_steps: Option<Vec<Batch>>,
}

/// Names the first event of a block at which an amplitude is not finite.
fn not_finite(block: &CachedBlock, amplitudes: &[ComplexJet]) -> LikelihoodError {
    let is_at_fault =
        |lane: &usize| amplitudes.iter().any(|amplitude| !amplitude.get(*lane).norm_sqr().is_finite());
    let lane = (0..BLOCK).find(is_at_fault).unwrap_or(0);
    LikelihoodError::NotFinite { sample: SampleRole::Mc, row: block.first_row + lane as u64 }
}

/// Reads an MC sample for the first time.
pub(crate) fn read(
    source: &dyn AmplitudeSource,
    mc: &dyn EventStream,
    reading: McReading<'_>,
    start: &Point,
) -> Result<FirstReading, StreamError> {
    let team = mc.team();
    let rows = mc.rows().div_ceil(team.as_ref().map_or(1, |team| team.size() as u64));
    let runs = MomentRuns::new(source, mc, start);
    let steps_are_costly = runs.is_none() && source.basis().floats.contains(&true);
    let shares = [reading.memory.for_errors, reading.memory.for_steps.filter(|_| steps_are_costly)];
    let importance = match shares {
        [None, None] => None,
        _ => Importance::new(source, mc, reading.backgrounds, start)?,
    };
    let shares = shares.map(|share| share.filter(|_| importance.is_some()));
    let sum_tree = SumTree::default();
    let thinned_tree = SumTree::default();
    let read_batch = |position, batch: Batch| {
        let mut sums = McSums::zeros(source, reading.backgrounds);
        let mut thinned = ThinnedSamples::default();
        let mut blocks = Vec::new();
        for events in batch.blocks {
            let mut block = CachedBlock::with_backgrounds(source, &events, reading.backgrounds);
            let amplitudes = block.amplitudes(source, start);
            sums.add(source, &block, &amplitudes);
            if !sums.gram.is_finite() {
                return Err(not_finite(&block, &amplitudes).into());
            }
            if let Some(importance) = importance.as_ref().map(|importance| importance.of(&block, &amplitudes))
            {
                for (gathered, share) in thinned.0.iter_mut().zip(shares) {
                    let Some(share) = share else { continue };
                    gathered.push_thinned(
                        &events,
                        &importance.map(|importance| (share * importance).min(1.0)),
                        0,
                    );
                }
            }
            let bytes = block.bytes(source) * rows;
            let is_compact =
                reading.memory.is_only_for_errors && block.bytes(source) * mc.rows() > MOST_BYTES_IN_FULL;
            sums.is_kept = (if is_compact { bytes / 2 } else { bytes }) <= reading.memory.cache_bytes;
            if sums.is_kept {
                let binning = reading.binning.filter(|_| shares[0].is_none());
                block.places = binning.map(|binning| binning.places(&events));
                blocks.push(if is_compact {
                    block.into_compact(&amplitudes)
                } else {
                    block.into_kept(&amplitudes, source)
                });
            } else if runs.is_some() {
                blocks.push(block);
            }
        }
        runs.iter().for_each(|runs| runs.add(source, position, blocks.clone()));
        let kept = sums.is_kept.then_some((position, blocks));
        sum_tree.add(position, sums);
        thinned_tree.add(position, thinned);
        Ok(kept)
    };
    let kept = fold_share(mc, Vec::new(), read_batch, |all, kept| {
        all.extend(kept);
        Ok(())
    })?;
    let ThinnedSamples([for_errors, for_steps]) = thinned_tree.total(team.as_deref())?.unwrap_or_default();
    Ok(FirstReading {
        sums: sum_tree.total(team.as_deref())?.unwrap_or_else(|| McSums::zeros(source, reading.backgrounds)),
        kept,
        moments: runs.map(|runs| runs.finish(mc)).transpose()?.flatten(),
        for_errors: shares[0].map(|_| for_errors.into_batches()),
        for_steps: shares[1].map(|_| for_steps.into_batches()),
    })
}
