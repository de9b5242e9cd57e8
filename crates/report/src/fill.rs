//! Sums of event weights in bins of one or two variables.

use argand_core::simd::vectorised;
use argand_core::{
    BLOCK, Batch, Column, EventBlock, EventStream, Observable, PartialSum, StreamError, sum_batches,
};
use ndarray::Array2;
use serde::{Deserialize, Serialize};

/// An axis that divides a range into equal bins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BinnedAxis {
    pub(crate) range: [f64; 2],
    pub(crate) bins: usize,
    /// Whether each end is a kinematic limit. Resolution puts events just beyond those; they go in the end bin.
    pub(crate) is_limit: [bool; 2],
}

impl BinnedAxis {
    pub(crate) fn edges(&self) -> Vec<f64> {
        (0..=self.bins)
            .map(|edge| self.range[0] + (self.range[1] - self.range[0]) * edge as f64 / self.bins as f64)
            .collect()
    }

    /// The bin of each value; NaN for one that is in none.
    fn bins(&self, values: &Column) -> Column {
        let Self { range, is_limit, .. } = *self;
        let bins = self.bins as f64;
        let density = bins / (range[1] - range[0]);
        values.map(
            #[inline(always)]
            move |value| {
                let position = (value - range[0]) * density;
                let is_inside = ((position >= 0.0) | is_limit[0]) & ((position < bins) | is_limit[1]);
                if is_inside { position.floor().max(0.0).min(bins - 1.0) } else { f64::NAN }
            },
        )
    }
}

/// What is counted along an axis.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum AxisValue {
    Observable(Observable),
    LastColumn,
}

/// A histogram's axes, and for each exchange of identical particles the observable on each axis.
pub(crate) struct HistogramLayout {
    pub(crate) axes: Vec<BinnedAxis>,
    pub(crate) images: Vec<Vec<AxisValue>>,
    /// How many of an event's weights are summed.
    pub(crate) series: usize,
    /// How many of the first of them have their covariance summed too.
    pub(crate) varied: usize,
    /// A Legendre moment has its order here, and the cosine in each image.
    pub(crate) moment: Option<(usize, Vec<Observable>)>,
}

fn legendre(order: usize, x: &Column) -> Column {
    let next = |[before, last]: [Column; 2], n: f64| {
        let next = Column::sum_of_products([
            ((2.0 * n + 1.0) / (n + 1.0), x, &last),
            (-n / (n + 1.0), &before, &Column::ONE),
        ]);
        [last, next]
    };
    let [_, last] = (0..order).map(|n| n as f64).fold([Column::ZERO, Column::ONE], next);
    last
}

/// The series that a vector holds.
const WIDTH: usize = 8;

/// A block's weights in each series.
struct SeriesWeights {
    series: Vec<Column>,
    /// If there are many series, their weights are also laid out event by event, padded to whole vectors.
    by_lane: Vec<[f64; WIDTH]>,
}

impl SeriesWeights {
    fn new(series: Vec<Column>) -> Self {
        let vectors = if series.len() > 2 { series.len().div_ceil(WIDTH) } else { 0 };
        let mut by_lane = vec![[0.0; WIDTH]; BLOCK * vectors];
        for (index, column) in series.iter().enumerate().filter(|_| vectors > 0) {
            by_lane
                .chunks_exact_mut(vectors)
                .zip(column.lanes().iter())
                .for_each(|(row, weight)| row[index / WIDTH][index % WIDTH] = *weight);
        }
        Self { series, by_lane }
    }

    /// Adds a `share` of each event's weights to the row of `sums` that begins at the event's entry of `starts`.
    fn add_by_lane(&self, sums: &mut [f64], starts: impl Iterator<Item = usize>, share: f64) {
        vectorised(
            #[inline(always)]
            || {
                for (start, row) in starts.zip(self.by_lane.chunks_exact(self.by_lane.len() / BLOCK)) {
                    for (sums, weights) in sums[start..].as_chunks_mut::<WIDTH>().0.iter_mut().zip(row) {
                        *sums = std::array::from_fn(|lane| sums[lane] + share * weights[lane]);
                    }
                }
            },
        );
    }
}

/// Images of one event that share a bin fluctuate together. This gives the factor of the squared weight for the image
/// that has this `place` and `share`, among all the event's images.
fn variance_share(place: &Column, share: &Column, places: &[Column], shares: &[Column]) -> Column {
    let mut together = Column::ZERO;
    for (other, its_share) in places.iter().zip(shares) {
        let in_same_bin =
            Column::combine(
                [place, other, its_share],
                |[bin, other_bin, share]| if bin == other_bin { share } else { 0.0 },
            );
        together.add_product(1.0, share, &in_same_bin);
    }
    together
}

impl HistogramLayout {
    fn bins(&self) -> usize {
        self.axes.iter().map(|axis| axis.bins).product()
    }

    fn width(&self) -> usize {
        self.series + self.varied.pow(2)
    }

    /// A row for each bin. Its columns are the sum of each series, and then the covariances row by row. Further rows take the
    /// events that are in no bin, and the padding of the last vector.
    fn zeros(&self) -> Array2<f64> {
        Array2::zeros((self.bins() + 1 + WIDTH.div_ceil(self.width()), self.width()))
    }

