//! Sums of event weights in bins of one or two variables.

use argand_core::{BLOCK, Batch, Column, EventBlock, EventStream, Observable, Partial, StreamError, sum_batches};
use serde::{Deserialize, Serialize};
use ndarray::Array2;

/// Equal bins on a range.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub(crate) range: [f64; 2],
    pub(crate) bins: usize,
    /// Whether each end is a kinematic limit. Resolution puts events just beyond those; they go in the end bin.
    pub(crate) is_limit: [bool; 2],
}

impl Axis {
    pub(crate) fn edges(&self) -> Vec<f64> {
        (0..=self.bins)
            .map(|edge| self.range[0] + (self.range[1] - self.range[0]) * edge as f64 / self.bins as f64)
            .collect()
    }

    fn bin(&self, value: f64) -> Option<usize> {
        let position = (value - self.range[0]) * (self.bins as f64 / (self.range[1] - self.range[0]));
        let is_inside =
            (position >= 0.0 || self.is_limit[0]) && (position < self.bins as f64 || self.is_limit[1]);
        is_inside.then(|| (position as usize).min(self.bins - 1))
    }
}

/// A histogram's axes, and for each exchange of identical particles the observable on each axis.
pub(crate) struct Binning {
    pub(crate) axes: Vec<Axis>,
    pub(crate) images: Vec<Vec<Observable>>,
    /// How many of an event's weights are summed.
    pub(crate) series: usize,
    /// How many of the first of them have their covariance summed too.
    pub(crate) varied: usize,
    /// For a Legendre moment: its order, and the cosine in each image.
    pub(crate) moment: Option<(usize, Vec<Observable>)>,
}

fn legendre(order: usize, x: f64) -> f64 {
    (0..order)
        .map(|n| n as f64)
        .fold([0.0, 1.0], |[before, last], n| [last, ((2.0 * n + 1.0) * x * last - n * before) / (n + 1.0)])
        [1]
}

impl Binning {
    /// A row for each bin. Its columns are the sum of each series, and then the covariances row by row.
    fn zeros(&self) -> Array2<f64> {
        Array2::zeros((self.axes.iter().map(|axis| axis.bins).product(), self.series + self.varied.pow(2)))
    }

    /// `weights` has a row for each lane.
    fn add(
        &self,
        sums: &mut [f64],
        weights: &[&[f64]],
        shown: &Column,
        value_of: &mut impl FnMut(Observable) -> Column,
    ) {
        let locate = |image: &Vec<Observable>| {
            let mut bins = [Some(0); BLOCK];
            for (axis, observable) in self.axes.iter().zip(image) {
                let values = value_of(*observable).lanes();
                bins.iter_mut().zip(values.iter()).for_each(|(bin, value)| {
                    *bin = bin.and_then(|outer| Some(outer * axis.bins + axis.bin(*value)?))
                });
            }
            bins
        };
        let (places, share): (Vec<_>, _) =
            (self.images.iter().map(locate).collect(), 1.0 / self.images.len() as f64);
        let shares: Vec<Column> = match &self.moment {
            Some((order, cosines)) => {
                cosines.iter().map(|own| value_of(*own).map(|x| share * legendre(*order, x))).collect()
            }
            None => vec![Column::Uniform(share); places.len()],
        };
        for (lane, weights) in weights.iter().enumerate().filter(|(lane, _)| shown.get(*lane) != 0.0) {
            let entries = || {
                places.iter().zip(&shares).filter_map(|(bins, shares)| Some((bins[lane]?, shares.get(lane))))
            };
            for (bin, share) in entries() {
                let width = self.series + self.varied.pow(2);
                let (series, covariances) = sums[bin * width..][..width].split_at_mut(self.series);
                series.iter_mut().zip(*weights).for_each(|(sum, weight)| *sum += share * weight);
                // Images of one event that share a bin fluctuate together.
                let together: f64 = entries().filter(|other| other.0 == bin).map(|other| other.1).sum();
                for (row, first) in covariances.chunks_mut(self.varied).zip(*weights) {
                    row.iter_mut()
                        .zip(*weights)
                        .for_each(|(sum, second)| *sum += together * share * first * second);
                }
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Sums(Vec<Array2<f64>>);

impl Partial for Sums {
fn absorb(&mut self, later: Self) {
self.0.iter_mut().zip(&later.0).for_each(|(total, sum)| *total += sum);
}
}

/// 1 for the events that are shown, and 0 for the others.
pub type Region<'a> = dyn Fn(&EventBlock) -> Column + Sync + 'a;

/// Fills every binning in one pass. `weights` gives each series' weight for a block. A binning without axes
/// holds every event, whatever the `region`.
pub(crate) fn fill(
    sample: &dyn EventStream,
    binnings: &[Binning],
    region: Option<&Region<'_>>,
    weights: impl Fn(&EventBlock) -> Vec<Column> + Sync,
) -> Result<Vec<Array2<f64>>, StreamError> {
    let zeros = || Sums(binnings.iter().map(Binning::zeros).collect());
let fill_batch = |Sums(sums): &mut Sums, batch: Batch| {
for events in &batch.blocks {
            let (series, shown) = (weights(events), region.map_or(Column::ONE, |region| region(events)));
            let by_lane: Vec<f64> = (0..BLOCK * series.len())
                .map(|index| series[index % series.len()].get(index / series.len()))
                .collect();
            let by_lane: Vec<&[f64]> = by_lane.chunks(series.len()).collect();
            let mut known: Vec<(Observable, Column)> = Vec::new();
            let mut value_of = |observable: Observable| {
                let position =
                    known.iter().position(|(other, _)| *other == observable).unwrap_or_else(|| {
                        known.push((observable, observable.evaluate(events)));
                        known.len() - 1
                    });
                known[position].1.clone()
            };
            for (binning, sums) in binnings.iter().zip(sums.iter_mut().filter_map(Array2::as_slice_mut)) {
                binning.add(
                    sums,
                    &by_lane,
                    if binning.axes.is_empty() { &Column::ONE } else { &shown },
                    &mut value_of,
                );
            }
        }
        Ok(()) };
Ok(sum_batches(sample, zeros, fill_batch)?.0)
}
