//! Bins that each hold about as many data events, and the χ² in them.

use argand_core::simd::vectorised;
use argand_core::{BLOCK, Batch, EventBlock, EventStream, PartialSum, StreamError, sum_batches};
use serde::{Deserialize, Serialize};

use crate::space::{DecayVariables, PhaseSpacePoint};

const EVENTS_PER_BIN: f64 = 25.0;
const MAX_BINS: usize = 2048;

/// If the data have more events than this, an evenly spread part of them chooses the bins.
const MAX_HELD: u64 = 1 << 20;

/// These are the sum of weights and its variance in each bin.
pub type BinCounts = Vec<[f64; 2]>;

/// Bins of about equal content, made by halving phase space at the data's medians along each variable in turn.
#[derive(Clone, Debug)]
pub struct Bins {
    /// The variables along which the bins are cut.
    pub space: DecayVariables,
    /// A complete binary tree: the halves of node n are 2n and 2n + 1, and the root is 1.
    medians: Vec<f32>,
    /// The medians again, padded to the largest size.
    table: Box<[f32; MAX_BINS]>,
    /// The data's counts in each bin.
    pub counts: BinCounts,
    /// Whether any of the data's weights is negative.
    pub is_signed: bool,
}

#[derive(Serialize, Deserialize)]
struct HeldEvents(Vec<Vec<(PhaseSpacePoint, f64)>>);

