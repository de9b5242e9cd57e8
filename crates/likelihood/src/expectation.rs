//! What a fitted likelihood expects of its data: the MC weighted by the whole density.

use argand_core::{Batch, Column, EventBlock, PartialSum, Point, StreamError, sum_batches};
use serde::{Deserialize, Serialize};

use crate::cache::CachedBlock;
use crate::event_likelihood::EventLikelihood;
use crate::scores::Shares;

/// A weigher holds the factors of I and of each B in the weights v T, scaled so that those sum to 1 over all the
/// MC. A subtracted background is not in T.
pub(crate) struct Weigher {
    signal: f64,
    backgrounds: Vec<f64>,
}

impl Weigher {
    pub(crate) fn shares(&self, intensity: &Column, backgrounds: &[Column], weight: &Column) -> Column {
        let mut total = intensity.product(self.signal, &Column::ONE);
        self.backgrounds
            .iter()
            .zip(backgrounds)
            .for_each(|(factor, density)| total.add_scaled(*factor, density));
        total.product(1.0, weight)
    }

    /// Returns the terms of [`Self::shares`]: the signal's, and then each background's.
    fn terms(&self, intensity: &Column, backgrounds: &[Column], weight: &Column) -> Vec<Column> {
        let factors = std::iter::once(&self.signal).chain(&self.backgrounds);
        let densities = std::iter::once(intensity).chain(backgrounds);
        factors.zip(densities).map(|(factor, density)| density.product(*factor, weight)).collect()
    }
}

/// Which of a fit's expectations is meant.
#[derive(Clone, Copy, Debug, Default)]
pub struct Expecting {
    /// Whether the signal is the model at the MC's generated momenta.
    pub is_folded: bool,
    /// Whether the backgrounds whose samples correct the likelihood are left out.
    pub omits_sampled: bool,
}

#[derive(Serialize, Deserialize)]
struct IntensitySum(f64);

impl PartialSum for IntensitySum {
    fn absorb(&mut self, later: Self) {
        self.0 += later.0;
    }
}

impl EventLikelihood<'_> {
    /// Makes the weigher for these shares, given the MC's `intensity_sum`, Σ v I.
    pub(crate) fn weigher(&self, shares: &Shares, intensity_sum: f64, omits_sampled: bool) -> Weigher {
        let weight = self.normalisation.totals().weight;
        let factors = shares.backgrounds.iter().zip(self.normalisation.backgrounds());
        let mut backgrounds: Vec<f64> =
            factors.map(|(share, mean)| share.number() / (weight * mean)).collect();
        for sideband in self.sidebands().iter().filter(|_| omits_sampled) {
            backgrounds[sideband.background] = 0.0;
        }
        Weigher { signal: shares.signal.number() / intensity_sum, backgrounds }
    }

    /// Returns a function that gives the share of the data that each event of a transformed block of the MC stands
    /// for. `point` has no derivatives.
    pub fn expected_shares<'b>(
        &'b self,
        point: &'b Point,
        expecting: Expecting,
    ) -> Result<impl Fn(&EventBlock) -> Column + Sync + 'b, StreamError> {
        let terms = self.expected_terms(point, expecting)?;
        Ok(move |events: &EventBlock| {
            let mut shares = Column::Uniform(0.0);
            terms(events).iter().for_each(|term| shares.add_scaled(1.0, term));
            shares
        })
    }

    /// Divides what [`Self::expected_shares`] gives into the signal's part and each background's.
    pub fn expected_terms<'b>(
        &'b self,
        point: &'b Point,
        expecting: Expecting,
    ) -> Result<impl Fn(&EventBlock) -> Vec<Column> + Sync + 'b, StreamError> {
        let source = self.source();
        let couplings = source.couplings(point);
        let intensity_sum = if expecting.is_folded {
            let add = |IntensitySum(sum): &mut IntensitySum, batch: Batch| {
                for events in &batch.blocks {
                    *sum += self.true_intensity(events, point).product(1.0, &events.weight).sum();
                }
                Ok(())
            };
            sum_batches(&self.normalisation.mc, || IntensitySum(0.0), add)?.0
        } else {
            self.normalisation.intensity_sum(point)?
        };
        let weigher = self.weigher(&self.mean_shares(point), intensity_sum, expecting.omits_sampled);
        Ok(move |events: &EventBlock| {
            let of_cached = |block: &CachedBlock| {
                source
                    .basis()
                    .intensity(&couplings, &self.normalisation.amplitudes(block, point))
                    .value()
                    .clone()
            };
            let intensity = match self.normalisation.kept_block(events.first_row) {
                _ if expecting.is_folded => self.true_intensity(events, point),
                Some(block) => of_cached(block),
                None => of_cached(&CachedBlock::new(source, events)),
            };
            weigher.terms(&intensity, &events.columns, &events.weight)
        })
    }
}
