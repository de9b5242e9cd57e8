//! Importance sampling from a mixture of phase-space channels.

use argand_core::kinematics::dot;
use argand_core::{AmplitudeSource, BLOCK, Column, Decay, EventBlock, Lanes, Point, SamplingChannel, Subset};
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::sampler::Sampler;

/// The integrals are estimated this many times independently, and the scatter is the integration error.
pub(crate) const REPLICAS: usize = 12;
/// A mixture has at most this many channels. Each costs every point a density, so the broadest are left to the
/// rest.
const MAX_CHANNELS: usize = 96;
/// The channels' shares are chosen from this many points.
const PROBES: usize = 8192;
/// An event has at most this many particles.
pub(crate) const MAX_PARTICLES: usize = 6;
/// At most this many random numbers fix an event.
pub(crate) const MAX_DIMENSIONS: usize = 16;

/// A run is so many consecutive points of one channel's sequence.
pub(crate) const RUN: usize = 128;
/// One Sobol sequence fills this many runs.
const SEQUENCE_RUNS: usize = (1 << 16) / RUN;
/// So many events are made side by side.
const TOGETHER: usize = 16;

/// One run of a channel's scrambled Sobol sequence.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) channel: usize,
    pub(crate) index: usize,
}

/// Returns an event that lies on no boundary and has no symmetry.
pub fn ordinary_event(decay: &Decay) -> Vec<[f64; 4]> {
    let uniform = [0.37, 0.61, 0.23, 0.13, 0.71, 0.43, 0.83, 0.29, 0.57, 0.19, 0.67, 0.31, 0.79, 0.47];
    ChannelMixture::flat(decay).event(0, &uniform)[..decay.finals.len()].to_vec()
}

/// A mixture is a set of sampling channels, with the share of the points that each supplies.
#[derive(Clone, Debug)]
pub(crate) struct ChannelMixture {
    pub(crate) decay: Decay,
    channels: Vec<Sampler>,
    pub(crate) shares: Vec<f64>,
}

impl ChannelMixture {
    pub(crate) fn flat(decay: &Decay) -> Self {
        Self {
            decay: decay.clone(),
            channels: vec![Sampler::new(&SamplingChannel::flat(decay), decay)],
            shares: vec![1.0],
        }
    }

    /// Takes the source's channels, with shares that make the weights of `target` as even as they can be (Kleiss
    /// and Pittau, Comput. Phys. Commun. 83, 141).
    pub(crate) fn adapted(
        source: &dyn AmplitudeSource,
        point: &Point,
        target: impl Fn(&EventBlock) -> Column + Sync,
    ) -> Result<Self, SamplingError> {
        Self::adapted_in_turns(BLOCK / RUN, source, point, target)
    }

    /// Does as [`Self::adapted`], with the channels taking turns to supply so many `runs` of probes. With many channels,
    /// fewer runs take less time.
    pub(crate) fn adapted_in_turns(
        runs: usize,
        source: &dyn AmplitudeSource,
        point: &Point,
        target: impl Fn(&EventBlock) -> Column + Sync,
    ) -> Result<Self, SamplingError> {
        let mut channels = source.channels(point);
        let sharpness = |channel: &SamplingChannel| {
            channel.peaks().iter().map(|(_, peak)| (1.0 / peak.width).max(1.0)).product::<f64>()
        };
        channels.sort_by(|left, right| sharpness(right).total_cmp(&sharpness(left)));
        channels.truncate(MAX_CHANNELS - 1);
        channels.push(SamplingChannel::flat(source.decay()));
        let count = channels.len();
        let channels = channels.iter().map(|channel| Sampler::new(channel, source.decay())).collect();
        let mut mixture =
            Self { decay: source.decay().clone(), channels, shares: vec![1.0 / count as f64; count] };
        mixture.adapt_shares(runs, target)?;
        Ok(mixture)
    }

    /// Improves the shares step by step on a fixed set of probe points.
    fn adapt_shares(
        &mut self,
        in_turn: usize,
        target: impl Fn(&EventBlock) -> Column + Sync,
    ) -> Result<(), SamplingError> {
        let count = self.channels.len();
        let turns = 0..count * (PROBES / (in_turn * RUN)).div_ceil(count);
        let runs = turns.flat_map(|turn| {
            (0..in_turn).map(move |run| Run { channel: turn % count, index: turn / count * in_turn + run })
        });
        let probe = |runs: &[Run]| {
            let events = self.quasi_random_block(runs, u32::MAX);
            let densities = self.densities(&events);
            let moment =
                Column::combine([&target(&events), &self.weight_from(&densities)], |[target, weight]| {
                    target * target * weight
                });
            (densities, moment.product(1.0, &events.weight))
        };
        let probes: Vec<(Vec<Column>, Column)> =
            Vec::from_iter(runs).par_chunks(BLOCK / RUN).map(probe).collect();
        for _ in 0..8 {
            let mut gains = vec![0.0; count];
            for (densities, moment) in &probes {
                let weighted = Column::combine([moment, &self.weight_from(densities)], |[moment, weight]| {
                    moment * weight * weight
                });
                gains
                    .iter_mut()
                    .zip(densities)
                    .for_each(|(gain, density)| *gain += weighted.product(1.0, density).sum());
            }
            let wanted: Vec<f64> =
                self.shares.iter().zip(gains).map(|(share, gain)| share * gain.sqrt()).collect();
            let total: f64 = wanted.iter().sum();
            if !total.is_normal() {
                return Err(if total.is_finite() { SamplingError::Zero } else { SamplingError::NotFinite });
            }
            self.shares = wanted.iter().map(|wanted| wanted / total).collect();
        }
        // No channel starves, whatever the probes happened to miss.
        self.shares.iter_mut().for_each(|share| *share = 0.85 * *share + 0.15 / count as f64);
        Ok(())
    }