impl PartialSum for HeldEvents {
    fn absorb(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

#[derive(Serialize, Deserialize)]
struct BinTally {
    counts: BinCounts,
    is_signed: bool,
}

impl PartialSum for BinTally {
    fn absorb(&mut self, later: Self) {
        self.counts
            .as_flattened_mut()
            .iter_mut()
            .zip(later.counts.as_flattened())
            .for_each(|(sum, part)| *sum += part);
        self.is_signed |= later.is_signed;
    }
}

impl BinTally {
    fn add(&mut self, places: &[u16], weights: impl Iterator<Item = f64>) {
        for (place, weight) in places.iter().zip(weights) {
            let [sum, variance] = &mut self.counts[usize::from(*place)];
            *sum += weight;
            *variance += weight * weight;
            self.is_signed |= weight < 0.0;
        }
    }
}

/// Halves these events again and again, and returns the medians of each level.
fn halve(
    events: &mut [(PhaseSpacePoint, f64)],
    axes: usize,
    levels: std::ops::Range<usize>,
) -> Vec<Vec<f32>> {
    if levels.is_empty() {
        return Vec::new();
    }
    let axis = levels.start % axes;
    let middle = events.len() / 2;
    let deeper = levels.start + 1..levels.end;
    let median =
        events.select_nth_unstable_by(middle, |left, right| left.0[axis].total_cmp(&right.0[axis])).1.0[axis];
    let (low, high) = events.split_at_mut(middle);
    let edge = (low.iter().map(|event| event.0[axis]).fold(f32::MIN, f32::max) + median) / 2.0;
    let (low, high) = rayon::join(|| halve(low, axes, deeper.clone()), || halve(high, axes, deeper.clone()));
    std::iter::once(vec![edge])
        .chain(low.into_iter().zip(high).map(|(low, high)| [low, high].concat()))
        .collect()
}

impl Bins {
    /// Chooses the bins from the data, and counts the data in them.
    pub fn new(space: DecayVariables, data: &dyn EventStream) -> Result<Self, StreamError> {
        let stride = data.rows().div_ceil(MAX_HELD) as usize;
        let hold = |held: &mut HeldEvents, batch: Batch| {
            let of_block = |events: &EventBlock| {
                let first = events.first_row as usize / BLOCK % stride;
                space.places(events, &events.weight).into_iter().skip(first).step_by(stride).collect()
            };
            held.0.extend(batch.blocks.iter().map(of_block));
            Ok(())
        };
        let mut events = sum_batches(data, || HeldEvents(Vec::new()), hold)?.0.concat();
        let depth =
            (events.len() as f64 / EVENTS_PER_BIN).clamp(1.0, MAX_BINS as f64).log2().round() as usize;
        let medians = [vec![0.0], halve(&mut events, space.observables.len(), 0..depth).concat()].concat();
        let table = Box::new(std::array::from_fn(|node| medians.get(node).copied().unwrap_or(0.0)));
        let bins = Self { space, medians, table, counts: Vec::new(), is_signed: false };
        let mut tally = bins.empty();
        if stride > 1 {
            tally = bins.tally(data)?;
        } else {
            for block in events.chunks(BLOCK) {
                let axis = |axis: usize| {
                    std::array::from_fn(|lane| block.get(lane).map_or(0.0, |event| event.0[axis]))
                };
                tally.add(
                    &bins.leaves(&Vec::from_iter((0..bins.space.observables.len()).map(axis))),
                    block.iter().map(|event| event.1),
                );
            }
        }
        Ok(Self { counts: tally.counts, is_signed: tally.is_signed, ..bins })
    }

    fn levels(&self) -> impl Iterator<Item = usize> {
        (0..self.space.observables.len()).cycle().take(self.medians.len().ilog2() as usize)
    }

    fn empty(&self) -> BinTally {
        BinTally { counts: vec![[0.0; 2]; self.medians.len()], is_signed: false }
    }

    fn tally(&self, sample: &dyn EventStream) -> Result<BinTally, StreamError> {
        sum_batches(
            sample,
            || self.empty(),
            |tally, batch| {
                batch.blocks.iter().for_each(|events| {
                    tally.add(&self.locate(events), events.weight.lanes().iter().copied())
                });
                Ok(())
            },
        )
    }

    /// Counts another sample in the same bins.
    pub fn count(&self, sample: &dyn EventStream) -> Result<BinCounts, StreamError> {
        Ok(self.tally(sample)?.counts)
    }

    fn leaves(&self, axes: &[[f32; BLOCK]]) -> [u16; BLOCK] {
        let mut nodes = [1u32; BLOCK];
        let last = self.medians.len() - 1;
        // A table of fixed size needs no check of its bounds, which lets the processor gather from it.
        let medians = &*self.table;
        for axis in self.levels() {
            vectorised(
                #[inline(always)]
                || {
                    for (node, value) in nodes.iter_mut().zip(&axes[axis]) {
                        *node = 2 * *node + u32::from(*value >= medians[*node as usize % MAX_BINS]);
                    }
                },
            );
        }
        nodes.map(|node| (node as usize & last) as u16)
    }

    /// Returns each event's bin.
    pub fn locate(&self, events: &EventBlock) -> [u16; BLOCK] {
        self.leaves(&Vec::from_iter(
            self.space.columns(events).iter().map(|column| column.lanes().map(|value| value as f32)),
        ))
    }

    /// Returns a bin's range in each variable.
    pub fn extent(&self, bin: usize) -> Vec<[f64; 2]> {
        let mut ranges = self.space.ranges();
        let leaf = bin + self.medians.len();
        let depth = self.medians.len().ilog2() as usize;
        for (level, axis) in self.levels().enumerate() {
            ranges[axis][1 - (leaf >> (depth - level - 1) & 1)] =
                self.medians[leaf >> (depth - level)].into();
        }
        ranges
    }
}

/// Returns each bin's pull: the signed root of its Poisson deviance, scaled by the bin's own Σw²/Σw and by the
/// variance of what is expected. A bin in which nothing is expected has none. Pearson's form is not used, since it
/// is not flat on bins that the data chose. With negative weights the pull is Gaussian.
pub fn pulls(seen: &BinCounts, expected: &BinCounts, is_signed: bool) -> Vec<Option<f64>> {
    let pull = |(&[count, variance], &[mean, mc_variance]): (&[f64; 2], &[f64; 2])| {
        let deviance = 2.0 * (mean - count + if count > 0.0 { count * (count / mean).ln() } else { 0.0 });
        let square = if is_signed {
            (count - mean).powi(2) / (variance + mc_variance)
        } else {
            deviance / (if count > 0.0 { variance / count } else { 1.0 } + mc_variance / mean)
        };
        Some(square.max(0.0).sqrt().copysign(count - mean)).filter(|pull| mean > 0.0 && pull.is_finite())
    };
    seen.iter().zip(expected).map(pull).collect()
}
