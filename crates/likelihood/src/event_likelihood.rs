//! The likelihood of one data sample.

use std::sync::Arc;

use argand_core::{
    AmplitudeSource, Batch, Column, ComplexJet, Evaluation, EventStream, Jet, Objective, Order, Point,
    StreamError, fold_batches, tree_reduce,
};
use ndarray::Array2;

use crate::cache::{BLOCKS_PER_TASK, CachedBlock, Totals};
use crate::error::{LikelihoodError, SampleRole};
use crate::normalisation::Normalisation;
use crate::pass::{Pass, Summand, Sums};

/// −α Σₖ wₖ ln(I(pₖ)/N), over data whose amplitudes are cached.
///
/// The pass over the data treats ν = ln N as one more variable, which scales every coupling by e^(−ν/2);
/// the chain rule then brings in how ν depends on the others.
pub struct EventLikelihood<'a> {
    source: &'a dyn AmplitudeSource,
    blocks: Arc<[CachedBlock]>,
    totals: Totals,
    normalisation: Normalisation<'a>,
}

impl<'a> EventLikelihood<'a> {
    /// Reads and caches the data, and checks that the likelihood exists at `start`.
    pub fn new(
        source: &'a dyn AmplitudeSource,
        data: &dyn EventStream,
        normalisation: Normalisation<'a>,
        start: &Point,
    ) -> Result<Self, LikelihoodError> {
        let couplings = source.couplings(start);
        let cache_batch = |batch: Batch| {
            let cache = |events| {
                let block = CachedBlock::new(source, events);
                let intensity =
                    source.basis().intensity(&couplings, &source.amplitudes(&block.prepared, start));
                for (lane, row) in (events.first_row..).take(events.rows).enumerate() {
                    match intensity.value().get(lane) {
                        value if !value.is_finite() => {
                            return Err(LikelihoodError::NotFinite { sample: SampleRole::Data, row }.into());
                        }
                        value if !value.is_normal() && block.weight.get(lane) != 0.0 => {
                            return Err(LikelihoodError::ZeroIntensity { row }.into());
                        }
                        _ => {}
                    }
                }
                Ok(block)
            };
            batch.blocks.iter().map(cache).collect::<Result<Vec<_>, StreamError>>()
        };
        let blocks = fold_batches(data, Vec::new(), cache_batch, |blocks, more| {
            blocks.extend(more);
            Ok(())
        })?;
        let mut totals = Totals::default();
        blocks.iter().for_each(|block| totals += Totals::of(&block.weight));
        totals.require_weight(SampleRole::Data)?;
        Ok(Self { source, blocks: blocks.into(), totals, normalisation })
    }

    /// A much cheaper likelihood with nearly the same minimum, normalised on part of the MC. There is one
    /// only if shapes float and the MC is most of a step's cost.
    pub fn approximation(&self, start: &Point) -> Option<Self> {
        (self.normalisation.totals().events > 3 * self.totals.events).then_some(())?;
        Some(Self { normalisation: self.normalisation.thinned(start)?, blocks: self.blocks.clone(), ..*self })
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn normalisation(&self) -> &Normalisation<'a> {
        &self.normalisation
    }

    /// Scales a weighted likelihood to its effective number of events.
    fn alpha(&self) -> f64 {
        self.totals.weight / self.totals.squared_weight
    }

    /// The couplings divided by √N, and ln N.
    fn normalised(&self, point: &Point, order: Order) -> Result<(Vec<ComplexJet>, Evaluation), StreamError> {
        let couplings = self.source.couplings(point);
        let logarithm = self.normalisation.logarithm(&couplings, point, order)?;
        let scale = (Jet::variable(point.variables(), logarithm.value) * -0.5).exp();
        Ok((couplings.iter().map(|coupling| coupling * &scale).collect(), logarithm))
    }

    fn sum(&self, pass: &Pass<'_>, point: &Point, weight: impl Fn(&Column) -> Column + Sync) -> Sums {
        let sum_blocks = |blocks: &[CachedBlock]| {
            let mut sums = pass.empty();
            for block in blocks {
                pass.add(&mut sums, &self.source.amplitudes(&block.prepared, point), &weight(&block.weight));
            }
            sums
        };
        tree_reduce(&self.blocks, BLOCKS_PER_TASK, &sum_blocks, &Sums::merge)
    }
}

/// The derivatives of (x, ν) in x.
fn jacobian(logarithm: &Evaluation) -> Array2<f64> {
    let variables = logarithm.gradient.len();
    let mut jacobian = Array2::zeros((variables + 1, variables));
    jacobian.diag_mut().fill(1.0);
    jacobian.row_mut(variables).assign(&logarithm.gradient);
    jacobian
}

impl Objective for EventLikelihood<'_> {
    fn evaluate(&self, point: &Point, order: Order) -> Result<Evaluation, StreamError> {
        let (couplings, logarithm) = self.normalised(point, order)?;
        let pass = Pass::new(self.source.basis(), &couplings, Summand::Logarithm, order);
        let sum = pass.finish(self.sum(&pass, point, Column::clone), point.variables() + 1);
        let (jacobian, scale) = (jacobian(&logarithm), -self.alpha());
        Ok(Evaluation {
            value: scale * sum.value,
            gradient: sum.gradient.dot(&jacobian) * scale,
            hessian: (jacobian.t().dot(&sum.hessian).dot(&jacobian)
                + logarithm.hessian * sum.gradient[point.variables()])
                * scale,
        })
    }

    /// For weighted events the gradient's variance is α² Σ w² g gᵀ, with g an event's score.
    fn excess_variance(&self, point: &Point) -> Result<Option<Array2<f64>>, StreamError> {
        if !self.totals.is_weighted() {
            return Ok(None);
        }
        let (couplings, logarithm) = self.normalised(point, Order::Gradient)?;
        let pass = Pass::new(self.source.basis(), &couplings, Summand::Logarithm, Order::Hessian);
        let sums = self.sum(&pass, point, |weight| weight.product(self.alpha().powi(2), weight));
        let jacobian = jacobian(&logarithm);
        let variance = jacobian.t().dot(&pass.score_products(&sums, point.variables() + 1)).dot(&jacobian);
        Ok(Some(variance - self.evaluate(point, Order::Hessian)?.hessian))
    }
}
