//! Toy experiments drawn from an analysis's own samples.
//!
//! Each sample stands for its whole population. A toy's signal is drawn from the MC weighted by the fitted density,
//! so it has the analysis's efficiency and resolution, and its background from the background's own sample where there
//! is one. Its MC and its background samples are resampled with replacement, and so have fluctuations of their own.
//!
//! A large MC sample is first thinned to some thousands of events, which follow the fitted density. Each stands for
//! many equal ones and is resampled as they would be, so a toy costs little, and its MC fluctuates as the whole does.

use std::collections::BTreeMap;
use std::sync::Arc;

use argand_core::random::{Purpose, stream};
use argand_core::{BATCH, BLOCK, Batch, Column, EventBlock, StreamError, TransformedStream, fold_batches};
use argand_likelihood::{EventLikelihood, Expecting, McMemory, SampleRole};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::pool::{Pool, Repeats};
use super::thinned_pool::thinned_mc;
use crate::analysis::{Analysis, FitParameters};
use crate::error::{Error, Result};
use crate::fit::{PreparedBackground, PreparedDataSet};

/// The MC is thinned to about so many events for each of the fit's variables, but to no fewer than the fewest.
const EVENTS_PER_VARIABLE: u64 = 250;
const FEWEST_EVENTS: u64 = 10_000;
/// Each toy has so many streams of random numbers for its MC samples, and as many again for its background samples.
const STREAMS: u64 = 1 << 14;

/// A background that has a sample.
struct SampledBackground {
    pool: Pool,
    /// Of the data.
    share: f64,
    /// As in [`PreparedBackground`].
    position: usize,
    identity: usize,
}

/// What one data set's toys are drawn from.
struct Population {
    mc: Pool,
    /// The first data set with the same MC sample.
    first_sharing: usize,
    backgrounds: Vec<SampledBackground>,
    events: usize,
    /// How many of a pool's columns are the backgrounds' densities.
    densities: usize,
    mean_purity: Option<f64>,
}

/// The samples of one data set of a toy.
pub(super) struct ToySet {
    data: TransformedStream<'static>,
    mc: TransformedStream<'static>,
    backgrounds: Vec<PreparedBackground>,
}

pub(super) struct ToyMaker {
    populations: Vec<Population>,
    seed: u64,
}

impl SampledBackground {
    /// `shares` are those of its data set's backgrounds.
    fn read(sample: &PreparedBackground, shares: &[f64]) -> Result<Self, StreamError> {
        let blocks = fold_batches(&sample.events, Vec::new(), Ok, |all, batch| {
            all.extend(batch.blocks.into_iter().map(|events| (events.clone(), events.weight)));
            Ok(())
        })?;
        Ok(Self {
            pool: Pool::new(blocks)?,
            share: shares[sample.position],
            position: sample.position,
            identity: sample.identity,
        })
    }
}

impl Population {
    fn data(&self, repeats: Repeats, generator: &mut ChaCha8Rng) -> Vec<Batch> {
        let kinds: Vec<f64> = (0..self.events).map(|_| generator.random()).collect();
        let mut blocks = Vec::new();
        let mut rest = self.events;
        let mut below = 0.0;
        for background in &self.backgrounds {
            let count = kinds.iter().filter(|kind| (below..below + background.share).contains(*kind)).count();
            blocks.extend(background.pool.draw(count, repeats, generator));
            rest -= count;
            below += background.share;
        }
        blocks.extend(self.mc.draw(rest, repeats, generator));
        for events in &mut blocks {
            events.columns.truncate(self.densities);
            events.columns.extend(self.mean_purity.map(Column::Uniform));
        }
        Batch::all_of(blocks)
    }
}

impl ToySet {
    /// With the source of a data set that was `staged` for the real samples.
    pub(super) fn staged_like(&self, staged: &PreparedDataSet) -> PreparedDataSet {
        PreparedDataSet {
            source: staged.source.clone(),
            rule: staged.rule,
            data: self.data.clone(),
            mc: self.mc.clone(),
            backgrounds: self.backgrounds.clone(),
            folds: Vec::new(),
            mc_memory: McMemory::ALL,
            bins: None,
        }
    }
}

