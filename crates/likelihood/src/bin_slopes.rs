//! How a fit's variables move what it expects in each bin.
//!
//! The slope of the logarithm of a bin's expectation is the mean score μ of the bin's events. In a product μᵀCμ each of
//! the two is taken from another half of those events, or their scatter would add to it.

use argand_core::{BLOCK, Batch, PartialSum, Point, StreamError, TransformedStream, sum_batches};
use ndarray::{Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::cache::CachedBlock;
use crate::event_likelihood::EventLikelihood;
use crate::first_reading::ComparisonBins;
use crate::scores::Scorer;

/// The scores of at least so many events for each bin are used, if the data have them.
const EVENTS_PER_BIN: u64 = 4;
/// The same, for all the bins together.
const FEWEST_EVENTS: u64 = 4096;

#[derive(Serialize, Deserialize)]
struct ScoredEvent {
    bin: usize,
    weight: f64,
    score: Vec<f32>,
}

#[derive(Default, Serialize, Deserialize)]
struct ScoredEvents(Vec<ScoredEvent>);

impl PartialSum for ScoredEvents {
    fn absorb(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// The weighted sums of the scores of one half of each bin's events.
struct HalfSums {
    /// It has a row for each bin.
    scores: Array2<f64>,
    weights: Vec<f64>,
}

/// The slopes of the logarithm of each bin's expectation.
pub struct BinSlopes([HalfSums; 2]);

impl BinSlopes {
    /// Estimates μᵀCμ of each bin, for this matrix C. A bin with too few events has none.
    pub fn products(&self, matrix: &Array2<f64>) -> Vec<Option<f64>> {
        let [first, second] = &self.0;
        let moved = first.scores.dot(matrix);
        let product = |bin: usize| {
            let of_sums = moved.row(bin).dot(&second.scores.row(bin));
            Some(of_sums / (first.weights[bin] * second.weights[bin])).filter(|product| product.is_finite())
        };
        (0..first.weights.len()).map(product).collect()
    }
}

impl EventLikelihood<'_> {
    /// Scores the events of evenly spread blocks of the data.
    fn scored_events(
        &self,
        data: &TransformedStream<'_>,
        bins: &dyn ComparisonBins,
        point: &Point,
    ) -> Result<ScoredEvents, StreamError> {
        let scorer = Scorer::new(self, point)?;
        let wanted = FEWEST_EVENTS.max(EVENTS_PER_BIN * bins.bins() as u64);
        let stride = (self.parts[0].sums.totals.events / wanted).max(1);
        sum_batches(&*data.plain, ScoredEvents::default, |ScoredEvents(all), batch: Batch| {
            let chosen =
                batch.blocks.iter().filter(|plain| (plain.first_row / BLOCK as u64).is_multiple_of(stride));
            for plain in chosen {
                let events = (data.transform)(plain)?;
                let block =
                    CachedBlock::with_backgrounds(self.source(), &events, self.composition.densities());
                let scores = scorer.of_block(&block).1.as_signal;
                let places = bins.places(plain);
                let scored = |lane: usize| ScoredEvent {
                    bin: places[lane].into(),
                    weight: events.weight.get(lane).abs(),
                    score: scores.iter().map(|score| (score.get(lane) / self.totals.weight) as f32).collect(),
                };
                all.extend((0..events.rows).filter(|lane| events.weight.get(*lane) != 0.0).map(scored));
            }
            Ok(())
        })
    }

    /// Estimates the slopes in these `bins`. `data` are this likelihood's own, and `point` has first derivatives.
    pub fn bin_slopes(
        &self,
        data: &TransformedStream<'_>,
        bins: &dyn ComparisonBins,
        point: &Point,
    ) -> Result<BinSlopes, StreamError> {
        let mut halves = [(); 2].map(|()| HalfSums {
            scores: Array2::zeros((bins.bins(), point.variables())),
            weights: vec![0.0; bins.bins()],
        });
        let mut counts = vec![0; bins.bins()];
        for ScoredEvent { bin, weight, score } in self.scored_events(data, bins, point)?.0 {
            let half = &mut halves[counts[bin] % 2];
            half.scores.row_mut(bin).scaled_add(weight, &ArrayView1::from(&score).mapv(f64::from));
            half.weights[bin] += weight;
            counts[bin] += 1;
        }
        Ok(BinSlopes(halves))
    }
}
