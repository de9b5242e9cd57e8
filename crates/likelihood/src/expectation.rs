//! What a fitted likelihood expects of its data: the MC weighted by the whole density.

use argand_core::{Column, EventBlock, Order, Point, StreamError};

use crate::cache::CachedBlock;
use crate::event_likelihood::EventLikelihood;

/// The factors of I and of each B in the weights v T, scaled to sum to 1 over all the MC. A subtracted background
/// is not in T.
pub(crate) struct Weigher {
    signal: f64,
    backgrounds: Vec<f64>,
}

impl Weigher {
    pub(crate) fn shares(&self, intensity: &Column, block: &CachedBlock) -> Column {
        let mut total = intensity.product(self.signal, &Column::ONE);
        self.backgrounds
            .iter()
            .zip(&block.backgrounds)
            .for_each(|(k, density)| total.add_scaled(*k, density));
        total.product(1.0, &block.weight)
    }
}

impl EventLikelihood<'_> {
    /// Given ln N at `point`.
    pub(crate) fn weigher(&self, point: &Point, logarithm: f64) -> Weigher {
        let ((signal, shares), weight) = (self.composition.shares(point), self.normalisation.totals().weight);
        let [purity, rest] = self.mean_purity().map_or([1.0; 2], |purity| [purity, 1.0 - purity]);
        let backgrounds = shares.iter().zip(self.normalisation.backgrounds());
        Weigher {
            signal: purity * signal.number() / (weight * logarithm.exp()),
            backgrounds: backgrounds.map(|(share, mean)| rest * share.number() / (weight * mean)).collect(),
        }
    }

    /// The share of the data that each event of a dressed block of the MC stands for. `point` has no derivatives.
    pub fn expected_shares<'b>(
        &'b self,
        point: &'b Point,
    ) -> Result<impl Fn(&EventBlock) -> Column + Sync + 'b, StreamError> {
        let (source, couplings) = (self.source(), self.source().couplings(point));
        let weigher =
            self.weigher(point, self.normalisation.logarithm(&couplings, point, Order::Value)?.value);
        Ok(move |events: &EventBlock| {
            let shares = |block: &CachedBlock| {
                weigher.shares(
                    source
                        .basis()
                        .intensity(&couplings, &self.normalisation.amplitudes(block, point))
                        .value(),
                    block,
                )
            };
            let fresh =
                || shares(&CachedBlock::with_backgrounds(source, events, self.composition.densities()));
            self.normalisation.kept_block(events.first_row).map_or_else(fresh, shares)
        })
    }
}
