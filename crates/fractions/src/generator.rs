//! Unweighted events, by accept-reject on importance-sampled candidates.

use std::f64::consts::TAU;
use std::ops::Range;

use argand_core::random::{Purpose, stream};
use argand_core::{
    AmplitudeSource, BATCH, BLOCK, Batch, Column, Decay, EventBlock, EventStream, Point, Progress,
    SamplingChannel, Visitor,
};
use nalgebra::{Quaternion, UnitQuaternion, Vector3};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::Open01;
use rayon::prelude::*;

use crate::error::SamplingError;
use crate::mixture::{ChannelMixture, MAX_DIMENSIONS, MAX_PARTICLES};

/// This many blocks of candidates are drawn between two looks at the envelope. Even the smallest sample sees one
/// whole round.
const ROUND: u64 = (32_768 / BLOCK) as u64;
/// The envelope stays this far above the largest weight seen.
const MARGIN: f64 = 1.1;
const LOWEST_EFFICIENCY: f64 = 1e-5;

/// This says how generated events are distributed.
#[derive(Clone, Copy)]
pub enum GeneratingDensity<'a> {
    /// The events are flat in the phase space of this decay.
    Flat(&'a Decay),
    /// The events follow this source's intensity at this point.
    Model(&'a dyn AmplitudeSource, &'a Point),
}

/// The random numbers of one candidate. Every candidate takes equally many, so any can be found again.
struct Candidate {
    channel: usize,
    uniform: [f64; MAX_DIMENSIONS],
    threshold: f64,
    orientation: [f64; 3],
}

/// A generated sample. It holds only which candidates were accepted, and makes their momenta when it is read.
#[derive(Clone, Debug)]
pub struct GeneratedSample {
    mixture: ChannelMixture,
    seed: u64,
    purpose: Purpose,
    accepted: Vec<u64>,
}

