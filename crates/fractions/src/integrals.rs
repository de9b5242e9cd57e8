//! The overlaps of a model's amplitudes over flat phase space, without efficiency.

use argand_core::{
    AmplitudeSource, BLOCK, Batch, ComplexJet, EventBlock, EventStream, Point, SamplingChannel, StreamError,
    fold_batches, tree_reduce,
};
use argand_likelihood::{CachedBlock, Gram, GramEntries};
use num_complex::Complex64;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::fractions::FractionValues;
use crate::mixture::ChannelMixture;

/// The integrals are estimated this many times independently, and the scatter is the integration error.
const REPLICAS: usize = 12;
/// One Sobol sequence fills this many blocks.
const SEQUENCE_BLOCKS: usize = (1 << 16) / BLOCK;
/// The smallest set of integration points has about this many blocks.
const BASIC_BLOCKS: usize = 8192 / BLOCK;
/// One replica takes at most this many blocks.
const MAX_BLOCKS: usize = (1 << 19) / BLOCK;

/// How far the engine's own integration goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// A few thousand points are taken, which is enough to choose a scale.
    Rough,
    /// About a hundred thousand points are taken, which is enough to compare one minimum with another.
    Moderate,
    /// Points are added until every fraction's error is under 0.003 percentage points for three bodies, 0.025
    /// for four, or 0.1 for more.
    Full,
}

/// The overlaps of a model's amplitudes at one point of the parameters, from several independent sets of events.
#[derive(Clone, Debug)]
pub struct Integrals {
    replicas: Vec<Gram>,
    /// The number of events used.
    pub events: u64,
}

/// Integration points are drawn from a mixture whose channels each supply a power of two of blocks, as Sobol
/// sequences like best.
pub(crate) struct IntegrationPoints {
    mixture: ChannelMixture,
    blocks: Vec<usize>,
}

impl IntegrationPoints {
    pub(crate) fn new(source: &dyn AmplitudeSource, point: &Point) -> Result<Self, SamplingError> {
        let basis = source.basis();
        let couplings = source.couplings(point);
        // Components that cancel must be integrated well too.
        let mut mixture = ChannelMixture::adapted(source, point, |events| {
            let amplitudes = source.amplitudes(&source.prepare(events), point);
            let parts = basis
                .components
                .iter()
                .map(|component| basis.partial_intensity(component, &couplings, &amplitudes));
            parts.fold(basis.intensity(&couplings, &amplitudes), |sum, part| sum + part).value().clone()
        })?;
        let blocks: Vec<usize> = mixture
            .shares
            .iter()
            .map(|share| 1 << (BASIC_BLOCKS as f64 * share).log2().round().max(0.0) as u32)
            .collect();
        let total = blocks.iter().sum::<usize>() as f64;
        mixture.shares = blocks.iter().map(|blocks| *blocks as f64 / total).collect();
        Ok(Self { mixture, blocks })
    }

    /// Lists each channel and block that belongs to the multiples of the basic allocation in `range`.
    pub(crate) fn tasks(&self, range: std::ops::Range<usize>) -> Vec<(usize, usize)> {
        let of_channel = |(channel, blocks): (usize, &usize)| {
            (range.start * blocks..range.end * blocks).map(move |block| (channel, block))
        };
        self.blocks.iter().enumerate().flat_map(of_channel).collect()
    }

    pub(crate) fn events(&self, (channel, block): (usize, usize), replica: usize) -> EventBlock {
        // A sequence that has run out is followed by one with another scrambling.
        let seed = replica + REPLICAS * (block / SEQUENCE_BLOCKS);
        let events = self.mixture.quasi_random_block(channel, block % SEQUENCE_BLOCKS, seed as u32);
        EventBlock { weight: self.mixture.weight(&events), ..events }
    }

    fn block(&self, source: &dyn AmplitudeSource, task: (usize, usize), replica: usize) -> CachedBlock {
        CachedBlock::new(source, &self.events(task, replica))
    }

    /// Prepares the smallest complete set of points.
    pub(crate) fn coarse_blocks(&self, source: &dyn AmplitudeSource) -> Vec<CachedBlock> {
        self.tasks(0..1).into_par_iter().map(|task| self.block(source, task, 0)).collect()
    }
}

impl Integrals {
    /// Integrates by quasi-random points on the model's peaks. The result depends on the model alone, not on a
    /// seed.
    pub fn internal(
        source: &dyn AmplitudeSource,
        point: &Point,
        precision: Precision,
    ) -> Result<Self, SamplingError> {
        let basis = source.basis();
        let points = IntegrationPoints::new(source, point)?;
        let target = match SamplingChannel::dimensions(source.decay()) {
            ..=2 => 3e-5,
            3..=5 => 2.5e-4,
            _ => 1e-3,
        };
        let replicas = if precision == Precision::Rough { 1 } else { REPLICAS };
        let mut integrals = Self { replicas: vec![Gram::zeros(basis.size()); replicas], events: 0 };
        let mut multiples = 0..1;
        loop {
            let tasks = points.tasks(multiples.clone());
            integrals.replicas.par_iter_mut().enumerate().for_each(|(replica, gram)| {
                let sum_tasks = |tasks: &[(usize, usize)]| {
                    let mut sum = Gram::zeros(basis.size());
                    for block in tasks.iter().map(|task| points.block(source, *task, replica)) {
                        sum.add_block(
                            basis,
                            &block.amplitudes(source, point),
                            &block.weight,
                            GramEntries::All,
                        );
                    }
                    sum
                };
                *gram += &tree_reduce(&tasks, 8, &sum_tasks, &|mut sum, other| {
                    sum += &other;
                    sum
                });
            });
            integrals.events += (tasks.len() * replicas * BLOCK) as u64;
            if !integrals.gram().is_finite() {
                return Err(SamplingError::NotFinite);
            }
            let is_enough = || integrals.errors(source, point).fractions.iter().all(|error| *error < target);
            if precision != Precision::Full || 4 * tasks.len() > MAX_BLOCKS || is_enough() {
                return Ok(integrals);
            }
            multiples = multiples.end..2 * multiples.end;
        }
    }

