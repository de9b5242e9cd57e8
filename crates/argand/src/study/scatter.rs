//! The points of a scatter plot: the data's events, or as many that follow the fit.

use argand_core::{Batch, EventStream, Observable, fold_batches};

use super::toy_maker::ToyMaker;
use crate::error::{Error, Result};
use crate::fit::{Fit, likelihoods};
use crate::sample::options::Options;

/// More points than this would only blacken a plot, so a part of the events is taken.
const MOST_POINTS: u64 = 20_000;

/// The points that follow the fit are drawn from about so many MC events, so that few of them coincide.
const MC_EVENTS: u64 = 25 * MOST_POINTS;

/// Which events a scatter plot shows.
#[derive(Clone, Copy)]
pub(crate) enum Scattered {
    Data,
    Fit,
}

/// Takes every so many of a sample's events, once for each of the `images` of the axes.
fn points_of(sample: &dyn EventStream, images: &[[Observable; 2]], step: usize) -> Result<Vec<[f64; 2]>> {
    let of_batch = |batch: Batch| {
        let mut points = Vec::new();
        for (events, image) in
            batch.blocks.iter().flat_map(|events| images.iter().map(move |image| (events, image)))
        {
            let values = image.map(|observable| observable.evaluate(events));
            let lanes = (0..events.rows).filter(|lane| {
                (events.first_row as usize + lane).is_multiple_of(step) && events.weight.get(*lane) != 0.0
            });
            points.extend(lanes.map(|lane| values.each_ref().map(|column| column.get(lane))));
        }
        Ok(points)
    };
    let append = |all: &mut Vec<[f64; 2]>, more: Vec<[f64; 2]>| {
        all.extend(more);
        Ok(())
    };
    fold_batches(sample, Vec::new(), of_batch, append).map_err(Error::from_stream)
}

impl Fit {
    /// Returns two observables of the events of the data sets at these positions, which have one model.
    pub(crate) fn scatter(
        &self,
        datasets: &[usize],
        axes: [Observable; 2],
        shown: Scattered,
        options: &Options,
    ) -> Result<Vec<[f64; 2]>> {
        let analysis = self.analysis()?;
        let decay = analysis.model_of(&analysis.datasets[datasets[0]]).source().decay();
        let images = Vec::from_iter(
            decay.permutations().iter().map(|permutation| axes.map(|axis| axis.permuted(permutation))),
        );
        let events: u64 = datasets.iter().map(|index| self.result.datasets[*index].events).sum();
        let step = (events * images.len() as u64).div_ceil(MOST_POINTS).max(1) as usize;
        let points: Result<Vec<_>> = match shown {
            Scattered::Data => datasets
                .iter()
                .map(|index| points_of(&analysis.datasets[*index].data.watched("", options), &images, step))
                .collect(),
            Scattered::Fit => {
                analysis.prepare_backgrounds(options)?;
                let joint = analysis.joint()?;
                let staged = analysis.staged(&joint, options)?;
                let terms = likelihoods(&analysis, &joint, &staged)?;
                let toy =
                    ToyMaker::with_mc_events(MC_EVENTS, &analysis, &joint, (&staged, &terms), options.seed)?
                        .draw_events();
                datasets.iter().map(|index| points_of(&toy[*index], &images, step)).collect()
            }
        };
        Ok(points?.concat())
    }
}
