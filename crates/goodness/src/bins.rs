//! Bins that each hold about as many data events, and the χ² in them.

use argand_core::{BLOCK, Column, EventStream, Lanes, StreamError};

use crate::space::{Place, Space};

const EVENTS_PER_BIN: f64 = 25.0;
const MAX_HALVINGS: f64 = 11.0;

/// For each bin, the sum of weights and its variance.
pub type Counts = Vec<[f64; 2]>;

/// Phase space halved at the data's medians, along each variable in turn.
#[derive(Clone, Debug)]
pub struct Bins {
    pub space: Space,
    /// A complete binary tree: the halves of node n are 2n and 2n + 1, and the root is 1.
    medians: Vec<f32>,
    /// Of the data.
    pub counts: Counts,
    /// Whether any of the data's weights is negative.
    pub is_signed: bool,
}

/// The medians of each level below these events.
fn halve(events: &mut [(Place, f64)], axes: usize, levels: std::ops::Range<usize>) -> Vec<Vec<f32>> {
    if levels.is_empty() {
        return Vec::new();
    }
    let (axis, middle, deeper) = (levels.start % axes, events.len() / 2, levels.start + 1..levels.end);
    let median = events.select_nth_unstable_by(middle, |a, b| a.0[axis].total_cmp(&b.0[axis])).1.0[axis];
    let (low, high) = events.split_at_mut(middle);
    let edge = (low.iter().map(|event| event.0[axis]).fold(f32::MIN, f32::max) + median) / 2.0;
    let (low, high) = rayon::join(|| halve(low, axes, deeper.clone()), || halve(high, axes, deeper.clone()));
    std::iter::once(vec![edge])
        .chain(low.into_iter().zip(high).map(|(low, high)| [low, high].concat()))
        .collect()
}

impl Bins {
    pub fn new(space: Space, data: &dyn EventStream) -> Result<Self, StreamError> {
        let mut events = space.read(data)?;
        let depth = (events.len() as f64 / EVENTS_PER_BIN).log2().round().clamp(0.0, MAX_HALVINGS) as usize;
        let medians = [vec![0.0], halve(&mut events, space.observables.len(), 0..depth).concat()].concat();
        let mut this =
            Self { space, medians, counts: Vec::new(), is_signed: events.iter().any(|event| event.1 < 0.0) };
        this.counts = this.tally(&events);
        Ok(this)
    }

    fn levels(&self) -> impl Iterator<Item = usize> {
        (0..self.space.observables.len()).cycle().take(self.medians.len().ilog2() as usize)
    }

    fn tally(&self, events: &[(Place, f64)]) -> Counts {
        let mut counts = vec![[0.0; 2]; self.medians.len()];
        for (place, weight) in events {
            let leaf =
                self.levels().fold(1, |node, axis| 2 * node + usize::from(place[axis] >= self.medians[node]));
            let [sum, variance] = &mut counts[leaf - self.medians.len()];
            (*sum, *variance) = (*sum + weight, *variance + weight * weight);
        }
        counts
    }

    /// Of another sample.
    pub fn count(&self, sample: &dyn EventStream) -> Result<Counts, StreamError> {
        Ok(self.tally(&self.space.read(sample)?))
    }

    /// Each event's bin, from columns that start with those of the [`Space`].
    pub fn locate(&self, columns: &[Column]) -> Column {
        let (columns, mut nodes): (Vec<Lanes>, _) =
            (columns.iter().map(Column::lanes).collect(), [1u32; BLOCK]);
        for axis in self.levels() {
            nodes.iter_mut().zip(columns[axis].iter()).for_each(|(node, value)| {
                *node = 2 * *node + u32::from(*value as f32 >= self.medians[*node as usize])
            });
        }
        Column::Varying(Lanes::from_fn(|lane| f64::from(nodes[lane]) - self.medians.len() as f64))
    }

    /// A bin's range in each variable.
    pub fn extent(&self, bin: usize) -> Vec<[f64; 2]> {
        let (mut ranges, leaf, depth) =
            (self.space.ranges(), bin + self.medians.len(), self.medians.len().ilog2() as usize);
        for (level, axis) in self.levels().enumerate() {
            ranges[axis][1 - (leaf >> (depth - level - 1) & 1)] =
                self.medians[leaf >> (depth - level)].into();
        }
        ranges
    }
}

/// The signed root of each bin's Poisson deviance, with the variance of what is expected; `None` where that is
/// nothing. Pearson's form is not flat on bins that the data chose. With negative weights the pull is Gaussian.
pub fn pulls(seen: &Counts, expected: &Counts, is_signed: bool) -> Vec<Option<f64>> {
    let spread = seen.iter().map(|bin| bin[1]).sum::<f64>() / seen.iter().map(|bin| bin[0]).sum::<f64>();
    let pull = |(&[n, variance], &[e, mc_variance]): (&[f64; 2], &[f64; 2])| {
        let deviance = 2.0 * (e - n + if n > 0.0 { n * (n / e).ln() } else { 0.0 });
        let square = if is_signed {
            (n - e).powi(2) / (variance + mc_variance)
        } else {
            deviance / (spread + mc_variance / e)
        };
        Some(square.max(0.0).sqrt().copysign(n - e)).filter(|pull| e > 0.0 && pull.is_finite())
    };
    seen.iter().zip(expected).map(pull).collect()
}
