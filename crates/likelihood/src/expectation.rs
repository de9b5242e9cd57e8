//! What a fitted likelihood expects of its data: the MC weighted by the whole density.

use argand_core::{BLOCK, Batch, Column, EventBlock, Order, Point, StreamError, fold_batches};
use rayon::prelude::*;

use crate::cache::CachedBlock;
use crate::event_likelihood::EventLikelihood;

/// Blocks whose weights are held at once.
const BLOCKS_AT_ONCE: usize = 256;

impl EventLikelihood<'_> {
    /// The weights v T of a block of the MC, scaled to sum to 1 over all of it. A subtracted background is not in T.
    fn weigher<'b>(
        &'b self,
        point: &'b Point,
    ) -> Result<impl Fn(&CachedBlock) -> Column + Sync + 'b, StreamError> {
        let (at, scale) =
            (self.normalised(point, Order::Value, false)?, self.normalisation.totals().weight.recip());
        let [signal, rest] = self.mean_purity().map_or([1.0; 2], |purity| [purity, 1.0 - purity]);
        Ok(move |block: &CachedBlock| {
            let mut total = Column::ZERO;
            total.add_scaled(
                signal,
                self.source()
                    .basis()
                    .intensity(&at.couplings, &self.source().amplitudes(&block.prepared, point))
                    .value(),
            );
            at.backgrounds
                .iter()
                .zip(&block.backgrounds)
                .for_each(|(k, density)| total.add_scaled(rest * k.number(), density));
            total.product(scale, &block.weight)
        })
    }

    /// The share of the data that each event of a dressed block of the MC stands for. `point` has no derivatives.
    pub fn expected_shares<'b>(
        &'b self,
        point: &'b Point,
    ) -> Result<impl Fn(&EventBlock) -> Column + Sync + 'b, StreamError> {
        let (weigh, count) = (self.weigher(point)?, self.composition.densities());
        Ok(move |events: &EventBlock| weigh(&CachedBlock::with_backgrounds(self.source(), events, count)))
    }

    /// The sum of those shares and of their squares in each of so many bins. `locate` gives the MC events' bins, from the
    /// columns that follow the backgrounds' densities.
    pub fn expected_in_bins(
        &self,
        point: &Point,
        bins: usize,
        locate: &(dyn Fn(&[Column]) -> Column + Sync),
    ) -> Result<Vec<[f64; 2]>, StreamError> {
        let weigh = self.weigher(point)?;
        let weigh = |block: &CachedBlock| [locate(&block.further).lanes(), weigh(block).lanes()];
        let add = |sums: &mut Vec<[f64; 2]>, blocks: Vec<[argand_core::Lanes; 2]>| {
            for (bin, weight) in blocks
                .iter()
                .flat_map(|[bins, weights]| (0..BLOCK).map(move |lane| (bins[lane], weights[lane])))
            {
                let [sum, variance] = &mut sums[bin as usize];
                (*sum, *variance) = (*sum + weight, *variance + weight * weight);
            }
            Ok(())
        };
        let (normalisation, mut sums) = (&self.normalisation, vec![[0.0; 2]; bins]);
        let Some(kept) = &normalisation.kept else {
            let of_batch = |batch: Batch| {
                batch.blocks.iter().map(|events| Ok(weigh(&normalisation.block(events)?))).collect()
            };
            return fold_batches(&*normalisation.mc.plain, sums, of_batch, add);
        };
        kept.chunks(BLOCKS_AT_ONCE)
            .try_for_each(|blocks| add(&mut sums, blocks.par_iter().map(weigh).collect()))?;
        Ok(sums)
    }
}
