//! Each event's score g = ∇ln T, and its means over the MC.
//!
//! Whatever T is, the data's mean score equals that of the signal and of the backgrounds in their shares. The
//! corrections for a learned background and for resolution both solve that equation with better means than T's own.

use argand_core::{BLOCK, Column, ComplexJet, Evaluation, Jet, Order, PartialSum, Point, StreamError};
use ndarray::{Array1, Array2, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use crate::cache::CachedBlock;
use crate::event_likelihood::EventLikelihood;
use crate::rows::AmplitudeRows;

/// The parts of a data set that are signal and each background.
#[derive(Clone)]
pub(crate) struct Shares {
    pub(crate) signal: Jet,
    pub(crate) backgrounds: Vec<Jet>,
}

/// Data events that have about the same purity. Unless each event has its own, that is all of them.
pub(crate) struct Stratum {
    /// The sum of their weights.
    pub(crate) weight: f64,
    pub(crate) shares: Shares,
}

/// A block's I/N, and its derivative in each variable.
pub(crate) struct SignalDensity {
    pub(crate) value: Column,
    pub(crate) slopes: Vec<Column>,
}

/// What the data's summed score would be if all its signal, or all of one background, were each of a block's events.
/// There is a column for each variable. The two differ only where each data event has its own purity.
pub(crate) struct Scores {
    pub(crate) as_signal: Vec<Column>,
    pub(crate) as_background: Vec<Column>,
}

/// A scorer finds the scores of any events at one point.
pub(crate) struct Scorer<'a> {
    pub(crate) set: &'a EventLikelihood<'a>,
    /// The point at which the scores are taken, with first derivatives.
    pub(crate) point: &'a Point,
    /// The mean shares of signal and backgrounds in the data set.
    pub(crate) shares: Shares,
    strata: Vec<Stratum>,
    rows: AmplitudeRows<'a>,
    logarithm: Evaluation,
}

/// Returns 1/x, and 0 where x is not positive.
pub(crate) fn inverse(column: &Column) -> Column {
    column.map(|value| if value > 0.0 { 1.0 / value } else { 0.0 })
}

/// Returns Σ w x for each column x.
pub(crate) fn weighted_sums(columns: &[Column], weight: &Column) -> Array1<f64> {
    columns.iter().map(|column| column.product(1.0, weight).sum()).collect()
}

/// Returns the derivatives of a share.
pub(crate) fn gradient(share: &Jet, variables: usize) -> Array1<f64> {
    Evaluation::from_jet(share, variables).gradient
}

impl<'a> Scorer<'a> {
    /// Makes a scorer at one point, which has first derivatives.
    pub(crate) fn new(set: &'a EventLikelihood<'a>, point: &'a Point) -> Result<Self, StreamError> {
        let source = set.source();
        let couplings = source.couplings(point);
        Ok(Self {
            set,
            point,
            shares: set.mean_shares(point),
            strata: set.strata(point),
            rows: AmplitudeRows::new(source.basis(), &couplings, point.variables()),
            logarithm: set.normalisation.logarithm(&couplings, point, Order::Gradient)?,
        })
    }

    pub(crate) fn density(&self, amplitudes: &[ComplexJet]) -> SignalDensity {
        let (intensity, slopes) = self.rows.slopes(amplitudes);
        let scale = (-self.logarithm.value).exp();
        let normalised = |(slope, of_logarithm): (&Column, &f64)| {
            Column::sum_of_products([
                (scale, slope, &Column::ONE),
                (-scale * of_logarithm, &intensity, &Column::ONE),
            ])
        };
        SignalDensity {
            slopes: slopes.iter().zip(&self.logarithm.gradient).map(normalised).collect(),
            value: intensity.product(scale, &Column::ONE),
        }
    }

    /// Returns `factor` times ∇ln T with these shares. `backgrounds` are the block's B.
    fn scaled_scores(
        &self,
        signal: &SignalDensity,
        backgrounds: &[Column],
        shares: &Shares,
        factor: f64,
    ) -> Vec<Column> {
        let mut changes: Vec<Column> =
            signal.slopes.iter().map(|slope| slope.product(shares.signal.number(), &Column::ONE)).collect();
        let mut total = Column::ZERO;
        for (index, mean) in self.set.normalisation.backgrounds().enumerate() {
            total.add_scaled(
                self.set.padding(index, shares.backgrounds[index].number()) / mean,
                &backgrounds[index],
            );
        }
        let scales = self.set.normalisation.backgrounds().map(f64::recip);
        let kinds = shares.backgrounds.iter().zip(scales).zip(backgrounds);
        for ((share, scale), density) in kinds.chain([((&shares.signal, 1.0), &signal.value)]) {
            total.add_scaled(share.number() * scale, density);
            for (variable, slope) in share.slopes() {
                changes[variable].add_scaled(slope.get(0) * scale, density);
            }
        }
        let inverse = inverse(&total);
        changes.iter().map(|change| change.product(factor, &inverse)).collect()
    }

