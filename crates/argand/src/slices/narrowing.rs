//! An analysis inside one slice: its selection, its shares of background and its efficiency.

use std::sync::Arc;

use argand_core::{Batch, Column, EventBlock, EventStream, fold_batches};
use argand_fractions::MeanIntensities;
use argand_samples::Condition;

use crate::analysis::{Analysis, BackgroundDensity, DataSet, DataSetBackground, Share};
use crate::error::{Error, Result};
use crate::fit::Fit;
use crate::fit::result::DataSetResult;
use crate::sample::Sample;
use crate::sample::options::Options;

/// A slice is taken to have at least this share of signal.
const LEAST_PURITY: f64 = 0.02;

/// Sums the weights of a sample, with and without a `factor`.
fn sums(
    sample: &dyn EventStream,
    inside: &Condition,
    factor: impl Fn(&EventBlock) -> Column + Sync,
) -> Result<SliceSums> {
    let of_block = |events: &EventBlock| {
        let weighted = factor(events).product(1.0, &events.weight);
        [weighted.product(1.0, &inside.holds(events)).sum(), weighted.sum(), events.weight.sum()]
    };
    let add = |total: &mut [f64; 3], blocks: Vec<[f64; 3]>| {
        blocks.iter().for_each(|block| *total = std::array::from_fn(|kind| total[kind] + block[kind]));
        Ok(())
    };
    let total =
        fold_batches(sample, [0.0; 3], |batch: Batch| Ok(batch.blocks.iter().map(of_block).collect()), add);
    total
        .map(|[inside, everywhere, weight]| SliceSums { inside, everywhere, weight })
        .map_err(Error::from_stream)
}

/// Sums of weights over a sample, of which the first two have a factor.
struct SliceSums {
    inside: f64,
    everywhere: f64,
    weight: f64,
}

impl SliceSums {
    fn share(&self) -> f64 {
        self.inside / self.everywhere
    }
}

/// Returns by what factor each background is more common in the slice than in the whole data set.
fn enrichments(set: &DataSet, inside: &Condition, options: &Options) -> Result<Vec<f64>> {
    let of_data = sums(&set.data.watched("", options), inside, |_| Column::ONE)?.share();
    let of_background = |background: &DataSetBackground| {
        let of_sample = |sample: &Sample| sums(&sample.watched("", options), inside, |_| Column::ONE);
        let of_density = || {
            let alone = DataSet { backgrounds: vec![background.clone()], ..set.clone() };
            sums(&alone.transformed_mc(Arc::new(set.mc.watched("", options))), inside, |events| {
                events.columns[0].clone()
            })
        };
        Ok(background.density.sample().map_or_else(of_density, of_sample)?.share() / of_data)
    };
    set.backgrounds.iter().map(of_background).collect()
}

impl Analysis {
    /// Returns it with a further cut, which is `inside` as `text`, and with the shares that the backgrounds have there.
    pub(super) fn narrowed(&self, text: &str, inside: &Condition, options: &Options) -> Result<Self> {
        let mut narrowed = self.with_cut(text)?.without_report();
        let joint = self.joint()?;
        let start = joint.start();
        for ((set, whole), mixture) in narrowed.datasets.iter_mut().zip(&self.datasets).zip(&joint.mixtures) {
            // A slice has too few background events to learn from, so it takes what was learned from all of them.
            for (background, everywhere) in set.backgrounds.iter_mut().zip(&whole.backgrounds) {
                if let (BackgroundDensity::Learned(sample, _), Some(shape)) =
                    (&everywhere.density, everywhere.density.shape())
                {
                    background.density = BackgroundDensity::Saved(
                        sample.name().into(),
                        Arc::new(shape.clone()),
                        Arc::default(),
                    );
                }
            }
            let Some(mixture) = mixture else { continue };
            let fractions = mixture.backgrounds.iter().zip(enrichments(whole, inside, options)?);
            let fractions = Vec::from_iter(fractions.map(|(id, factor)| start[*id].number() * factor));
            let room = ((1.0 - LEAST_PURITY) / fractions.iter().sum::<f64>()).min(1.0);
            for (background, fraction) in set.backgrounds.iter_mut().zip(fractions) {
                background.fraction = Share::fixed(room * fraction);
            }
            set.purity = Share::Remainder;
        }
        Ok(narrowed)
    }

    /// Divides the signal of a slice's `fit` by its efficiency, in units of the mean efficiency for flat events.
    pub(super) fn corrected_events(&self, fit: &Fit, inside: &Condition, options: &Options) -> Result<f64> {
        let model = fit.model();
        let source = model.frozen_source();
        let point = model.point();
        let means = MeanIntensities::coarse(source, [&point; 2], &|events| inside.holds(events))
            .map_err(|error| model.error(error))?;
        let couplings = source.couplings(&point);
        let of_set = |(set, result): (&DataSet, &DataSetResult)| {
            let mc = DataSet { backgrounds: Vec::new(), ..set.clone() }
                .transformed_mc(Arc::new(set.mc.watched("", options)));
            let selected =
                sums(&mc, inside, |events| source.intensity(events, &couplings, &point).value().clone())?;
            Ok(result.purity * result.sum_of_weights * means.inside[0].number() * selected.weight
                / selected.inside)
        };
        self.datasets.iter().zip(&fit.result().datasets).map(of_set).sum()
    }
}