    /// Finds each event's bin in one image; that is NaN for an event that is in none, or is not shown.
    fn locate(
        &self,
        image: &[AxisValue],
        shown: &Column,
        value_of: &mut impl FnMut(AxisValue) -> Column,
    ) -> Column {
        let mut place = shown.map(|shown| if shown == 0.0 { f64::NAN } else { 0.0 });
        for (axis, observable) in self.axes.iter().zip(image) {
            let inner = axis.bins(&value_of(*observable));
            let bins = axis.bins as f64;
            place = Column::combine([&place, &inner], move |[outer, inner]| outer * bins + inner);
        }
        place
    }

    /// Gives the share of an event's weight that each image takes, times the Legendre polynomial for a moment.
    fn shares(&self, value_of: &mut impl FnMut(AxisValue) -> Column) -> Vec<Column> {
        let share = Column::Uniform(1.0 / self.images.len() as f64);
        match &self.moment {
            Some((order, cosines)) => cosines
                .iter()
                .map(|cosine| {
                    legendre(*order, &value_of(AxisValue::Observable(*cosine))).product(1.0, &share)
                })
                .collect(),
            None => vec![share; self.images.len()],
        }
    }

    fn add(
        &self,
        sums: &mut [f64],
        weights: &SeriesWeights,
        shown: &Column,
        value_of: &mut impl FnMut(AxisValue) -> Column,
    ) {
        let places: Vec<Column> =
            self.images.iter().map(|image| self.locate(image, shown, value_of)).collect();
        let shares = self.shares(value_of);
        let nowhere = self.bins() as f64;
        let width = self.width();
        for (place, share) in places.iter().zip(&shares) {
            // Adding 2⁵² leaves a whole number in the low bits.
            let starts = place
                .map(move |place| {
                    (if place.is_nan() { nowhere } else { place }) * width as f64 + (1u64 << 52) as f64
                })
                .lanes();
            let starts = || starts.iter().map(|start| start.to_bits() as u32 as usize);
            let mut first = 0;
            if let Column::Uniform(share) = share
                && !weights.by_lane.is_empty()
                && self.series == weights.series.len()
            {
                weights.add_by_lane(sums, starts(), *share);
                first = self.series;
            }
            let together = variance_share(place, share, &places, &shares);
            let varied = &weights.series[..self.varied];
            let covariances = varied.iter().flat_map(|row_weight| {
                varied
                    .iter()
                    .map(|column_weight| row_weight.product(1.0, column_weight).product(1.0, &together))
            });
            let columns = weights.series[first..self.series]
                .iter()
                .map(|weight| weight.product(1.0, share))
                .chain(covariances);
            for (column, values) in (first..).zip(columns) {
                match place {
                    Column::Uniform(_) => sums[starts().next().unwrap_or(0) + column] += values.sum(),
                    Column::Varying(_) => starts()
                        .zip(values.lanes().iter())
                        .for_each(|(start, value)| sums[start + column] += value),
                }
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct BinSums(Vec<Array2<f64>>);

impl PartialSum for BinSums {
    fn absorb(&mut self, later: Self) {
        self.0.iter_mut().zip(&later.0).for_each(|(total, sum)| *total += sum);
    }
}

/// 1 for the events that are shown, and 0 for the others.
pub type EventFilter<'a> = dyn Fn(&EventBlock) -> Column + Sync + 'a;

/// Fills every binning in one pass. `weights` gives each series' weight for a block. A binning without axes
/// holds every event, whatever the `region`.
pub(crate) fn fill(
    sample: &dyn EventStream,
    binnings: &[HistogramLayout],
    region: Option<&EventFilter<'_>>,
    weights: impl Fn(&EventBlock) -> Vec<Column> + Sync,
) -> Result<Vec<Array2<f64>>, StreamError> {
    let zeros = || BinSums(binnings.iter().map(HistogramLayout::zeros).collect());
    let fill_batch = |BinSums(sums): &mut BinSums, batch: Batch| {
        for events in &batch.blocks {
            let weights = SeriesWeights::new(weights(events));
            let shown = region.map_or(Column::ONE, |region| region(events));
            let mut known: Vec<(AxisValue, Column)> = Vec::new();
            let mut value_of = |wanted: AxisValue| {
                let position = known.iter().position(|(other, _)| *other == wanted).unwrap_or_else(|| {
                    let values = match wanted {
                        AxisValue::Observable(observable) => observable.evaluate(events),
                        AxisValue::LastColumn => events.columns.last().cloned().unwrap_or(Column::ZERO),
                    };
                    known.push((wanted, values));
                    known.len() - 1
                });
                known[position].1.clone()
            };
            for (binning, sums) in binnings.iter().zip(sums.iter_mut().filter_map(Array2::as_slice_mut)) {
                binning.add(
                    sums,
                    &weights,
                    if binning.axes.is_empty() { &Column::ONE } else { &shown },
                    &mut value_of,
                );
            }
        }
        Ok(())
    };
    let BinSums(sums) = sum_batches(sample, zeros, fill_batch)?;
    Ok(sums
        .into_iter()
        .zip(binnings)
        .map(|(sums, binning)| sums.slice_axis_move(ndarray::Axis(0), (..binning.bins()).into()))
        .collect())
}