    pub(crate) fn scores(&self, signal: &SignalDensity, backgrounds: &[Column]) -> Scores {
        if let [only] = self.strata.as_slice() {
            let scores = self.scaled_scores(signal, backgrounds, &only.shares, only.weight);
            return Scores { as_signal: scores.clone(), as_background: scores };
        }
        let zeros = vec![Column::ZERO; self.point.variables()];
        let mut sums = Scores { as_signal: zeros.clone(), as_background: zeros };
        let mean_purity = self.shares.signal.number();
        for stratum in &self.strata {
            let purity = stratum.shares.signal.number();
            let scores = self.scaled_scores(signal, backgrounds, &stratum.shares, stratum.weight);
            for (variable, score) in scores.iter().enumerate() {
                sums.as_signal[variable].add_scaled(purity / mean_purity, score);
                sums.as_background[variable].add_scaled((1.0 - purity) / (1.0 - mean_purity), score);
            }
        }
        sums
    }

    /// Returns the density and the scores of a block of the MC or of a background's sample.
    pub(crate) fn of_block(&self, block: &CachedBlock) -> (SignalDensity, Scores) {
        let density = self.density(&self.set.normalisation.amplitudes(block, self.point));
        let scores = self.scores(&density, &block.backgrounds);
        (density, scores)
    }

    /// Finds the mean scores, by one pass over the MC and one over each background's sample.
    pub(crate) fn means(&self) -> Result<MeanScores, StreamError> {
        let normalisation = &self.set.normalisation;
        let shape = (1 + self.shares.backgrounds.len(), self.point.variables());
        let add = |KindSums(sums): &mut KindSums, block: &CachedBlock| {
            let (density, scores) = self.of_block(block);
            let backgrounds = block.backgrounds.iter().map(|density| (density, &scores.as_background));
            let kinds = [(&density.value, &scores.as_signal)].into_iter().chain(backgrounds);
            for (mut row, (density, scores)) in sums.rows_mut().into_iter().zip(kinds) {
                row += &weighted_sums(scores, &density.product(1.0, &block.weight));
            }
        };
        let KindSums(sums) = normalisation.sum_blocks(|| KindSums(Array2::zeros(shape)), add)?;
        let sums = sums / normalisation.totals().weight;
        let of_shapes: Vec<Array1<f64>> = normalisation
            .backgrounds()
            .zip(sums.rows().into_iter().skip(1))
            .map(|(mean, row)| &row / mean)
            .collect();
        let mut backgrounds = of_shapes.clone();
        for sideband in self.set.sidebands() {
            backgrounds[sideband.background] = sideband.mean_score(self)?;
        }
        Ok(MeanScores { signal: sums.row(0).to_owned(), of_shapes, backgrounds })
    }
}

impl EventLikelihood<'_> {
    /// Returns the weighted scores of some of the data's events, from at most so many `blocks`, with a row for each
    /// event. They are scaled so that their products add up to those of all the data.  `point` has first
    /// derivatives.
    pub fn sampled_scores(&self, point: &Point, blocks: usize) -> Result<Array2<f64>, StreamError> {
        let scorer = Scorer::new(self, point)?;
        let all = Vec::from_iter(self.parts[0].batches.iter().flat_map(|(_, blocks)| blocks));
        let chosen = Vec::from_iter(all.iter().step_by(all.len().div_ceil(blocks).max(1)));
        let scale = self.alpha() * (all.len() as f64 / chosen.len() as f64).sqrt() / self.totals.weight;
        let mut rows = Array2::zeros((chosen.len() * BLOCK, point.variables()));
        for (block, mut rows) in chosen.iter().zip(rows.axis_chunks_iter_mut(Axis(0), BLOCK)) {
            for (score, mut column) in scorer.of_block(block).1.as_signal.iter().zip(rows.columns_mut()) {
                column.assign(&ArrayView1::from(&score.product(scale, &block.weight).lanes()[..]));
            }
        }
        Ok(rows)
    }
}

/// The means of the [`Scores`] over each kind of event.
#[derive(Clone)]
pub(crate) struct MeanScores {
    pub(crate) signal: Array1<f64>,
    /// The mean score of each background, over the MC weighted by its density.
    pub(crate) of_shapes: Vec<Array1<f64>>,
    /// The mean score of each background over its own sample where it has one, and otherwise over the weighted MC.
    pub(crate) backgrounds: Vec<Array1<f64>>,
}

/// A row of summed scores for each kind of event.
#[derive(Serialize, Deserialize)]
pub(crate) struct KindSums(pub(crate) Array2<f64>);

impl PartialSum for KindSums {
    fn absorb(&mut self, later: Self) {
        self.0 += &later.0;
    }
}
