//! Quasi-random points that follow a model's peaks, over which it is integrated.

use argand_core::{AmplitudeSource, BLOCK, Decay, EventBlock, Peak, Point, SamplingChannel, Subset};
use argand_likelihood::CachedBlock;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::mixture::{ChannelMixture, RUN, Run};

/// The smallest set of integration points has about this many runs.
const BASIC_RUNS: usize = 4096 / RUN;
/// Rough and coarse integrals take so many times the smallest set, and shared ones the second number.
pub(crate) const ROUGH_MULTIPLES: usize = 2;
const SHARED_MULTIPLES: usize = 12;

/// The runs that fill one block.
pub(crate) type Task = Vec<Run>;

/// Integration points are drawn from a mixture whose channels each supply a power of two of runs, as Sobol
/// sequences like best.
pub struct IntegrationPoints {
    mixture: ChannelMixture,
    runs: Vec<usize>,
}

impl IntegrationPoints {
    /// Fits the mixture to a source at `point`.
    pub fn new(source: &dyn AmplitudeSource, point: &Point) -> Result<Self, SamplingError> {
        let basis = source.basis();
        let couplings = source.couplings(point);
        // Components that cancel must be integrated well too.
        let mut mixture = ChannelMixture::adapted_in_turns(1, source, point, |events| {
            let amplitudes = source.amplitudes(&source.prepare(events), point);
            let parts = basis
                .components
                .iter()
                .map(|component| basis.partial_intensity(component, &couplings, &amplitudes));
            parts.fold(basis.intensity(&couplings, &amplitudes), |sum, part| sum + part).value().clone()
        })?;
        let runs = mixture
            .shares
            .iter()
            .map(|share| 1 << (BASIC_RUNS as f64 * share).log2().round().max(0.0) as u32);
        let runs: Vec<usize> = runs.collect();
        let total = runs.iter().sum::<usize>() as f64;
        mixture.shares = runs.iter().map(|runs| *runs as f64 / total).collect();
        Ok(Self { mixture, runs })
    }

    /// Makes a set of about a thousand points that are flat in phase space.
    pub(crate) fn flat(decay: &Decay) -> Self {
        Self { mixture: ChannelMixture::flat(decay), runs: vec![1024 / RUN] }
    }

    /// Returns the number of points in the smallest set.
    pub(crate) fn count(&self) -> usize {
        RUN * self.runs.iter().sum::<usize>()
    }

    /// Lists the blocks that belong to the multiples of the smallest set in `range`.
    pub(crate) fn tasks(&self, range: std::ops::Range<usize>) -> Vec<Task> {
        let of_channel = |(channel, runs): (usize, &usize)| {
            (range.start * runs..range.end * runs).map(move |index| Run { channel, index })
        };
        let runs = Vec::from_iter(self.runs.iter().enumerate().flat_map(of_channel));
        runs.chunks(BLOCK / RUN).map(<[Run]>::to_vec).collect()
    }

    pub(crate) fn events(&self, task: &Task, replica: usize) -> EventBlock {
        let events = self.mixture.quasi_random_block(task, replica as u32);
        EventBlock { weight: self.mixture.weight(&events).product(1.0, &events.weight), ..events }
    }

    /// Prepares about ten thousand points.
    pub(crate) fn coarse_blocks(&self, source: &dyn AmplitudeSource) -> Vec<CachedBlock> {
        self.tasks(0..ROUGH_MULTIPLES)
            .par_iter()
            .map(|task| CachedBlock::new(source, &self.events(task, 0)))
            .collect()
    }
}

/// One set of points for several models that differ little. Its error nearly cancels in any difference between them.
pub struct SharedPoints {
    decay: Decay,
    peaks: Vec<(Subset, Peak)>,
    pub(crate) blocks: Vec<EventBlock>,
}

fn peaks_of(source: &dyn AmplitudeSource, point: &Point) -> Vec<(Subset, Peak)> {
    source.channels(point).iter().flat_map(SamplingChannel::peaks).collect()
}

impl SharedPoints {
    /// Makes points that follow a source at `point`.
    pub fn new(source: &dyn AmplitudeSource, point: &Point) -> Result<Self, SamplingError> {
        let points = IntegrationPoints::new(source, point)?;
        let blocks =
            points.tasks(0..SHARED_MULTIPLES).par_iter().map(|task| points.events(task, 0)).collect();
        Ok(Self { decay: source.decay().clone(), peaks: peaks_of(source, point), blocks })
    }

    /// Whether they fill the phase space of this decay, which may tell identical particles apart.
    pub fn are_of(&self, decay: &Decay) -> bool {
        let masses = |decay: &Decay| Vec::from_iter(decay.finals.iter().map(|particle| particle.mass));
        let own = &self.decay;
        (own.parent_mass, masses(own), &own.narrow, own.frame, own.is_oriented())
            == (decay.parent_mass, masses(decay), &decay.narrow, decay.frame, decay.is_oriented())
    }

    /// Whether they follow every peak of another source too.
    pub fn follow(&self, source: &dyn AmplitudeSource, point: &Point) -> bool {
        let is_followed = |(subset, peak): &(Subset, Peak)| {
            self.peaks.iter().any(|(own_subset, own)| {
                own_subset == subset
                    && (own.mass - peak.mass).abs() < own.width
                    && own.width < 2.0 * peak.width
            })
        };
        self.are_of(source.decay()) && peaks_of(source, point).iter().all(is_followed)
    }
}
