//! Projections on a column, or on an expression in columns and kinematic variables.

use std::sync::Arc;

use argand_core::{Batch, Decay, EventBlock, Observable, TransformedStream, fold_batches};
use argand_report::{EventFilter, HistogramPlan, Projection, dividing_bins, round_bins};
use argand_samples::Quantity;

use super::projections::{FittedDataSet, Selection, sum_and_each};
use crate::analysis::DataSet;
use crate::error::{Error, Result};
use crate::sample::Sample;
use crate::sample::options::Options;

/// Whether a variable is no single mass or angle. One that is neither is left for those to refuse.
pub(super) fn is_quantity(text: &str, decay: &Decay) -> bool {
    Observable::parse(text, decay).is_err() && Quantity::parse(text, decay).is_ok()
}

/// Opens a sample with the columns that a quantity reads, after those that it has.
fn with_columns(sample: &Sample, quantity: &Quantity) -> Result<Sample> {
    let names = indexmap::IndexSet::<String>::from_iter(
        sample.column_names().iter().chain(quantity.columns()).cloned(),
    );
    if sample.file().is_none() && !names.is_empty() {
        return Err(sample.error("generated events have no columns to project"));
    }
    sample.with_extras(names.into_iter().collect(), sample.has_generated())
}

/// Adds the quantity as a last column to a `stream` of a sample that has its columns.
fn carrying(
    stream: TransformedStream<'static>,
    sample: Sample,
    quantity: &Quantity,
) -> TransformedStream<'static> {
    let quantity = quantity.clone();
    let transform = move |events: &EventBlock| {
        let mut transformed = (stream.transform)(events)?;
        transformed.columns.push(quantity.value(events, |name| sample.column(events, name).clone()));
        Ok(transformed)
    };
    TransformedStream { plain: stream.plain, transform: Arc::new(transform) }
}

fn plainly_carrying(
    sample: &Sample,
    quantity: &Quantity,
    options: &Options,
) -> Result<TransformedStream<'static>> {
    let sample = with_columns(sample, quantity)?;
    Ok(carrying(TransformedStream::unchanged(sample.watched("projecting", options)), sample, quantity))
}

/// Returns the lowest and the highest finite value that some samples carry.
fn extent(samples: &[TransformedStream<'static>]) -> Result<[f64; 2]> {
    let widen = |[low, high]: [f64; 2], value: f64| {
        if value.is_finite() { [low.min(value), high.max(value)] } else { [low, high] }
    };
    let empty = [f64::INFINITY, f64::NEG_INFINITY];
    let of_block = |range: [f64; 2], events: &EventBlock| {
        let lanes = (0..events.rows).filter(|lane| events.weight.get(*lane) != 0.0);
        lanes.filter_map(|lane| Some(events.columns.last()?.get(lane))).fold(range, widen)
    };
    let merge = |range: &mut [f64; 2], more: [f64; 2]| {
        *range = more.into_iter().fold(*range, widen);
        Ok(())
    };
    let of_sample = |range, sample| {
        fold_batches(sample, range, |batch: Batch| Ok(batch.blocks.iter().fold(empty, of_block)), merge)
    };
    samples.iter().map(|sample| sample as _).try_fold(empty, of_sample).map_err(Error::from_stream)
}

/// Projects some data sets on a quantity: their sum, and then each if there are several. A learned shape knows only the
/// decay's kinematics, so a background that has a sample is drawn from that.
pub(super) fn project_quantity(
    text: &str,
    fitted: &[FittedDataSet<'_>],
    selection: &Selection,
    region: Option<&EventFilter<'_>>,
    options: &Options,
) -> Result<Vec<Projection>> {
    let decay = fitted[0].model.source().decay();
    let refusal = |message: String| Error::option(format!("--var {text}"), message);
    let quantity = Quantity::parse(text, decay).map_err(|error| refusal(error.to_string()))?;
    let data = fitted
        .iter()
        .map(|fitted| plainly_carrying(&fitted.set.data, &quantity, options))
        .collect::<Result<Vec<_>>>();
    let data = data.map_err(|error| {
        refusal(format!("this is no mass or angle such as m(a,b), so it is taken for a column; but {error}"))
    })?;
    let [low, high] = selection.range.map_or_else(|| extent(&data), Ok)?;
    if !(low < high && (high - low).is_finite()) {
        return Err(refusal(
            "it has no range of values to show; check the expression, or give `--range LOW,HIGH`".into(),
        ));
    }
    let usual = HistogramPlan::bins_for(fitted.iter().map(|fitted| fitted.result.events).sum());
    // The highest event belongs to the last bin.
    let covering = [low, high + 1e-6 * (high - low)];
    let carried = match (selection.range, selection.bins) {
        (None, None) => round_bins(covering, usual),
        (range, bins) => {
            (range.unwrap_or(covering), bins.map_or(dividing_bins([low, high], usual), |bins| bins as usize))
        }
    };
    let plan = HistogramPlan { carried: Some(carried), ..HistogramPlan::default() };

    let tally = |(fitted, data): (&FittedDataSet<'_>, &TransformedStream<'static>)| {
        let mut set = DataSet { mc: with_columns(&fitted.set.mc, &quantity)?, ..fitted.set.clone() };
        let samples = set.backgrounds.iter().map(|background| {
            background.density.sample().map(|sample| plainly_carrying(sample, &quantity, options))
        });
        let samples = samples.map(Option::transpose).collect::<Result<Vec<_>>>()?;
        set.backgrounds.retain(|background| background.density.sample().is_none());
        let mc = carrying(
            set.transformed_mc(Arc::new(set.mc.watched("projecting MC", options))),
            set.mc.clone(),
            &quantity,
        );
        fitted.tally_of([data, &mc], &samples, &plan, region)
    };
    let tallies = fitted.iter().zip(&data).map(tally).collect::<Result<_>>()?;
    Ok(sum_and_each(tallies).iter().filter_map(|tally| tally.carried(&plan, decay, text)).collect())
}