impl ToyMaker {
    /// Toys that follow the likelihoods at the start of `joint`. Weighted data become as many unweighted events as
    /// they are worth.
    pub(super) fn new(
        analysis: &Analysis,
        joint: &FitParameters,
        staged: &[PreparedDataSet],
        likelihoods: &[EventLikelihood<'_>],
        seed: u64,
    ) -> Result<Self> {
        let events = FEWEST_EVENTS.max(EVENTS_PER_VARIABLE * joint.coordinates.free().len() as u64);
        Self::with_mc_events(events, analysis, joint, (staged, likelihoods), seed)
    }

    /// Makes toys as [`Self::new`] does, from about so many `events` of each MC sample.
    pub(super) fn with_mc_events(
        events: u64,
        analysis: &Analysis,
        joint: &FitParameters,
        (staged, likelihoods): (&[PreparedDataSet], &[EventLikelihood<'_>]),
        seed: u64,
    ) -> Result<Self> {
        let truth = joint.start();
        let mut pools = BTreeMap::new();
        let population = |index: usize| {
            let shares_mc = |other: &usize| Arc::ptr_eq(&staged[*other].mc.plain, &staged[index].mc.plain);
            let sharing = Vec::from_iter((0..staged.len()).filter(shares_mc));
            if sharing[0] == index {
                let expecting = |other: usize| Expecting {
                    is_folded: analysis.datasets[other].folds_flat_mc(),
                    omits_sampled: true,
                };
                let sets =
                    Vec::from_iter(sharing.iter().map(|other| (&likelihoods[*other], expecting(*other))));
                pools.extend(sharing.iter().copied().zip(thinned_mc(&sets, &truth, events)?));
            }
            let likelihood = &likelihoods[index];
            let shares: Vec<f64> = match &joint.mixtures[index] {
                Some(mixture) => mixture.backgrounds.iter().map(|id| truth[*id].number()).collect(),
                None => Vec::from_iter(likelihood.mean_purity().map(|purity| 1.0 - purity)),
            };
            let backgrounds =
                staged[index].backgrounds.iter().map(|sample| SampledBackground::read(sample, &shares));
            Ok(Population {
                mc: pools.remove(&index).unwrap_or_default(),
                first_sharing: sharing[0],
                backgrounds: backgrounds.collect::<Result<_, StreamError>>()?,
                events: likelihood.effective_events_of(SampleRole::Data).round() as usize,
                densities: likelihood.composition().densities(),
                mean_purity: likelihood.mean_purity(),
            })
        };
        let populations = (0..staged.len()).map(population).collect::<Result<_, StreamError>>();
        Ok(Self { populations: populations.map_err(Error::from_stream)?, seed })
    }

    /// Draws the data alone of each data set, with a lane for every event.
    pub(super) fn draw_events(&self) -> Vec<Vec<Batch>> {
        let mut generator = stream(self.seed, Purpose::Toys, 0);
        self.populations.iter().map(|population| population.data(Repeats::Apart, &mut generator)).collect()
    }

    /// Toy number `index`. Data sets that have a sample in common have its resampling in common too.
    pub(super) fn draw(&self, index: u64) -> Vec<ToySet> {
        let mut generator = stream(self.seed, Purpose::Toys, index);
        let bootstrap = |sample: u64| stream(self.seed, Purpose::Bootstrap, 2 * STREAMS * index + sample);
        let background = |sampled: &SampledBackground| PreparedBackground {
            position: sampled.position,
            identity: sampled.identity,
            events: TransformedStream::unchanged(Batch::all_of(
                sampled.pool.resample(&mut bootstrap(STREAMS + sampled.identity as u64)),
            )),
        };
        let mut sets: Vec<ToySet> = Vec::new();
        for population in &self.populations {
            let resampled_mc = Batch::all_of(
                population.mc.with_random_copies(&mut bootstrap(population.first_sharing as u64)),
            );
            let mc = match sets.get(population.first_sharing) {
                None => TransformedStream::unchanged(resampled_mc),
                // The rows are those of the earlier data set, but their weights and columns are this one's.
                Some(first) => {
                    let transform = move |events: &EventBlock| {
                        let row = events.first_row as usize;
                        Ok(resampled_mc[row / BATCH].blocks[row % BATCH / BLOCK].clone())
                    };
                    TransformedStream { plain: first.mc.plain.clone(), transform: Arc::new(transform) }
                }
            };
            sets.push(ToySet {
                data: TransformedStream::unchanged(population.data(Repeats::Counted, &mut generator)),
                mc,
                backgrounds: population.backgrounds.iter().map(background).collect(),
            });
        }
        sets
    }
}