    /// Integrates over about a thousand points that are flat in phase space. They may miss a narrow peak.
    pub fn glance(source: &dyn AmplitudeSource, point: &Point) -> Self {
        let points = IntegrationPoints { mixture: ChannelMixture::flat(source.decay()), blocks: vec![2] };
        let mut gram = Gram::zeros(source.basis().size());
        for block in points.coarse_blocks(source) {
            gram.add_block(source.basis(), &block.amplitudes(source, point), &block.weight, GramEntries::All);
        }
        Self { replicas: vec![gram], events: 2 * BLOCK as u64 }
    }

    /// Integrates over generator-level events, which must be flat in phase space once weighted.
    pub fn over_sample(
        source: &dyn AmplitudeSource,
        sample: &dyn EventStream,
        point: &Point,
    ) -> Result<Self, StreamError> {
        let basis = source.basis();
        let sum_blocks = |batch: Batch| {
            let sum_block = |events: &EventBlock| {
                let mut gram = Gram::zeros(basis.size());
                gram.add_block(
                    basis,
                    &source.amplitudes(&source.prepare(events), point),
                    &events.weight,
                    GramEntries::All,
                );
                gram
            };
            Ok(batch.blocks.iter().map(sum_block).collect::<Vec<_>>())
        };
        let mut turns = (0..REPLICAS).cycle();
        let mut replicas = fold_batches(
            sample,
            vec![Gram::zeros(basis.size()); REPLICAS],
            sum_blocks,
            |replicas, grams| {
                grams.iter().zip(&mut turns).for_each(|(gram, turn)| replicas[turn] += gram);
                Ok(())
            },
        )?;
        replicas.retain(|gram| gram.weight != 0.0);
        Ok(Self { replicas, events: sample.rows() })
    }

    /// Returns the overlaps, summed over the replicas.
    pub fn gram(&self) -> Gram {
        let mut sum = Gram::zeros(self.replicas.first().map_or(0, Gram::size));
        self.replicas.iter().for_each(|replica| sum += replica);
        sum
    }

    /// Whether anything can be said: there are events, and the model is finite at all of them.
    pub fn is_usable(&self) -> bool {
        let gram = self.gram();
        gram.weight > 0.0 && gram.is_finite()
    }

    /// Returns the fit fractions and interference fractions for the couplings at `point`.
    pub fn values(&self, source: &dyn AmplitudeSource, point: &Point) -> FractionValues {
        FractionValues::new(source.basis(), &self.gram(), &numbers(source, point))
    }

    /// Returns the jackknife errors of whatever `statistic` computes from the overlaps.
    fn jackknife(&self, statistic: impl Fn(&Gram) -> Vec<f64>) -> Vec<f64> {
        let total = self.gram();
        let count = self.replicas.len() as f64;
        let central = statistic(&total);
        let mut squares = vec![0.0; central.len()];
        for replica in &self.replicas {
            let mut rest = total.clone();
            rest.add_scaled(-1.0, replica);
            rest.weight -= replica.weight;
            squares
                .iter_mut()
                .zip(statistic(&rest).iter().zip(&central))
                .for_each(|(sum, (value, central))| *sum += (value - central).powi(2));
        }
        squares.iter().map(|sum| (sum * (count - 1.0) / count).sqrt()).collect()
    }

    /// Returns the integration error of each of the [`Self::values`]. They are NaN for a sample of a single block.
    pub fn errors(&self, source: &dyn AmplitudeSource, point: &Point) -> FractionValues {
        let basis = source.basis();
        let couplings = numbers(source, point);
        let mut fractions =
            self.jackknife(|gram| FractionValues::new(basis, gram, &couplings).all().collect());
        let interference = fractions.split_off(basis.reported().count());
        FractionValues { fractions, interference }
    }

    /// Returns the largest ratio, either way, between an amplitude's mean square here and in `exact`, among those
    /// that statistics cannot explain. The result is `None` if the sample looks flat.
    pub fn departure_from(&self, exact: &Self) -> Option<f64> {
        let means =
            |gram: &Gram| (0..gram.size()).map(|n| gram.get(n, n).re / gram.weight).collect::<Vec<_>>();
        let found = means(&self.gram());
        let expected = means(&exact.gram());
        let rows =
            found.iter().zip(&expected).zip(self.jackknife(means).into_iter().zip(exact.jackknife(means)));
        // The errors come from few replicas, so their tails are long and the limit is wide.
        let significant = rows.filter(|((found, expected), (error, exact_error))| {
            (*found - *expected).abs() > (8.0 * error.hypot(*exact_error)).max(0.01 * *expected)
        });
        significant.map(|((found, expected), _)| (found / expected).max(expected / found)).reduce(f64::max)
    }
}

/// Returns the values of a source's couplings, without derivatives.
pub(crate) fn numbers(source: &dyn AmplitudeSource, point: &Point) -> Vec<Complex64> {
    source.couplings(point).iter().map(ComplexJet::number).collect()
}
