//! How much each MC event matters to a fit's errors, whatever the couplings turn out to be.

use argand_core::{
    AmplitudeSource, Batch, Column, ComplexJet, EventStream, FirstBatches, Lanes, Point, StreamError,
    fold_batches,
};

use crate::cache::CachedBlock;

/// Each density's mean is taken over so many of the first rows. It then does not depend on how a file divides them.
const FIRST_ROWS: u64 = 4096;
/// This share of the importance is spread over flat phase space and the backgrounds, and the rest over the amplitudes.
const BROAD_SHARE: f64 = 0.25;
/// No event counts for more than this. The first rows of a sorted sample can give means that are far too low.
const LARGEST: f64 = 100.0;

/// An event's importance is its weight times a sum of densities: each amplitude's square, each background, and 1. Each
/// is divided by its mean, so that the importance is about 1 on average.
pub(crate) struct Importance {
    of_amplitudes: Vec<f64>,
    /// These are the factors of the backgrounds, and then of 1.
    of_broad_densities: Vec<f64>,
}

/// Returns the sum of each density times the size of the weight, over a block's events among the first rows.
fn sums_of_densities(source: &dyn AmplitudeSource, block: &CachedBlock, point: &Point) -> Vec<f64> {
    let is_first =
        Column::Varying(Lanes::from_fn(|lane| f64::from(block.first_row + (lane as u64) < FIRST_ROWS)));
    let weight = block.weight.map(f64::abs).product(1.0, &is_first);
    let sum = |density: &Column| density.product(1.0, &weight).sum();
    let mut sums = vec![0.0; source.basis().size()];
    for state in source.basis().by_state(&block.amplitudes(source, point)) {
        sums.iter_mut().zip(state).for_each(|(total, amplitude)| *total += sum(amplitude.norm_sqr().value()));
    }
    sums.extend(block.backgrounds.iter().chain([&Column::ONE]).map(sum));
    sums
}

impl Importance {
    /// Measures the means at `point`, for a sample whose first columns are so many `backgrounds`. The result is `None`
    /// if the first rows have no weight.
    pub(crate) fn new(
        source: &dyn AmplitudeSource,
        mc: &dyn EventStream,
        backgrounds: usize,
        point: &Point,
    ) -> Result<Option<Self>, StreamError> {
        let of_batch = |batch: Batch| {
            let first = batch.blocks.iter().filter(|events| events.first_row < FIRST_ROWS);
            let blocks = first.map(|events| CachedBlock::with_backgrounds(source, events, backgrounds));
            Ok(Vec::from_iter(blocks.map(|block| sums_of_densities(source, &block, point))))
        };
        let size = source.basis().size();
        let sums = fold_batches(
            &FirstBatches(mc),
            vec![0.0; size + backgrounds + 1],
            of_batch,
            |totals, blocks| {
                blocks
                    .iter()
                    .for_each(|sums| totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum));
                Ok(())
            },
        )?;
        let factors = |sums: &[f64], share: f64| {
            let factor = |sum: &f64| share * FIRST_ROWS as f64 / (sums.len() as f64 * sum);
            Vec::from_iter(
                sums.iter().map(factor).map(|factor| if factor.is_normal() { factor } else { 0.0 }),
            )
        };
        let (of_amplitudes, of_broad_densities) = sums.split_at(size);
        Ok(sums[size + backgrounds].is_normal().then(|| Self {
            of_amplitudes: factors(of_amplitudes, 1.0 - BROAD_SHARE),
            of_broad_densities: factors(of_broad_densities, BROAD_SHARE),
        }))
    }

    /// Returns the importance of each event of a block that has these `amplitudes`.
    pub(crate) fn of(&self, block: &CachedBlock, amplitudes: &[ComplexJet]) -> Column {
        let squares =
            amplitudes.iter().zip(self.of_amplitudes.iter().cycle()).flat_map(|(amplitude, factor)| {
                [amplitude.re.value(), amplitude.im.value()].map(|part| (*factor, part, part))
            });
        let broad = block.backgrounds.iter().chain([&Column::ONE]).zip(&self.of_broad_densities);
        let sum = Column::sum_of_products(
            squares.chain(broad.map(|(density, factor)| (*factor, density, &Column::ONE))),
        );
        Column::combine([&sum, &block.weight], |[sum, weight]| (sum * weight.abs()).min(LARGEST))
    }
}
