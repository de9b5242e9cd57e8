//! Toy experiments drawn from an analysis's own MC, and their fits.
//!
//! The MC, weighted by the fitted density, stands for the whole population. Toys drawn from it have the
//! analysis's efficiency, resolution and background, and the same MC normalises them exactly.

use argand_core::random::{Purpose, stream};
use argand_core::{
    BLOCK, Batch, Column, EventBlock, EventStream, Objective, Point, StreamError, fold_batches,
};
use argand_likelihood::{Composition, EventLikelihood, SampleRole};
use argand_minimiser::Minimum;
use ndarray::Array2;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::StandardNormal;

use crate::analysis::{Analysis, Joint};
use crate::error::{Error, Result};
use crate::fit::{Staged, minimised};
use crate::options::Options;

/// The MC is held in memory, at about a hundred bytes an event.
const MAX_POOL: u64 = 30_000_000;

/// Events to draw from, with replacement.
struct Pool {
    blocks: Vec<EventBlock>,
    /// The sum of the weights up to each lane of each block.
    cumulative: Vec<f64>,
}

impl Pool {
    fn read(
        sample: &dyn EventStream,
        weight: &(dyn Fn(&EventBlock) -> Column + Sync),
    ) -> Result<Self, StreamError> {
        let of_batch = |batch: Batch| {
            Ok(batch
                .blocks
                .into_iter()
                .map(|events| (weight(&events), EventBlock { generated: None, ..events }))
                .collect::<Vec<_>>())
        };
        fold_batches(sample, Self { blocks: Vec::new(), cumulative: Vec::new() }, of_batch, |pool, blocks| {
            for (weight, events) in blocks {
                if weight.lanes().iter().any(|weight| *weight < 0.0) {
                    return Err(Error::option("toys", "events cannot be drawn from an MC or background sample with negative weights; fit with one that has none").into());
                }
                weight
                    .lanes()
                    .iter()
                    .for_each(|weight| pool.cumulative.push(pool.cumulative.last().unwrap_or(&0.0) + weight));
                pool.blocks.push(events);
            }
            Ok(())
        })
    }

    /// `columns` are how many of the pool's are carried along.
    fn draw(&self, events: usize, columns: usize, generator: &mut ChaCha8Rng) -> Vec<EventBlock> {
        let total = self.cumulative.last().copied().unwrap_or(0.0);
        let mut places: Vec<f64> = (0..events).map(|_| total * generator.random::<f64>()).collect();
        places.sort_unstable_by(f64::total_cmp);
        let places: Vec<usize> = places
            .iter()
            .map(|place| self.cumulative.partition_point(|sum| sum <= place).min(self.cumulative.len() - 1))
            .collect();
        let block = |places: &[usize]| {
            let gather = |of: &dyn Fn(&EventBlock) -> &Column| {
                Column::from_slice(
                    &places
                        .iter()
                        .map(|place| of(&self.blocks[place / BLOCK]).get(place % BLOCK))
                        .collect::<Vec<_>>(),
                )
            };
            let vectors = |of: fn(&EventBlock) -> &Vec<argand_core::FourVector>| {
                (0..of(&self.blocks[0]).len())
                    .map(|particle| [0, 1, 2, 3].map(|axis| gather(&|block| &of(block)[particle][axis])))
                    .collect()
            };
            EventBlock {
                partner: vectors(|block| &block.partner),
                columns: (0..columns).map(|index| gather(&|block| &block.columns[index])).collect(),
                ..EventBlock::new(vectors(|block| &block.momenta), 0, places.len())
            }
        };
        places.chunks(BLOCK).map(block).collect()
    }
}

/// What one data set's toys are drawn from.
struct Source {
    mc: Pool,
    events: usize,
    densities: usize,
    mean_purity: Option<f64>,
    /// Each with its share of the data, and its size.
    subtracted: Vec<(Pool, f64, usize)>,
}

/// One data set of a toy: its data, and each subtracted sample with its share.
pub(super) struct ToySet(Vec<Batch>, Vec<(Vec<Batch>, f64)>);

pub(super) struct ToyMaker {
    sources: Vec<Source>,
    seed: u64,
}