impl GeneratedSample {
    /// Generates so many `events` by accept-reject.
    ///
    /// A candidate of weight w is accepted if w/u exceeds the envelope, with u uniform. Keeping w/u lets a
    /// raised envelope thin the events accepted earlier, exactly as if it had always been that high.
    pub fn new(
        density: GeneratingDensity<'_>,
        events: u64,
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Self, SamplingError> {
        let couplings = if let GeneratingDensity::Model(source, point) = density {
            source.couplings(point)
        } else {
            Vec::new()
        };
        let intensity = |events: &EventBlock| match density {
            GeneratingDensity::Flat(_) => Column::ONE,
            GeneratingDensity::Model(source, point) => {
                source.intensity(events, &couplings, point).value().clone()
            }
        };
        let (mixture, purpose) = match density {
            GeneratingDensity::Flat(decay) => (ChannelMixture::flat(decay), Purpose::FlatEvents),
            GeneratingDensity::Model(source, point) => {
                (ChannelMixture::adapted(source, point, intensity)?, Purpose::ModelEvents)
            }
        };
        let mut sample = Self { mixture, seed, purpose, accepted: Vec::new() };

        progress.begin("generating", events);
        let mut envelope = 0.0;
        let mut scores = Vec::<(u64, f64)>::new();
        let mut blocks = 0;
        let mut reported = 0;
        while blocks == 0 || (scores.len() as u64) < events {
            let round: Vec<_> = (blocks..blocks + ROUND)
                .into_par_iter()
                .map(|block| sample.weigh(block, &intensity, envelope))
                .collect::<Result<_, _>>()?;
            blocks += ROUND;
            let largest = round.iter().map(|(largest, _)| *largest).fold(0.0, f64::max);
            if MARGIN * largest > envelope {
                envelope = MARGIN * largest;
                scores.retain(|(_, score)| *score > envelope);
            }
            scores.extend(
                round.into_iter().flat_map(|(_, scores)| scores).filter(|(_, score)| *score > envelope),
            );
            if (scores.len() as f64 + 20.0) < LOWEST_EFFICIENCY * (blocks * BLOCK as u64) as f64 {
                return Err(SamplingError::Spike);
            }
            let done = events.min(scores.len() as u64).max(reported);
            progress.advance(done - std::mem::replace(&mut reported, done));
        }
        sample.accepted = scores.into_iter().map(|(candidate, _)| candidate).take(events as usize).collect();
        Ok(sample)
    }

    fn generator_at(&self, candidate: u64) -> ChaCha8Rng {
        let mut generator = stream(self.seed, self.purpose, 0);
        // A candidate takes five numbers besides those of phase space, and each number two words.
        generator.set_word_pos(
            u128::from(candidate) * 2 * (SamplingChannel::dimensions(&self.mixture.decay) as u128 + 5),
        );
        generator
    }

    fn candidate(&self, generator: &mut ChaCha8Rng) -> Candidate {
        let mut next = || generator.sample::<f64, _>(Open01);
        let mut choice = next();
        let channel = self.mixture.shares.iter().position(|share| {
            choice -= share;
            choice < 0.0
        });
        let mut uniform = [0.0; MAX_DIMENSIONS];
        uniform[..SamplingChannel::dimensions(&self.mixture.decay)].fill_with(&mut next);
        Candidate {
            channel: channel.unwrap_or(0),
            uniform,
            threshold: next(),
            orientation: [next(), next(), next()],
        }
    }

    /// Returns a block's largest weight, and its candidates that pass the `envelope` with their w/u.
    fn weigh(
        &self,
        block: u64,
        intensity: &impl Fn(&EventBlock) -> Column,
        envelope: f64,
    ) -> Result<(f64, Vec<(u64, f64)>), SamplingError> {
        let mut generator = self.generator_at(block * BLOCK as u64);
        let candidates: Vec<Candidate> = (0..BLOCK).map(|_| self.candidate(&mut generator)).collect();
        let momenta: Vec<_> = candidates
            .iter()
            .map(|candidate| self.mixture.event(candidate.channel, &candidate.uniform))
            .collect();
        let events = self.mixture.block(&momenta, 0);
        let weights = intensity(&events).product(1.0, &self.mixture.weight(&events)).lanes();
        if !weights.iter().all(|weight| weight.is_finite()) {
            return Err(SamplingError::NotFinite);
        }
        let scores = (block * BLOCK as u64..)
            .zip(weights.iter().zip(&candidates).map(|(weight, candidate)| weight / candidate.threshold));
        Ok((
            weights.iter().copied().fold(0.0, f64::max),
            scores.filter(|(_, score)| *score > envelope).collect(),
        ))
    }

    /// Returns the momenta of one candidate, turned to a uniformly random orientation unless it was accepted with its own.
    fn event(&self, index: u64) -> [[f64; 4]; MAX_PARTICLES] {
        let candidate = self.candidate(&mut self.generator_at(index));
        let momenta = self.mixture.event(candidate.channel, &candidate.uniform);
        if self.mixture.decay.is_oriented() {
            return momenta;
        }
        let [share, first, second] = candidate.orientation;
        let (sin_first, cos_first) = (TAU * first).sin_cos();
        let (sin_second, cos_second) = (TAU * second).sin_cos();
        let near = share.sqrt();
        let far = (1.0 - share).sqrt();
        let rotation = UnitQuaternion::new_unchecked(Quaternion::new(
            near * sin_first,
            near * cos_first,
            far * sin_second,
            far * cos_second,
        ))
        .to_rotation_matrix();
        momenta.map(|[energy, x, y, z]| {
            let turned = rotation * Vector3::new(x, y, z);
            [energy, turned.x, turned.y, turned.z]
        })
    }
}

impl EventStream for GeneratedSample {
    fn rows(&self) -> u64 {
        self.accepted.len() as u64
    }

    fn batches(&self) -> usize {
        self.accepted.len().div_ceil(BATCH)
    }

    fn visit(&self, positions: Range<usize>, visitor: &Visitor<'_>) {
        let batches = self.accepted.chunks(BATCH).enumerate().take(positions.end).skip(positions.start);
        let _ = batches.par_bridge().try_for_each(|(position, accepted)| {
            let block = |(first_row, accepted): (usize, &[u64])| {
                let events: Vec<_> = accepted.iter().map(|index| self.event(*index)).collect();
                self.mixture.block(&events, first_row as u64)
            };
            visitor(
                position,
                Ok(Batch {
                    blocks: (position * BATCH..)
                        .step_by(BLOCK)
                        .zip(accepted.chunks(BLOCK))
                        .map(block)
                        .collect(),
                }),
            )
        });
    }
}