    fn densities(&self, events: &EventBlock) -> Vec<Column> {
        let mut known = std::collections::BTreeMap::new();
        let compute = |subset: &Subset| {
            if subset.size() == 1 || *subset == self.decay.all() {
                let mass = self.decay.mass_range(*subset)[usize::from(subset.size() > 1)];
                return [mass * mass, mass].map(Column::Uniform);
            }
            let momentum = events.momentum(*subset);
            let squared = dot(&momentum, &momentum);
            [squared.clone(), squared.map(f64::sqrt)]
        };
        self.channels
            .iter()
            .map(|channel| {
                channel.density(&mut |subset| known.entry(subset).or_insert_with_key(compute).clone())
            })
            .collect()
    }

    fn weight_from(&self, densities: &[Column]) -> Column {
        let mut density = Column::ZERO;
        self.shares
            .iter()
            .zip(densities)
            .for_each(|(share, of_channel)| density.add_scaled(*share, of_channel));
        density.map(|density| 1.0 / density)
    }

    /// Returns the weight that turns this mixture's events into flat phase space.
    pub(crate) fn weight(&self, events: &EventBlock) -> Column {
        self.weight_from(&self.densities(events))
    }

    pub(crate) fn event(&self, channel: usize, uniform: &[f64]) -> [[f64; 4]; MAX_PARTICLES] {
        let mut momenta = [[[0.0]; 4]; MAX_PARTICLES];
        self.channels[channel].events(uniform.as_chunks::<1>().0, &mut momenta);
        momenta.map(|momentum| momentum.map(|[component]| component))
    }

    /// Returns the numbers of some consecutive points of a run, from its point number `first` on.
    fn sobol_points(&self, run: Run, first: usize, replica: u32) -> [[f64; TOGETHER]; MAX_DIMENSIONS] {
        // A sequence that has run out is followed by one with another scrambling.
        let sequence = replica.wrapping_add((REPLICAS * (run.index / SEQUENCE_RUNS)) as u32);
        let seed = sequence.wrapping_mul(MAX_CHANNELS as u32).wrapping_add(run.channel as u32);
        let mut uniform = [[0.0; TOGETHER]; MAX_DIMENSIONS];
        for (set, four) in
            (0..).zip(uniform.chunks_mut(4)).take(SamplingChannel::dimensions(&self.decay).div_ceil(4))
        {
            for point in 0..TOGETHER {
                let coordinates = sobol_burley::sample_4d(
                    (run.index % SEQUENCE_RUNS * RUN + first + point) as u32,
                    set,
                    seed,
                );
                // The points are multiples of 2⁻²³ from 0; centring them keeps events off the boundary.
                four.iter_mut()
                    .zip(coordinates)
                    .for_each(|(axis, value)| axis[point] = f64::from(value) + 0.5f64.powi(24));
            }
        }
        uniform
    }

    /// Returns the events of as many `runs` as a block holds, or fewer. Each `replica` has its own scrambling.
    pub(crate) fn quasi_random_block(&self, runs: &[Run], replica: u32) -> EventBlock {
        let mut columns =
            Vec::from_iter(self.decay.finals.iter().map(|_| [(); 4].map(|()| Lanes::scratch())));
        for first in (0..BLOCK).step_by(TOGETHER) {
            let run = runs[first / RUN % runs.len()];
            let mut momenta = [[[0.0; TOGETHER]; 4]; MAX_PARTICLES];
            self.channels[run.channel].events(&self.sobol_points(run, first % RUN, replica), &mut momenta);
            for (column, values) in columns.as_flattened_mut().iter_mut().zip(momenta.as_flattened()) {
                column[first..][..TOGETHER].copy_from_slice(values);
            }
        }
        let momenta = columns
            .into_iter()
            .map(|momentum| self.decay.frame.in_laboratory(&momentum.map(Column::Varying)));
        EventBlock::new(momenta.collect(), 0, runs.len() * RUN)
    }

    /// Makes a block of events whose parent is at rest in the collision's frame.
    pub(crate) fn block(&self, events: &[[[f64; 4]; MAX_PARTICLES]], first_row: u64) -> EventBlock {
        let mut block = EventBlock::from_events(events, self.decay.finals.len(), first_row);
        block.momenta.iter_mut().for_each(|momentum| *momentum = self.decay.frame.in_laboratory(momentum));
        block
    }
}

/// Returns block number `index` of quasi-random events that follow no peak, for probing a model.
pub fn probe_events(decay: &Decay, index: usize) -> EventBlock {
    let runs: [Run; BLOCK / RUN] =
        std::array::from_fn(|run| Run { channel: 0, index: index * BLOCK / RUN + run });
    ChannelMixture::flat(decay).quasi_random_block(&runs, 0)
}