impl ToyMaker {
    /// Toys that follow the likelihoods at `truth`. Weighted data become as many unweighted events as they are worth.
    pub(super) fn new(
        analysis: &Analysis,
        staged: &[Staged],
        likelihoods: &[EventLikelihood<'_>],
        truth: &Point,
        seed: u64,
    ) -> Result<Self> {
        let source = |(staged, likelihood): (&Staged, &EventLikelihood<'_>)| {
            let samples = if let Composition::Subtracted(samples) = likelihood.composition() {
                samples.as_slice()
            } else {
                &[]
            };
            let subtracted = samples.iter().zip(0..).filter(|((_, share), _)| *share > 0.0).map(
                |((sample, share), index)| {
                    Ok((
                        Pool::read(*sample, &|events| events.weight.clone())?,
                        *share,
                        likelihood.effective_events_of(SampleRole::Subtracted(index)).round() as usize,
                    ))
                },
            );
            Ok::<_, StreamError>(Source {
                mc: Pool::read(&staged.mc, &likelihood.expected_shares(truth)?)?,
                events: likelihood.effective_events_of(SampleRole::Data).round() as usize,
                densities: likelihood.composition().densities(),
                mean_purity: likelihood.mean_purity(),
                subtracted: subtracted.collect::<Result<_, StreamError>>()?,
            })
        };
        if analysis.datasets.iter().map(|set| set.mc.events()).sum::<u64>() > MAX_POOL {
            return Err(analysis.error(format!(
                "toys hold the MC in memory, and the limit is {MAX_POOL} events; fit again with part of it"
            )));
        }
        Ok(Self {
            sources: staged
                .iter()
                .zip(likelihoods)
                .map(source)
                .collect::<Result<_, _>>()
                .map_err(Error::from_stream)?,
            seed,
        })
    }

    pub(super) fn draw(&self, index: u64) -> Vec<ToySet> {
        let generator = &mut stream(self.seed, Purpose::Toys, index);
        let set = |source: &Source| {
            let kinds: Vec<f64> = (0..source.events)
                .filter(|_| !source.subtracted.is_empty())
                .map(|_| generator.random())
                .collect();
            let (mut blocks, mut subtracted, mut signal, mut below) =
                (Vec::new(), Vec::new(), source.events, 0.0);
            for (pool, share, size) in &source.subtracted {
                let count = kinds.iter().filter(|kind| (below..below + share).contains(kind)).count();
                blocks.extend(pool.draw(count, 0, generator));
                subtracted.push((vec![Batch { blocks: pool.draw(*size, 0, generator) }], *share));
                (signal, below) = (signal - count, below + share);
            }
            blocks.extend(source.mc.draw(signal, source.densities, generator));
            blocks
                .iter_mut()
                .for_each(|events| events.columns.extend(source.mean_purity.map(Column::Uniform)));
            ToySet(vec![Batch { blocks }], subtracted)
        };
        self.sources.iter().map(set).collect()
    }

    /// The fit of toy number `index`, and its covariance; `None` if it fails. `truth` is where its constraints'
    /// means scatter about, as repeated measurements would; without one they stay.
    pub(super) fn fit(
        &self,
        index: u64,
        joint: &Joint,
        likelihoods: &[EventLikelihood<'_>],
        truth: Option<&Point>,
        options: &Options,
    ) -> Result<Option<(Minimum, Array2<f64>)>> {
        let (sets, mut joint, mut generator) =
            (self.draw(index), joint.clone(), stream(self.seed, Purpose::ToyConstraints, index));
        if let Some(truth) = truth {
            joint.constraints = joint.constraints.measured_again(truth, || generator.sample(StandardNormal));
        }
        let toys = sets.iter().zip(likelihoods).map(|(ToySet(data, subtracted), own)| {
            let samples = subtracted.iter().map(|(sample, share)| (sample as &dyn EventStream, *share));
            let composition = if subtracted.is_empty() && own.composition().densities() > 0 {
                own.composition().clone()
            } else {
                Composition::Subtracted(samples.collect())
            };
            EventLikelihood::new(data, composition, own.normalisation().clone(), &joint.start())
        });
        let Ok(toys) = toys.collect::<Result<Vec<_>, _>>() else { return Ok(None) };
        let best = minimised(&joint, &toys, options)
            .map_err(Error::from_stream)?
            .map(|own| own.best)
            .filter(|best| best.converged);
        let Some((best, inverse)) = best.and_then(|best| Some((best.clone(), best.inverse_hessian?))) else {
            return Ok(None);
        };
        let mut covariance = inverse.clone();
        for toy in &toys {
            toy.excess_variance(&joint.coordinates.jets(&best.x))
                .map_err(Error::from_stream)?
                .iter()
                .for_each(|excess| covariance += &inverse.dot(excess).dot(&inverse));
        }
        Ok(Some((best, covariance)))
    }
}
